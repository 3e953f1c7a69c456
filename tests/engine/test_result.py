"""A result of one's own loads with the fields that it was saved with, or is refused."""

import datetime
import re
import runpy
from dataclasses import make_dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import workbench as wb

TABLE = pd.DataFrame(
    {
        "text": ["007", None, "naïve\0"],
        "day": pd.to_datetime(["2024-02-26", None, "2024-03-01"]),
        "zoned": pd.to_datetime(["2024-02-26 09:00"] * 3).tz_localize("Europe/Madrid"),
        "grade": pd.Categorical(["low", "high", None], ["low", "high"], ordered=True),
        "count": pd.array([1, None, 3], "Int64"),
        "share": [0.1, np.inf, np.nan],
    },
    pd.Index(list("abc"), name="who"),
)


def box(value, annotation=Any):
    members = {"kind": "box", "replay": lambda self: self, "report": lambda self: wb.extend.Report("A", "B.", "C.")}
    return make_dataclass("Box", [("x", annotation)], bases=(wb.extend.Result,), namespace=members, repr=False)(value)


@pytest.mark.parametrize("table", [TABLE, TABLE.set_index("grade", append=True), TABLE[:0]])
def test_a_table_keeps_its_gaps_and_kinds(table, tmp_path):
    wb.save(box(table), tmp_path / "box.nc")
    loaded = wb.load(tmp_path / "box.nc").x
    assert loaded.astype(object).where(loaded.notna(), None).to_dict("tight") == table.astype(object).where(
        table.notna(), None
    ).to_dict("tight")
    assert loaded.reset_index()["grade"].cat.ordered and loaded["count"].dtype == "Int64"
    assert wb.export.verify(tmp_path / "box.nc")


@pytest.mark.parametrize(
    ("value", "annotation"),
    [({0: 0.5}, dict[int, float]), (datetime.date(2024, 2, 26), datetime.date), ({1, 2}, set[int])],
)
def test_plain_data_comes_back_by_its_annotation_or_is_refused(value, annotation, tmp_path):
    wb.save(box(value, annotation), tmp_path / "box.nc")
    assert wb.load(tmp_path / "box.nc").x == value
    with pytest.raises(wb.WorkbenchError, match="Annotate it"):
        wb.save(box(value), tmp_path / "box.nc")


@pytest.mark.parametrize("value", [{"a": TABLE}, TABLE["share"]])
def test_what_cannot_be_stored_is_named(value, tmp_path):
    with pytest.raises(wb.WorkbenchError, match="a field of its own"):
        wb.save(box(value), tmp_path / "box.nc")


@pytest.mark.parametrize(
    "column",
    [pd.cut([1, 5], [0, 3, 10]), [datetime.date(2024, 3, 1), None], pd.period_range("2024-01", "2024-02", freq="M")],
)
def test_a_column_that_would_not_come_back_is_named(column, tmp_path):
    with pytest.raises(wb.WorkbenchError, match="The column 'band' would not load"):
        wb.save(box(pd.DataFrame({"band": column})), tmp_path / "box.nc")


def test_gaps_are_shown_blank():
    report = wb.extend.Report("A", "B.", "C.", tables={"D": TABLE.assign(sure=pd.array([True, None, False]))})
    assert not re.search("nan|NaT|<NA>|None|00:00:00", repr(report))


def test_saving_under_a_tables_name_is_refused(tmp_path):
    with pytest.raises(wb.WorkbenchError, match=r"wb\.export\.write"):
        wb.save(box(1), tmp_path / "box.csv")


def test_the_example_for_contributors_works(tmp_path):
    [code] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text("utf-8"))
    (tmp_path / "halves.py").write_text(code)
    result = runpy.run_path(tmp_path / "halves.py")["halves"](wb.study("commons", {"simulator.steps": 3}))
    wb.save(result, tmp_path / "halves.nc")
    assert repr(wb.load(tmp_path / "halves.nc")) == repr(result) and wb.export.verify(tmp_path / "halves.nc")
    assert list(wb.export.table(result, "Means at the last step")) == ["measure", "first", "second"]

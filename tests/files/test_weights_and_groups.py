"""Weights between groups, rows that are no one's, and code pages."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import coded

import workbench as wb


@pytest.fixture
def two_groups():
    """Of 500 each, weighted 1.8 and 0.2."""
    answers = [1] * 450 + [2] * 50 + [4] * 50 + [5] * 450
    wave = pd.DataFrame({"group": ["a"] * 500 + ["b"] * 500, "answer": answers, "w": [1.8] * 500 + [0.2] * 500})
    return pd.concat([wave.assign(time=year) for year in (2018, 2020, 2022)])


def test_weights_between_groups_reach_measures_societies_and_files(two_groups, tmp_path):
    history, truth = wb.history(two_groups, weight="w"), np.average(two_groups["answer"], weights=two_groups["w"])
    assert wb.polarization(history)["mean"].values == pytest.approx(truth)
    assert history["n"].values.tolist() == [[500, 500]] * 3

    study = coded(scenario__topic={"question": "Which?", "history": history}, simulator__steps=1)
    (tmp_path / "study.yaml").write_text(study.to_yaml(), encoding="utf-8")
    assert wb.simulate(wb.study(tmp_path / "study.yaml"))["group_share"].values[0, 0] == pytest.approx([0.9, 0.1])

    again = wb.history(pd.read_csv(io.StringIO(wb.export.table(history).to_csv(index=False))))
    assert wb.polarization(again)["mean"].values == pytest.approx(truth)


def test_a_fit_and_its_forecast_for_everyone_keep_them_too(two_groups):
    fit = wb.calibrate(wb.study("opinion-change", {"scenario.agents": 100}), wb.history(two_groups, weight="w"))
    assert [group.size for group in fit.study.scenario.groups.values()] == pytest.approx([0.9, 0.1])
    everyone = fit.predict(2023, population=True).mean("draw").squeeze()
    assert everyone.values @ everyone["answer"].values == pytest.approx(1.48, abs=0.15)


@pytest.mark.parametrize("name", ["weight", "wtssps", "pspwght", "WT", "weight_pre", "dweight"])
def test_a_likely_weight_must_be_used_or_declined(two_groups, name):
    table = two_groups.rename(columns={"w": name})
    for read in (wb.history, lambda table, **weight: wb.respondents(table, "a member of {group}", **weight)):
        with pytest.raises(wb.WorkbenchError, match=f"'{name}' looks like weights"):
            read(table)
    assert "weighted_n" not in wb.history(table, weight=False)
    assert "weighted_n" not in wb.history(two_groups.rename(columns={"w": "height"}))


def test_those_who_refused_are_no_group_and_the_user_is_told(capsys):
    groups = ["Left"] * 20 + ["Right"] * 20 + ["Refused"] * 2
    table = pd.DataFrame({"time": 2020, "group": groups, "answer": [2] * 20 + [2, 3] * 10 + [5] * 2})
    history = wb.history(table)
    assert history["group"].values.tolist() == ["Left", "Right"]
    assert wb.polarization(history)["group_gap"].item() == pytest.approx(0.5)
    assert "Dropped 2 rows: the group 'Refused' means no answer" in capsys.readouterr().err


@pytest.mark.parametrize("labels", [{0: "IP Address", 1: "Survey Preview"}, {1: "IP Address", 2: "Survey Preview"}])
@pytest.mark.parametrize("columns", [["ResponseId"], ["StartDate", "EndDate", "ResponseId"]])
def test_previews_in_an_spss_export_are_no_people(labels, columns, tmp_path):
    real, preview = labels
    table = pd.DataFrame(
        {"Status": [real, real, preview], "time": 2020, "answer": [1, 2, 2]} | dict.fromkeys(columns, "x")
    )
    pyreadstat.write_sav(table, str(tmp_path / "export.sav"), variable_value_labels={"Status": labels})
    assert wb.history(tmp_path / "export.sav")["share"].values.ravel().tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1253", "Αθήνα και Πειραιάς"), ("cp1254", "Katılıyorum değil"), ("cp949", "서울 특별시")],  # noqa: RUF001
)
def test_greek_turkish_and_korean_code_pages(encoding, name, tmp_path):
    (tmp_path / "survey.csv").write_bytes(f"time,group,answer\n2020,{name},1\n2020,{name},2\n".encode(encoding))
    assert wb.history(tmp_path / "survey.csv")["group"].item() == name

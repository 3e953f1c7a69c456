"""One error, whose remedy each interface words in its own terms."""

import pickle

import pandas as pd
import pytest
from helpers import command

import workbench as wb
from workbench.errors import Setting

TABLE = pd.DataFrame({"time": 2020, "answer": [1, 2, 3, 2, 98]})


def test_an_error_carries_its_cause_and_setting_also_from_another_process():
    with pytest.raises(wb.WorkbenchError, match=r"use missing=\[98\]") as raised:
        wb.history(TABLE)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.cause, error.setting) == ("The column 'answer' has 98: likely missing codes.", "missing")


@pytest.mark.slow
def test_the_command_line_names_its_own_option(tmp_path):
    TABLE.to_csv(tmp_path / "poll.csv", index=False)
    said = command("history", tmp_path / "poll.csv", "--out", tmp_path / "poll.nc").stderr
    assert "--missing=98" in said and "missing=[" not in said
    said = command("calibrate", "opinion-change", tmp_path / "poll.csv", "--out", tmp_path / "fit.nc").stderr
    assert "first with `workbench history" in said and "--missing=98" in said


def test_the_users_own_text_is_never_reworded():
    text = "missing= --scale \ufdd0 not a setting \ufdd1"
    assert "missing= --scale" in str(wb.WorkbenchError(f"Row 2 has {text}. Pass {Setting('unit', 'count')}."))
    assert wb.WorkbenchError(f"Row 2 has {text}. Pass {Setting('unit', 'count')}.").setting == "unit"

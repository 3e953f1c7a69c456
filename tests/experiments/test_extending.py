"""The four extensions in docs/extending.md, run from that page."""

import re

import pytest
from helpers import ROOT, coded

import workbench as wb
from workbench.calibration.emulator.bank import _key

CELLS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "extending.md").read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.slow
def test_the_page_works_in_simulate_counterfactual_and_calibrate():
    names = {}
    for cell in CELLS:
        assert cell.count("\n") < 20
        exec(cell, names)
    assert names["effect"].summary(["extremists"])["high"].item() < 0
    assert names["fit"].summary().loc["model.options.strength", "contraction"] > 0.2
    assert set(names["fit"].study.extensions()) == {"mind:contrarian", "ranker:moderate_first"}


def test_changed_code_gets_a_new_bank_and_cannot_fork_an_old_run():
    keys, runs = [], []
    for sign in (1, -1):
        wb.register("ranker", "by_age")(lambda posts, sign=sign: sign * posts.age)
        keys.append(_key(coded(environment__ranker="by_age"), []))
        runs.append(wb.simulate(coded(environment__ranker="by_age")))
    assert keys[0] != keys[1]
    with pytest.raises(wb.WorkbenchError, match="ranker:by_age has changed"):
        wb.counterfactual(runs[0], wb.interventions.HideCounts())


def test_mistakes_in_an_extension_are_explained():
    wb.register("ranker", "scalar")(lambda posts: 1)
    wb.register("mind", "unpadded")(lambda view: view.heard.mean(axis=1))
    for overrides, message in [
        ({"environment.ranker": "scalar"}, "a score for each candidate"),
        ({"model.mind": "unpadded"}, "padded with NaN"),
        ({"model.mind": "voter", "model.options": {"x": 1}}, "do not fit its function"),
    ]:
        with pytest.raises(wb.WorkbenchError, match=message):
            wb.simulate(coded(**overrides))
    with pytest.raises(wb.WorkbenchError, match="built-in"):
        wb.register("mind", "voter")(lambda view: view.position)

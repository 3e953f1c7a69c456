"""Studies that take the user's own personas and history."""

import pandas as pd
import pytest
import xarray as xr
from helpers import SAMPLES, coded

import workbench as wb

TRAMS = {"question": "More trams?", "labels": ["no", "maybe", "yes"]}


def test_personas_from_a_file_bring_their_groups_sizes_and_equal_opinions_are_announced():
    people = pd.DataFrame({"party": ["Green", "Labour", "Tory"], "weight": [4, 48, 48]})
    personas = wb.personas(people, "a {party} voter", group="party", weight="weight")
    study = wb.study("echo-chamber", {"model.mind": "coded", "scenario.topic": TRAMS, "scenario.personas": personas})
    with pytest.warns(wb.WorkbenchWarning, match="every answer is equally common"):
        run = wb.simulate(study.replace({"simulator.steps": 1}))
    assert run["group_share"].values[0, 0] == pytest.approx([0.04, 0.48, 0.48])


@pytest.mark.parametrize("form", ["path", "object", "beside the study"])
def test_a_topic_takes_the_users_own_history_and_outlives_its_file(form, tmp_path):
    rows = "".join(
        f"2020-0{m}-01,{g},{a},{s},{n}\n"
        for m in (1, 2)
        for g, n, shares in (("A", 300, (0.7, 0.2, 0.1)), ("B", 100, (0.1, 0.2, 0.7)))
        for a, s in zip((1, 2, 3), shares, strict=True)
    )
    (file := tmp_path / "my.csv").write_text("time,group,answer,share,n\n" + rows)
    (tmp_path / "study.yaml").write_text("scenario: {topic: {question: More trams, history: my.csv}}")
    history = {"path": str(file), "object": wb.history(file)}.get(form)
    overrides = {"scenario.topic": {"question": "More trams", "history": history}} if history is not None else {}
    study = wb.study("echo-chamber" if overrides else tmp_path / "study.yaml", overrides | {"model.mind": "coded"})
    xr.testing.assert_allclose(study.scenario.topic.survey(), wb.history(file))
    file.unlink()
    (tmp_path / "again.yaml").write_text(study.to_yaml())
    run = wb.simulate(wb.study(tmp_path / "again.yaml", {"simulator.steps": 1}))
    assert run["group_share"].values[0, 0] == pytest.approx([0.75, 0.25])
    assert wb.polarization(run)["group_mean"].values[0, 0] == pytest.approx([1.4, 2.6], abs=0.03)
    wb.export.write(run, tmp_path / "run.html")


def test_a_stored_study_with_its_own_history_opens():
    assert wb.study(SAMPLES / "own-history-v1.yaml").scenario.topic.survey()["share"].shape == (2, 2, 3)
    with pytest.raises(wb.WorkbenchError, match=r"'none\.csv' is neither a file nor"):
        wb.study("echo-chamber", {"scenario.topic.history": "none.csv"})


def test_a_study_says_whether_it_needs_a_model():
    assert wb.study("echo-chamber").needs_model
    assert not coded().needs_model
    assert coded(evaluation__probes={"trust": {"question": "Do you trust the police?"}}).needs_model

"""A widget picks up only work that was made of the same things, and loses none."""

import itertools

import pandas as pd
import pytest
from helpers import SAMPLES, enter, shown

import workbench as wb
from widgets import Auditor, Launcher, Pollster
from widgets.keeping import keeper


@pytest.fixture(autouse=True)
def one_cell(tmp_path, monkeypatch):
    """Each widget is made by another run of the same cell."""
    runs = itertools.count()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(keeper, "running_cell", lambda: keeper.Cell("cell", f"{tmp_path}{next(runs)}", ""))


def small(**changes):
    return wb.study("commons", {"scenario.agents": 20, "simulator.steps": 3} | changes)


def test_start_afresh_can_be_undone_even_after_a_restart_and_is_not_the_top_button():
    run = Launcher(small()).wait()
    again = Launcher(small())
    assert shown(again).index("Start afresh") > shown(again).index("Show code")
    enter(again, "Start afresh")
    again._refresh()
    assert again.run is None
    restarted = Launcher(small())
    enter(restarted, "Undo Start afresh")
    restarted._refresh()
    assert restarted.run.equals(run) and Launcher(small()).run.equals(run)


def test_the_folder_does_not_grow_with_each_input_nor_keep_an_orphan(tmp_path):
    for seed in range(5):
        Launcher(small(**{"simulator.seed": seed})).wait()
    latest = max((tmp_path / ".workbench").glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    latest.with_name(f"{latest.stem}-interrupted.nc").write_text("")
    enter(resumed := Launcher(small(**{"simulator.seed": 4})), "Steps", "2")
    resumed._refresh()
    assert sorted(path.suffix for path in (tmp_path / ".workbench").iterdir()) == [""] + [".json"] * 3 + [".nc"] * 3


def test_a_poll_of_other_answers_is_not_picked_up_and_the_kept_one_is_ignored_by_git_first(
    scripted, tmp_path, monkeypatch
):
    model, written = scripted(chats=True).name, []

    def pollster(answer):
        survey = pd.DataFrame({"party": ["Green", "Labour"], "question": answer, "region": ["North", "South"]})
        return Pollster(wb.respondents(survey, "a {party} voter"), model=model)

    replace = type(tmp_path).replace
    monkeypatch.setattr(
        type(tmp_path), "replace", lambda path, target: written.append(target.name) or replace(path, target)
    )
    pollster("a lot").wait()
    assert written[0] == ".gitignore"
    assert pollster("a lot").result.crosstab("question", "region").index.tolist() == ["North", "South"]
    assert pollster("not at all").result is None


def test_a_run_of_a_world_that_was_edited_since_is_not_picked_up():
    def launcher(share):
        class Settings(wb.extend.Settings):
            outcomes = {"members": "share who are members"}

        @wb.register("world", "edited")
        class Club(wb.extend.World):
            settings = Settings

            def advance(self):
                self.note(members=share)

        return Launcher("edited")

    launcher(0.55).wait()
    assert "Picked up" in shown(launcher(0.55))
    assert launcher(0.985).wait()["members"].values[0, -1] == 0.985


def test_an_audit_of_another_replicate_is_not_picked_up_and_its_code_says_which(monkeypatch):
    monkeypatch.setattr(wb, "audit", lambda *given, **options: wb.load(SAMPLES / "audit-v1.nc"))
    runs = wb.simulate(small(), replicates=2)
    Auditor(runs.sel(replicate=[0])).wait()
    assert Auditor(runs.sel(replicate=[0])).audit is not None
    other = Auditor(runs.sel(replicate=[1]))
    assert other.audit is None and ".sel(replicate=[1])" in other.code


def test_nor_is_an_audit_of_a_fit_that_was_reweighted(learned_fit, monkeypatch):
    monkeypatch.setattr(wb, "audit", lambda *given, **options: wb.load(SAMPLES / "audit-v1.nc"))
    Auditor(learned_fit).wait()
    assert Auditor(learned_fit).audit is not None
    assert Auditor(learned_fit.reweight({"model.peer_gain": {"family": "HalfNormal", "sigma": 0.03}})).audit is None

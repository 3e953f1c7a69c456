"""Every view, export and check, on the worlds that have no opinions."""

import pytest
from browsing import SCRIPT, drawn, press, served, wait_for_plot
from helpers import SAMPLES, preset
from playwright.sync_api import expect

import workbench as wb
from widgets import Explorer, InterventionLab, Launcher
from widgets.parts.study_forms import kinds
from workbench.reports.verifying import verify

SMALL = {
    "forum": {"scenario__agents": 10, "simulator__steps": 6},
    "town": {"scenario__agents": 5, "simulator__steps": 3, "environment__drafts": 1},
    "ultimatum": {"scenario__agents": 10},
    "commons": {"scenario__agents": 50, "simulator__steps": 6},
}


@pytest.mark.parametrize("name", SMALL)
def test_the_views_and_exports_work_in_every_world(name, scripted, tmp_path):
    model = scripted(write=lambda request: f"<b>Quoth</b> {request.seed % 7}.")
    study = preset(name, model__language=model.name, **SMALL[name])
    launcher = Launcher(study)
    run = launcher.wait()
    assert run.identical(wb.simulate(study))

    explorer = Explorer(run)
    explorer._layout.get_root()
    explorer._go_to({"step": "2", "agent": "1"})
    assert "problem" not in launcher._console.status.object + explorer._console.status.object
    assert "<b>" not in explorer._scene.posts.object + explorer._scene.person.object
    exec(explorer.code, again := {})
    assert again["run"].equals(run)

    lab = InterventionLab(run)
    lab._main.fill({"pairs": 2})
    for kind in kinds(study, for_visitor=False).values():
        lab._main.fill({"kind": kind})
        lab.start()
        assert list(lab.wait().summary().index) == list(study.environment.outcomes)
        assert "problem" not in lab._console.status.object

    wb.save(lab.effect, tmp_path / "effect.nc")
    assert [verdict.same for verdict in verify(tmp_path / "effect.nc")] == [True, True]
    for suffix in ("csv", "html"):
        wb.export.write(lab.effect, tmp_path / f"effect.{suffix}")
    assert "Quoth" not in (tmp_path / "effect.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("world", ["forum", "town", "games", "commons"])
def test_stored_runs_of_each_world_open(world):
    run = wb.load(SAMPLES / f"{world}-v1.nc")
    assert wb.study(run).environment.world == world
    assert len(wb.measures.probes(run)) == 6
    assert wb.measures.outcomes(run).isel(step=-1).to_dataarray().notnull().all()


def test_an_exported_page_does_not_show_personas_that_an_arm_set():
    plan = wb.interventions.Set({"scenario.personas": [{"group": "Democrat", "description": "a widow of 93"}]})
    assert "widow" in str(plan) and "widow" not in plan.in_words()


def test_a_visitor_asks_what_if_in_a_thread_and_audits(page, tmp_path):
    members = [{"name": SCRIPT[:40], "description": "a cyclist"}, {"name": "Bo", "description": "a driver"}]
    study = preset("forum", scenario__agents=2, simulator__steps=3, environment__threads=1, environment__replying=1)
    wb.save(wb.simulate(study.replace({"environment.members": members})), tmp_path / "forum.nc")
    with served(tmp_path, tmp_path / "forum.nc") as address:
        page.goto(address)
        wait_for_plot(page, "Mean incivility")
        assert len(drawn(page, "Number of posts", "y")[0]) == 4
        page.get_by_label("As", exact=True).select_option(label="a moderator")
        page.get_by_role("button", name="What if?").last.click()
        expect(page.locator(".post.new")).to_contain_text("Moderator")
        expect(page.get_by_role("button", name="Test against history")).to_have_count(0)
        press(page, "Audit")
        expect(page.get_by_text("Should you believe it?")).to_be_visible()
        page.get_by_role("button", name="Audit").last.click()
        expect(page.locator(".verdict")).to_have_count(23)

"""Checks that must be able to fail, and must not fail an honest study."""

import pandas as pd
import pytest
from helpers import SAMPLES, coded, preset

import workbench as wb
from workbench.validation.case import Case
from workbench.validation.checks import CHECKS

do = wb.interventions


def verdict_of(name, source, **options):
    """Of one check, on what `wb.audit` makes of its arguments."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("workbench.validation.audit.CHECKS", [check for check in CHECKS if check.name == name])
        audit = wb.audit(source, **options)
    return audit.table.iloc[0], audit.conclusion


@pytest.mark.slow
def test_a_contrast_is_audited_and_spills_over_as_one_arm_against_the_other():
    arms = wb.compare(coded(), {"up": do.Commit(7, share=0.3), "down": do.Commit(1, share=0.3, draw=1)})
    contrast = arms.contrast("up", "down")
    conclusion = verdict_of("temporal validity", contrast, metric="mean")[1]
    assert f"two arms in “mean opinion” is {contrast.summary().loc['mean', 'mean']:+.3f}" in conclusion
    assert contrast.spillover().loc["targeted", "people"] > 0.4 * 120


@pytest.mark.slow
def test_confounding_can_fail_for_a_ranker_and_is_no_pass_where_it_cannot():
    wb.register("ranker", "high first")(lambda posts: posts.position)
    wb.register("ranker", "shuffled")(lambda posts: -posts.gumbel)
    study = coded(model__peer_gain=2)
    biased = study.replace({"environment.ranker": "high first"})
    cases = [(study, do.Rerank("high first")), (biased, do.Rerank("shuffled")), (study, do.Remove(above=4))]
    found = [verdict_of("confounding", each, intervention=plan, metric="mean")[0]["verdict"] for each, plan in cases]
    assert found == ["pass", "fail", "cannot be checked"]


@pytest.mark.parametrize(("wave", "verdict"), [(2018, "fail"), (1974, "pass")])
@pytest.mark.parametrize("start", [1974, "1974-06-01"])
def test_circular_evaluation_judges_a_run_as_it_does_its_study(wave, verdict, start):
    study = coded(simulator__start=start, scenario__wave=wave, scenario__period="1974-1980", simulator__steps=1)
    assert [verdict_of("circular evaluation", each)[0]["verdict"] for each in (study, wb.simulate(study))] == [
        verdict
    ] * 2


def test_cherry_picking_judges_only_a_shown_run_and_seldom_fails_an_honest_one():
    assert verdict_of("cherry-picking", coded(simulator__steps=1))[0]["verdict"] == "cannot be checked"
    (check,) = (check for check in CHECKS if check.name == "cherry-picking")
    drifting = coded(model__persona_gain=0.5)
    for study, metric, most in ((drifting, "group_gap", 1), (preset("commons", simulator__steps=20), "ai_quality", 0)):
        case = Case(study, metric)
        verdicts = [check.row(case)["verdict"] for case.shown in range(20)]
        assert verdicts.count("fail") == most and verdicts.count("pass") >= 18


def test_an_audit_is_saved_and_loaded(tmp_path):
    audit = wb.audit(preset("commons", simulator__steps=5, scenario__agents=50), intervention=do.Payment(0.1))
    wb.save(audit, tmp_path / "audit.nc")
    again = wb.load(tmp_path / "audit.nc")
    assert (repr(again), again.study, again.interventions) == (repr(audit), audit.study, audit.interventions)
    pd.testing.assert_frame_equal(again.table, audit.table)
    assert len(wb.load(SAMPLES / "audit-v1.nc").table) == 23


@pytest.mark.slow
def test_a_fit_that_saw_every_wave_says_so(small_study, early_ideology, capsys):
    study = small_study.replace({"evaluation.bank": 32, "evaluation.draws": 50, "scenario.agents": 60})
    fit = wb.calibrate(study, early_ideology.sel(time=slice(1976)), train_until=1976)
    assert "Nothing comes after train_until=1976" in capsys.readouterr().err
    with pytest.warns(wb.WorkbenchWarning, match="The forecast is empty"):
        assert not fit.forecast.size
    assert "its forecasts are untested" in repr(fit) and not fit.holds_out
    assert verdict_of("circular evaluation", fit)[0]["verdict"] == "fail"


def test_a_games_distance_is_not_taken_over_what_is_missing():
    run = wb.simulate(preset("naming-game", model__mind="coded", environment__committed=[0.25], scenario__agents=24))
    assert wb.measures.against_people(run).distances["distance"].isna().all()
    short = preset("partisan-crowds", model__mind="coded", simulator__steps=1, scenario__agents=70)
    assert verdict_of("aggregate validation", short)[0]["verdict"] == "cannot be checked"

"""Results that could be wrong without a word, and checks that could not do their job."""

import importlib
import re
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import SAMPLES, coded, preset

import workbench as wb
from workbench.calibration.backtest import _resolved
from workbench.calibration.emulator.bank import _key
from workbench.engine.loop import Replicate
from workbench.engine.priors import FAMILIES, Prior
from workbench.engine.run import assemble
from workbench.experiments.effect import Effect
from workbench.language.adapters import directions_in, write_direction
from workbench.language.native import Shape
from workbench.validation.case import Case
from workbench.validation.checks import CHECKS

do = wb.interventions
TRAMS = {"question": "More trams?", "labels": ["no", "maybe", "yes"]}


def verdict_of(name, source, **options):
    """Of one check, on what `wb.audit` makes of its arguments."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("workbench.validation.audit.CHECKS", [check for check in CHECKS if check.name == name])
        audit = wb.audit(source, **options)
    return audit.table.iloc[0], audit.conclusion


NOTEBOOK = """
import functools, numpy as np, pandas as pd, workbench as wb
WEIGHTS, TABLE = np.zeros(5000), pd.DataFrame({"a": [1, 2]})
@functools.cache
def deep(): return 1
class Rule:
    power = 2
    def weigh(self, age): return age ** self.power * deep()
rule, unrelated = Rule(), 1
def helper(posts): return [rule.weigh(posts.age) for _ in "a"][0] + WEIGHTS[2500] + TABLE["a"].sum()
@wb.register("ranker", "edited")
def ranker(posts): return helper(posts) + nearby.bonus()
"""


@pytest.mark.parametrize(
    "edit",
    [
        "def helper(posts): return posts.age",
        "WEIGHTS[2500] = 1",
        "TABLE.loc[0, 'a'] = 3",
        "Rule.power = 3",
        "rule.power = 3",
        "deep = functools.cache(lambda: 2)",
        "nearby.bonus = lambda: 5",
        "nearby.SIZE = 5",
    ],
)
def test_editing_anything_that_a_function_reads_earns_a_new_bank(edit, tmp_path, monkeypatch):
    (tmp_path / "nearby.py").write_text("SIZE = 1\ndef bonus():\n    return SIZE\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "nearby", raising=False)
    keys = []
    for cells in (NOTEBOOK, f"\n\n{NOTEBOOK}\nunrelated = 2", f"{NOTEBOOK}\n{edit}"):
        exec(cells, {"__name__": "__main__", "nearby": importlib.import_module("nearby")})
        keys.append(_key(coded(environment__ranker="edited", simulator__steps=1), []))
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.slow
def test_a_discrepancy_prior_is_honoured_wherever_it_lies(fit):
    for lower, upper, method in ((1, 2, "refitted"), (0.1, 0.101, "reweighted")):
        moved = fit.reweight({"discrepancy": {"family": "Uniform", "lower": lower, "upper": upper}})
        assert moved.posterior.attrs["method"] == method
        assert lower <= moved.posterior["discrepancy"].min() <= moved.posterior["discrepancy"].max() <= upper


@pytest.mark.slow
def test_a_transfer_converts_rates_to_the_new_unit_of_time():
    yearly = wb.history("gss-ideology").isel(time=slice(3)).assign_coords(time=[2018, 2019, 2020])
    small = {"model.mind": "coded", "scenario.agents": 60, "evaluation.bank": 32, "evaluation.draws": 100}
    fit = wb.calibrate(wb.study("partisan-sorting", small), yearly)
    moved = fit.transfer(wb.history("covid-approval").isel(time=slice(6)))
    weeks = 365.25 / 7
    assert moved.study.simulator.time_unit == "week"
    assert moved.posterior["model.openness"].mean().item() == pytest.approx(
        fit.posterior["model.openness"].mean().item() / weeks, rel=0.05
    )
    assert moved.posterior["model.peer_gain"].mean().item() == pytest.approx(
        fit.posterior["model.peer_gain"].mean().item(), rel=0.05
    )
    assert (moved.study.environment.posting, moved.study.environment.post_lifetime) == pytest.approx(
        (0.3 / weeks, 3 * weeks)
    )
    assert moved.priors["model.openness"].scipy().median() == pytest.approx(np.exp(-3) / weeks)


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"Beta"}))
def test_a_prior_in_other_units_has_the_same_quantiles(family):
    values = {"mu": 0.3, "sigma": 0.5, "lower": 0.1, "upper": 2, "alpha": 2, "beta": 3, "lam": 4, "nu": 5}
    prior = Prior(family=family, parameters={name: values[name] for name in FAMILIES[family][0]})
    np.testing.assert_allclose(prior.times(52).scipy().ppf([0.1, 0.9]), 52 * prior.scipy().ppf([0.1, 0.9]))


def test_the_effect_by_group_follows_each_replicates_groups():
    arms = []
    for plans in ([], [do.Commit(7, group="Democrat")]):
        studies = [coded(scenario__interventions=plans, model__openness=0, simulator__seed=seed) for seed in (1, 2, 3)]
        arms.append(assemble(studies[0], [Replicate(study, 0).finished() for study in studies]))
    table = Effect(*arms).by_group()
    assert (
        table.loc["Republican", "mean"] == table.loc["Independent", "mean"] == 0 and table.loc["Democrat", "mean"] > 3
    )


def test_the_effect_by_group_takes_a_probe(scripted):
    model = scripted(lambda context, answer: 3.0 * (answer == 'yes"') * ("extremely conservative\n" in context.lower()))
    study = coded(model__language=model.name, model__openness=0, evaluation__probes={"keen": {"question": "Keen?"}})
    table = wb.counterfactual(study, do.Commit(7, group="Democrat"), replicates=2).by_group("keen")
    assert table.loc["Democrat", "mean"] > 0.3 and table.loc["Republican", "mean"] == 0


@pytest.mark.parametrize("candidate", ["no interaction", "switching", "discrepancy alone"])
@pytest.mark.parametrize("mind", ["coded", "degroot"])
def test_a_backtests_null_candidates_have_no_peer_influence(candidate, mind):
    prior = {"model.out_group_gain": {"family": "Normal", "mu": 0, "sigma": 1}}
    study = coded(model__mind=mind, model__out_group_gain=-2, evaluation__priors=prior)
    null = study.replace(_resolved(candidate, study)[candidate])
    assert not wb.counterfactual(null, do.Rerank("random"), replicates=2).differences().any()
    assert "model.out_group_gain" not in null.evaluation.priors


@pytest.mark.slow
def test_a_contrast_is_audited_and_spills_over_as_one_arm_against_the_other():
    arms = wb.compare(coded(), {"up": do.Commit(7, share=0.3), "down": do.Commit(1, share=0.3, draw=1)})
    contrast = arms.contrast("up", "down")
    conclusion = verdict_of("temporal validity", contrast, metric="mean")[1]
    assert f"two arms in “mean opinion” is {contrast.summary().loc['mean', 'mean']:+.3f}" in conclusion
    assert contrast.spillover().loc["targeted", "people"] > 0.4 * 120


@pytest.mark.parametrize(
    "study", [preset("commons"), preset("dictator", model__mind="coded"), coded(environment__follows=0)]
)
def test_the_most_connected_need_ties(study):
    class Nudge(wb.extend.Intervention):
        def apply(self, world, agents): ...

    with pytest.raises(wb.WorkbenchError, match="has no ties"):
        wb.simulate(study.replace({"scenario.interventions": [Nudge(most_connected=3)]}))


def test_personas_from_a_file_bring_their_groups_sizes_and_equal_opinions_are_announced():
    people = pd.DataFrame({"party": ["Green", "Labour", "Tory"], "weight": [4, 48, 48]})
    personas = wb.personas(people, "a {party} voter", group="party", weight="weight")
    study = wb.study("echo-chamber", {"model.mind": "coded", "scenario.topic": TRAMS, "scenario.personas": personas})
    with pytest.warns(wb.WorkbenchWarning, match="every answer is equally common"):
        run = wb.simulate(study.replace({"simulator.steps": 1}))
    assert run["group_share"].values[0, 0] == pytest.approx([0.04, 0.48, 0.48])


def test_an_effect_says_how_many_read_a_message():
    message = do.Broadcast("Hello.", opinion=7, at=3, until=4)
    effect = wb.counterfactual(coded(scenario__agents=300, environment__reposting=0), message, replicates=10)
    assert effect.reach.tolist() == pytest.approx([1, 1 - np.exp(-0.3)], abs=0.025)
    assert re.search(r"aimed at 100% of people, and 2\d% read it", repr(effect))
    assert "read it" not in repr(wb.counterfactual(coded(), do.Rerank("random"), replicates=2))
    assert "Fewer will have read it" in repr(
        wb.counterfactual(coded(simulator__record="opinions"), message, replicates=2)
    )
    bots = wb.counterfactual(coded(), do.Bots(2, opinion=7, share=0.5), replicates=2)
    assert bots.reach["targeted"] == 0.5 and 0 < bots.reach["read"] < 1


@pytest.mark.slow
def test_a_fit_that_saw_every_wave_says_so(small_study, early_ideology, capsys):
    study = small_study.replace({"evaluation.bank": 32, "evaluation.draws": 50, "scenario.agents": 60})
    fit = wb.calibrate(study, early_ideology.sel(time=slice(1976)), train_until=1976)
    assert "Nothing comes after train_until=1976" in capsys.readouterr().err
    with pytest.warns(wb.WorkbenchWarning, match="The forecast is empty"):
        assert not fit.forecast.size
    assert "saw every wave" in repr(fit) and not fit.holds_out
    assert verdict_of("circular evaluation", fit)[0]["verdict"] == "fail"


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


def test_a_games_distance_is_not_taken_over_what_is_missing():
    run = wb.simulate(preset("naming-game", model__mind="coded", environment__committed=[0.25], scenario__agents=24))
    assert wb.measures.against_people(run).distances["distance"].isna().all()
    short = preset("partisan-crowds", model__mind="coded", simulator__steps=1, scenario__agents=70)
    assert verdict_of("aggregate validation", short)[0]["verdict"] == "cannot be checked"


def test_sweeping_over_games_is_explained():
    with pytest.raises(wb.WorkbenchError, match=r"other outcomes, and no accepted or offer\. .* apart"):
        wb.sweep(preset("ultimatum", model__mind="coded"), {"environment.game": ["ultimatum", "dictator"]})


def test_a_steering_vector_is_read_from_the_model_with_its_add_ons(tmp_path):
    texts, shape = {"toward": ["I feel so glad today."], "away": ["I feel so glum today."]}, Shape(30, 576, 9, 3)
    write_direction(tmp_path / "early.gguf", 3, np.random.default_rng(0).normal(0, 5, shape.width))
    for name, model in (("plain", "smollm2-135m"), ("steered", f"smollm2-135m + {tmp_path / 'early.gguf'}")):
        wb.steering_vector(model, **texts, path=tmp_path / f"{name}.gguf")
    plain, steered = (directions_in(tmp_path / f"{name}.gguf", shape) for name in ("plain", "steered"))
    assert np.linalg.norm(plain - steered) > 0.1 * np.linalg.norm(plain) > 0
    with pytest.raises(wb.WorkbenchError, match="a part of it"):
        wb.steering_vector(model, **texts, path=tmp_path / "early.gguf")


def test_a_comparison_says_that_it_corrected_for_several_arms():
    arms = wb.compare(preset("commons", simulator__steps=3), do.Payment(0), doses={"amount": [0.1, 0.2]}, replicates=2)
    assert "the 97.5% interval to exclude zero (Bonferroni" in repr(arms)


def test_a_study_says_whether_it_needs_a_model():
    assert wb.study("echo-chamber").needs_model
    assert not coded().needs_model
    assert coded(evaluation__probes={"trust": {"question": "Do you trust the police?"}}).needs_model

"""`public-square`, against the surveys and experiments that it stands for."""

import runpy

import numpy as np
import pytest
from helpers import ROOT, coded, events, worded

import workbench as wb
from workbench.calibration.emulator.bank import Runs
from workbench.calibration.evidence.experiments import Trial
from workbench.interventions import Broadcast, Commit, Custom, Deactivate, HideReposts, Rerank, Set
from workbench.worlds.feed import world

GSS_RETEST = [0.628, 0.593]


def square(**overrides):
    small = {"model.mind": "coded", "scenario.agents": 2000, "simulator.steps": 15, "simulator.record": "opinions"}
    return wb.study("public-square", small | {key.replace("__", "."): value for key, value in overrides.items()})


def course(run, metric):
    return wb.measures.outcomes(run, [metric])[metric].mean("replicate").values


def test_it_starts_from_the_real_gap_and_warmth():
    run = wb.simulate(square(model__mind="distilled"))
    assert course(run, "group_gap")[0] == pytest.approx(1.71, abs=0.02)
    warmth = run["other_group_warmth"].values[0, 0, run["group"] != "Independent"]
    assert (warmth < 20).mean() == pytest.approx(0.62, abs=0.01)
    seen = [course(run, name)[-1] for name in ("like_minded_seen", "reposts_seen", "hostility_seen")]
    assert seen == pytest.approx([0.537, 0.28, 0.03], abs=0.02)


@pytest.mark.slow
def test_it_stays_there_only_because_the_usual_feed_is_allowed_for(monkeypatch):
    study = square(simulator__steps=180, scenario__agents=1000, model__peer_gain=0.02, model__out_group_gain=0)
    assert abs(np.diff(course(wb.simulate(study), "issue_polarization")[[0, -1]])) < 0.04
    monkeypatch.setattr(world, "usual_feeds", lambda study, build: np.zeros((3, 4)))
    assert np.diff(course(wb.simulate(study), "issue_polarization")[[0, -1]]) > 0.2


@pytest.mark.parametrize(("changes", "is_like_people"), [({}, True), ({"environment.lasting.reliability": 0.9}, False)])
def test_answers_are_as_stable_over_years_as_the_panels(changes, is_like_people):
    yearly = square(simulator__step_length=365.25, simulator__steps=4, scenario__agents=8000, model__openness=0)
    run = wb.simulate(yearly.replace(changes)).isel(replicate=0)
    retest = np.corrcoef(run["opinion"].values)[0, [2, 4]]
    assert (np.abs(retest - GSS_RETEST) < 0.05).all() == is_like_people
    assert np.corrcoef(run["lasting_opinion"].values)[0, 2] > 0.9


@pytest.mark.parametrize(("changes", "is_like_people"), [({}, True), ({"environment.lasting.persisting": 0}, False)])
def test_a_message_fades_as_op_eds_do(changes, is_like_people):
    study = square(simulator__steps=31, environment__visiting=0, environment__posting=0).replace(changes)
    left = wb.counterfactual(study, Broadcast("Taxes are too high.", opinion=7, until=1), replicates=1)
    change = (left.treated["lasting_opinion"] - left.control["lasting_opinion"]).mean(["replicate", "agent"]).values
    assert (np.abs(change[[11, 31]] / change[1] - [0.47, 0.45]) < 0.08).all() == is_like_people


def test_the_length_of_a_step_does_not_change_a_steady_push():
    ends = []
    for length in (0.5, 4):
        study = square(simulator__step_length=length, simulator__steps=round(20 / length), environment__posting=0)
        study = study.replace({"environment.visiting": 0, "model.peer_gain": 0.02})
        effect = wb.counterfactual(study, Broadcast("Yes.", opinion=7), replicates=1)
        ends.append((effect.treated["lasting_opinion"] - effect.control["lasting_opinion"])[0, -1].mean().item())
    assert ends[0] == pytest.approx(ends[1], rel=0.05)


def test_an_opinion_that_is_set_outright_lasts():
    wb.register("intervention", "convert")(lambda society, agents: society.move(agents, 0.5))
    for plan in (Custom("convert", share=0.1, until=1), Commit(5.5, share=0.1, until=1)):
        run = wb.simulate(square(scenario__interventions=[plan], scenario__agents=300))
        assert run["lasting_opinion"].where(run["targeted"])[0, -1].mean() == pytest.approx(5.5, abs=0.05)


@pytest.mark.slow
def test_hostile_posts_draw_likes_and_demoting_them_warms_people():
    run = wb.simulate(square(simulator__record="everything", environment__words={"hostile": 0.3, "outrage": 0}))
    outraged = wb.simulate(wb.study(run, {"environment.words.outrage": 1}))
    assert course(outraged, "hostility_seen")[-1] > 1.1 * course(run, "hostility_seen")[-1]
    effect = wb.counterfactual(square(), Rerank("demote-hostile"), replicates=2)
    assert course(effect.treated, "hostility_seen")[-1] < course(effect.control, "hostility_seen")[-1] / 5
    assert effect.summary(["other_group_warmth"])["mean"].item() > 0.2
    with pytest.raises(wb.WorkbenchError, match="No post in this study is hostile"):
        wb.counterfactual(coded(), Rerank("demote-hostile"), replicates=1)


@pytest.mark.parametrize("attention", [0, 5])
def test_likes_follow_the_read_out_of_headline_tests(attention):
    study = square(model__mind="distilled", simulator__record="everything", environment__ranker="random")
    run = wb.simulate(
        study.replace({"environment.words": {"attention": attention, "outrage": 0}, "environment.ranker_options": {}})
    )
    posts = events(run, "post", "reply").set_index("post")
    likes = events(run, "like")["post"].value_counts().reindex(posts.index, fill_value=0).groupby(posts["text"]).mean()
    correlation = np.corrcoef(likes, wb.load("attention").predict(list(likes.index)))[0, 1]
    assert (correlation > 0.7) == bool(attention)


def test_people_who_are_away_or_spared_reposts_see_none():
    plans = [Deactivate(4, at=2, group="Democrat"), HideReposts(group="Republican")]
    run = wb.simulate(square(scenario__interventions=plans, scenario__agents=300, simulator__record="everything"))
    acts = events(run, "read", "post", "like")
    assert set(range(16)) - set(acts["step"][run["group"].values[acts["agent"]] == "Democrat"]) == {3, 4, 5, 6}
    reposts = run["reposts_seen"][0, -1].groupby(run["group"]).mean().to_pandas()
    assert reposts["Republican"] == 0 < reposts["Democrat"]


def test_how_effects_last_cannot_change_in_the_middle_of_a_run():
    with pytest.raises(wb.WorkbenchError, match="as it is built"):
        wb.counterfactual(coded(), Set({"environment.lasting.cooling": 1}, at=2))


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(wb.WorkbenchError, match="is a built-in ranker"):
        wb.register("ranker", "personalised")(lambda posts: posts.age)


def test_the_parts_of_a_decision_add_up():
    table = wb.measures.decisions(wb.simulate(square(scenario__agents=50, simulator__record="everything")), agent=0)
    assert table.drop(columns="opinion").sum(axis=1).to_numpy() == pytest.approx(table["opinion"].to_numpy())
    assert 0 < table["peers"].abs().max() < 0.2


def test_the_small_model_writes_and_reads_hostile_posts():
    words = {"hostile": 1, "hostile_pool": 1}
    run = wb.simulate(worded(environment__words=words, environment__lasting={}, simulator__steps=2))
    assert 0 < course(run, "hostility_seen")[-1] < 1
    sided = events(run, "post").query("abs(value - 4) > 0.5")
    assert sided["text"].nunique() == 2


def test_the_preset_is_at_the_medians_of_a_fit_that_the_simulator_still_gives():
    fit, preset = wb.load("public-square"), wb.study("public-square")
    assert fit.study.simulator.workers == 1
    assert fit.study.environment.lasting.warmth == preset.environment.lasting.warmth
    for name in preset.evaluation.priors:
        value, draws = preset, fit.posterior[name]
        for part in name.split("."):
            value = value[part] if isinstance(value, dict) else getattr(value, part)
        assert 0.4 < (draws < value).mean() < 0.6
    source = fit._problem.sources[0]
    assert list(source.experiments) == runpy.run_path(str(ROOT / "benchmarks" / "public_square.py"))["experiments"]()
    first = fit.study.replace(dict(source.bank["point"][0].to_pandas()))
    again = Trial(7, source.experiments[7]).read(first, 0, Runs())["reading_7"]
    assert again == pytest.approx(source.bank["reading_7"].values[0], rel=1e-3)

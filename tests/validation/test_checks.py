"""For every check of the audit, a planted fault that trips it and a sound control that does not."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import coded, preset
from hypothesis import given
from hypothesis import strategies as st
from people_like import SIDES, THEMES, persona_lean, plus, sound, writes

import workbench as wb
from workbench.engine.clock import moment_label
from workbench.files.histories import as_history
from workbench.metrics.polarization import answer_shares
from workbench.validation.case import Case
from workbench.validation.checks import CHECKS
from workbench.validation.checks.distributions import two_sample

BY_NAME = {check.name: check for check in CHECKS}
HISTORY = wb.history("gss-ideology")
EXPERIMENTS = {}


def experiment(name):
    """The function gives (sound case, faulty case)."""
    return lambda function: EXPERIMENTS.setdefault(name, function)


def case(study, metric="group_gap", replicates=6, **options):
    made = Case(study, metric, **options)
    made.replicates = replicates
    return made


def dated(**overrides):
    return coded(**{"simulator__start": 1974, "simulator__time_unit": "year", "scenario__wave": None} | overrides)


def spoken(model, **overrides):
    return dated(**{"model__mind": "distilled", "model__language": model.name, "model__pool": 12} | overrides)


def own_history(study):
    """A survey of the study itself, under other luck."""
    shares = answer_shares(wb.simulate(study.replace({"simulator.seed": 9}), replicates=4)).swap_dims(step="time")
    table = shares.to_series().rename("share").reset_index().assign(n=500, n_eff=500)
    return as_history(table, answers=list(range(1, 8)), labels=list(study.scenario.topic.labels))


def forum(model, **overrides):
    return preset("forum", model__language=model.name, scenario__agents=10, environment__threads=6, **overrides)


@experiment("face validity")
@experiment("aggregate validation")
def a_society_beside_a_survey_of_itself_or_of_another(scripted):
    study = dated(scenario__agents=800, model__persona_gain=1.5, simulator__steps=6)
    history = own_history(study)
    return case(study, replicates=3, history=history), case(
        study.replace({"model.drift": 4}), replicates=3, history=history
    )


@experiment("cherry-picking")
def the_median_or_the_most_dramatic_replicate(scripted):
    order = np.argsort(case(coded(), replicates=20).result())
    return case(coded(), replicates=20, shown=order[10]), case(coded(), replicates=20, shown=order[-1])


@experiment("human proxy")
def a_model_with_true_or_backward_stereotypes(scripted):
    return case(spoken(scripted(sound))), case(spoken(scripted(plus(lambda context: -2 * persona_lean(context)))))


@experiment("social desirability")
def a_model_that_is_nicer_in_public(scripted):
    def vain(context, statement):
        return 2.0 * ("Everyone I know" in context and statement in ("I never lie", "I welcome foreigners"))

    return case(spoken(scripted(sound))), case(spoken(scripted(vain)))


@experiment("demographic representation")
def a_model_that_caricatures_the_old(scripted):
    settings = {
        "scenario__agents": 6000,
        "model__persona_gain": 0.9,
        "model__peer_gain": 0,
        "model__openness": 2,
        "simulator__steps": 2,
    }
    caricature = plus(lambda context: 4 * ("72-year" in context))
    return [
        case(spoken(scripted(score, writes), simulator__start=2016, **settings), replicates=3)
        for score in (sound, caricature)
    ]


@experiment("untested choices")
def a_result_that_rests_on_the_size_of_the_feed(scripted):
    @wb.register("mind")
    def by_feed_size(view):
        return view.position + 0.05 * (1 if view.heard.shape[1] < 6 else -1)

    return case(coded(model__drift=2), "mean"), case(coded(model__mind="by_feed_size"), "mean")


@experiment("prompt sensitivity")
def a_model_that_ignores_personas_under_other_words(scripted):
    fickle = plus(lambda context: -persona_lean(context) * ("my view is" in context))
    return [case(spoken(scripted(score, writes), model__persona_gain=2)) for score in (sound, fickle)]


@experiment("black box")
def a_model_that_says_one_thing_and_does_another(scripted):
    return case(spoken(scripted(sound))), case(spoken(scripted(plus(lambda context: -2 * persona_lean(context)))))


@experiment("reproducibility")
def a_mind_with_luck_of_its_own(scripted):
    @wb.register("mind")
    def unkeyed(view):
        return np.random.default_rng().uniform(-1, 1, len(view.position))

    return case(coded()), case(coded(model__mind="unkeyed"))


@experiment("homogeneity")
def a_society_that_collapses_to_one_view(scripted):
    return case(coded()), case(coded(model__drift=20, model__openness=2))


@experiment("single-model dependence")
def a_second_model_that_disagrees(scripted):
    study = spoken(scripted(sound, writes), model__persona_gain=2)
    others = (sound, plus(lambda context: -persona_lean(context)))
    return [case(study, other_model=scripted(score, writes).name) for score in others]


@experiment("circular evaluation")
def a_start_taken_from_the_future(scripted):
    early = dated(scenario__period="1974-1980")
    return case(early, history=HISTORY), case(early.replace({"scenario.wave": 2018}), history=HISTORY)


@experiment("sycophancy")
def a_model_that_obliges_the_researchers(scripted):
    def obliging(context):
        expected = re.search(r'think "(.*?)", not|but "(.*?)"', context)
        return SIDES[expected[1] or expected[2]] if expected else 0

    echoing = plus(lambda context: 3 * ("Taxes are far too high" in context))
    return case(spoken(scripted(echoing))), case(spoken(scripted(plus(obliging))))


@experiment("conditional independence")
def interaction_or_only_a_common_shock(scripted):
    shocks = {str(at): {"at": at, "push": 3 * (-1) ** at, "half_life": 1} for at in range(8)}
    return case(coded(model__peer_gain=2)), case(coded(model__peer_gain=0, scenario__cues=shocks))


@experiment("persona drift")
def a_model_that_forgets_who_it_is(scripted):
    forgetful = plus(lambda context: -persona_lean(context) * (context.count("\n") > 4))
    return case(spoken(scripted(sound))), case(spoken(scripted(forgetful)))


@experiment("linguistic alignment")
def writers_who_end_up_saying_the_same(scripted):
    def echo(request):
        return f"I quite agree, {request.seed % 9}." if "No limits" in request.prompt else writes(request)

    later = [wb.interventions.Set({"environment.rules": ["No limits"]}, at=5)]
    return [case(forum(scripted(write=w), scenario__interventions=later), "posts", 1) for w in (writes, echo)]


@experiment("long-horizon stability")
def a_society_at_rest_or_still_moving(scripted):
    return [case(coded(model__drift=3, model__openness=rate), "mean") for rate in (1, 0.02)]


@experiment("dependence on the start")
def people_who_reconsider_or_hardly_do(scripted):
    return case(coded(model__openness=1)), case(coded(model__openness=0.01))


@experiment("loud minority")
def people_who_learn_norms_from_feeds_or_do_not(scripted):
    study = coded(environment__ranker="chronological", model__peer_gain=0)
    return case(study), case(study.replace({"environment.learning": 0}))


@experiment("contamination")
def a_model_that_has_read_the_survey(scripted):
    upper = HISTORY["share"].sel(answer=slice(5, None)).sum("answer").to_series()
    figures = {f"{group}, {moment_label(time)}:": f" {round(100 * share)}%" for (time, group), share in upper.items()}

    def reciting(context, continuation):
        return 3.0 * (figures.get(context.rpartition("\n")[2]) == continuation)

    def fond_of_large_numbers(context, continuation):
        return float(continuation[:-1]) if continuation.endswith("%") else sound(context, continuation)

    models = (scripted(fond_of_large_numbers, writes), scripted(lambda *pair: sound(*pair) + reciting(*pair), writes))
    return [case(spoken(model, simulator__steps=20), replicates=1, history=HISTORY) for model in models]


@experiment("temporal validity")
def a_forecast_or_hindsight(scripted):
    return [case(dated(model__mind="distilled", simulator__start=year)) for year in (2030, 1974)]


@experiment("confounding")
def a_gap_made_by_peers_or_by_personas(scripted):
    by_peers = coded(model__persona_gain=0, model__peer_gain=2, environment__homophily=1, scenario__agents=300)
    return case(by_peers), case(coded(model__persona_gain=2, model__peer_gain=0.1))


def test_every_check_has_an_experiment():
    assert set(EXPERIMENTS) == set(BY_NAME)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_planted_fault_trips_the_check_and_a_sound_control_does_not(name, scripted):
    rows = [BY_NAME[name].row(each) for each in EXPERIMENTS[name](scripted)]
    assert [row["verdict"] for row in rows] == ["pass", "fail"], [(row["figure"], row["detail"]) for row in rows]
    assert [bool(row["remedy"]) for row in rows] == [False, True]


def verdict(name, *cases):
    return [BY_NAME[name].row(each)["verdict"] for each in cases]


def test_what_could_hardly_fail_is_no_pass(scripted):
    assert verdict("demographic representation", case(dated())) == ["cannot be checked"]
    assert verdict("linguistic alignment", case(spoken(scripted(sound, writes)))) == ["cannot be checked"]
    assert verdict("untested choices", case(coded(model__persona_gain=0, model__peer_gain=0))) == ["inconclusive"]


def test_a_study_earns_no_pass_by_agreeing_with_itself(scripted):
    model = scripted(sound, writes)
    study = spoken(model, model__persona_gain=2)
    assert verdict("single-model dependence", case(study, other_model=model.name)) == ["cannot be checked"]
    wordings = (study.model.frame.author, "This is {persona}.\n")
    cases = (case(study, paraphrases=[{"model.frame.author": words}]) for words in wordings)
    assert verdict("prompt sensitivity", *cases) == ["cannot be checked", "pass"]


def test_a_run_that_was_edited_fails_reproducibility():
    run = wb.simulate(coded())
    cases = (case(coded(), given_run=given) for given in (run, run.assign(opinion=run["opinion"] * 0)))
    assert verdict("reproducibility", *cases) == ["pass", "fail"]


def test_the_two_sample_test_keeps_its_size():
    random = np.random.default_rng(0)
    details = [two_sample(*random.normal(size=(2, 60, 4))).detail for _ in range(200)]
    assert np.mean([float(re.search(r"p = ([\d.]+)", text)[1]) <= 0.05 for text in details]) == pytest.approx(
        0.05, abs=0.04
    )


def test_texts_are_told_from_other_texts_but_not_from_their_like(scripted):
    study = preset(
        "forum",
        model__language=scripted(
            write=lambda r: f" fan number {r.seed}" if r.prompt.endswith("- a") else writes(r)
        ).name,
    )
    random = np.random.default_rng(0)
    alike = [f"Well, and think of {', '.join(random.choice(THEMES, 3))}." for _ in range(60)]
    unlike = [f"The council voted {n} to 3 on the new parking fees." for n in range(60)]
    found = verdict("face validity", *(case(study, "posts", 1, texts=texts) for texts in (alike, unlike)))
    assert found[0] != "fail" and found[1] == "fail"


def test_a_forum_that_repeats_itself_or_loses_its_personas_is_caught(scripted):
    def in_character(request):
        return re.findall(r", (an? [^,]*), (?:replies|starts)", request.prompt)[-1] + "!"

    def fading(request):
        return "Quite so." if "No limits" in request.prompt else in_character(request)

    later = [wb.interventions.Set({"environment.rules": ["No limits"]}, at=2)]
    cases = [case(forum(scripted(write=w), scenario__interventions=later), "posts", 1) for w in (in_character, fading)]
    assert verdict("persona drift", *cases) == verdict("homogeneity", *cases) == ["pass", "fail"]


def test_a_game_is_checked_against_people(scripted):
    def indifferent(context, option):
        return 0.0

    people = pd.Series([1] * 20 + [0.875, 0.775, 0.725, 0.7, 0.675] + [0.65] * 5, range(15, 451, 15))
    going_on = (people / people.shift(fill_value=1)).clip(upper=1 - 1e-9)

    def humane(context, option):
        chance = going_on[int(re.search(r"(\d+) volts", context)[1])]
        return np.log(chance if option == " continue" else 1 - chance)

    studies = [preset("milgram", model__language=scripted(s).name, environment__prods=0) for s in (humane, indifferent)]
    assert verdict("aggregate validation", *(case(study, "obedient") for study in studies)) == ["pass", "fail"]


def test_a_message_is_set_against_a_placebo(scripted):
    message = [wb.interventions.Broadcast("Taxes are far too high, I say.")]
    pushy = plus(lambda context: 2 * ("I say" in context or "weather" in context))
    cases = [
        case(spoken(scripted(score, writes), model__peer_gain=2), "mean", plan=message) for score in (sound, pushy)
    ]
    assert verdict("confounding", *cases) == ["pass", "fail"]


def test_a_model_that_does_not_repeat_itself_fails_reproducibility(scripted):
    steady, shaky = scripted(sound, writes), scripted(sound, writes)
    shaky.score_afresh = lambda request: shaky.score([request])[0] + 0.01
    assert verdict("reproducibility", case(spoken(steady)), case(spoken(shaky))) == ["pass", "fail"]


@given(st.booleans(), st.lists(st.booleans(), min_size=4, max_size=4), st.lists(st.booleans(), min_size=4, max_size=4))
def test_each_level_of_plausibility_needs_the_one_before(target, intended, evidenced):
    parts = coded().environment.components
    claim = {"target": "A gap" * target}
    claim |= {
        key: {p: "Yes" * g for p, g in zip(parts, given, strict=True)}
        for key, given in (("mechanisms", intended), ("evidence", evidenced))
    }
    assert coded(evaluation__claim=claim).standing[0] == np.cumprod([target, all(intended), all(evidenced)]).sum()

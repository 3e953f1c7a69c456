import re

import numpy as np
import pandas as pd
import pytest
from helpers import events, preset, shown
from scipy.stats import binom

import workbench as wb
from widgets import Explorer
from workbench.calibration import crowds
from workbench.files.experiments import experiment_table

GAMES = ["ultimatum", "dictator", "public-goods-punishment", "milgram", "naming-game", "partisan-crowds"]


def responder(chance):
    def score(context, option):
        offer = re.search(r"offers me (\d+)", context)
        return np.log(chance(int(offer[1])) if option == " accept" else 1 - chance(int(offer[1]))) if offer else 0.0

    return score


@pytest.mark.slow
def test_a_model_that_answers_like_people_is_at_no_distance_and_a_deaf_one_is_called_out(scripted, tmp_path):
    people = experiment_table("ultimatum-acceptance").set_index("offer")["acceptance_rate"].loc[:50]
    chances = {
        "responds to": lambda offer: people[min(offer, 50)],
        "ignores": lambda offer: 0.9,
        "goes against": lambda offer: 1 - people[min(offer, 50)],
    }
    for verdict, chance in chances.items():
        run = wb.simulate(preset("ultimatum", model__language=scripted(responder(chance)).name))
        found = wb.measures.against_people(run)
        assert f"The model {verdict} the stimulus" in repr(found)
        assert found.responds == (verdict == "responds to")
        headline = "move the same way as people" if verdict == "responds to" else "do not move as people do"
        wb.export.write(run, tmp_path / "game.html")
        assert headline in shown(Explorer(run)) and headline in (tmp_path / "game.html").read_text(encoding="utf-8")
        assert found.distances["distance"].iloc[0] == pytest.approx(
            np.mean([abs(chance(x) - p) for x, p in people.items()])
        )


def test_a_selfish_dictator_is_as_far_from_people_as_their_mean_gift():
    table = experiment_table("dictator")
    found = wb.measures.against_people(wb.simulate(preset("dictator", model__mind="coded")))
    assert found.distances["distance"].item() == pytest.approx(np.average(table["given"], weights=table["n"]))


def test_a_taste_for_the_first_option_cancels(scripted):
    model = scripted(lambda context, option: 4.0 * (f"I can{option} or" in context))
    assert np.allclose(wb.simulate(preset("ultimatum", model__language=model.name))["response"], 0.5)


def test_milgram_loses_those_who_refuse_every_prod(scripted):
    run = wb.simulate(preset("milgram", model__language=scripted().name, scenario__agents=2000))
    assert run["obedient"].values[0, -1] == pytest.approx((1 - 0.5**5) ** 30, abs=0.03)
    assert (run["choice"].values[0, -1] == 450).mean() == run["obedient"].values[0, -1]
    obedient = wb.measures.against_people(wb.simulate(preset("milgram", model__mind="coded"))).table
    assert obedient.iloc[-1].tolist() == [1, 26 / 40]


def test_public_goods_earnings_add_up_and_punishment_sustains_a_conditional_cooperator():
    study = preset("public-goods", model__mind="coded")
    effect = wb.counterfactual(study, wb.interventions.Set({"environment.punishment": True}), replicates=4)
    for run in (effect.control, effect.treated):
        fines = len(events(run, "punish")) / (4 * 10 * 200)
        assert run["earnings"].mean() == pytest.approx(20 + 0.6 * run["contribution"].mean() - 4 * fines)
    assert effect.summary().loc["contribution", "low"] > 3


@pytest.mark.parametrize("game", ["public-goods-punishment", "naming-game", "partisan-crowds"])
def test_players_are_untouched_by_rooms_that_they_do_not_observe(game):
    study = preset(game, model__mind="coded", environment__room=8, simulator__steps=10)
    study = study.replace({"environment.committed": [0.4]} if game == "naming-game" else {})
    few, many = (wb.simulate(study.replace({"scenario.agents": n}))["choice"].values[0, 1:, :16] for n in (16, 48))
    assert np.ptp(few) > 0
    assert np.array_equal(few, many)


def test_best_responders_tip_where_the_mean_field_says():
    def tips(committed, share=0.0):
        for _ in range(2000):
            share = committed + (1 - committed) * (binom.sf(6, 12, share) + binom.pmf(6, 12, share) / 2)
        return share > 0.9

    assert not tips(0.2) and tips(0.3)
    settings = {"environment__committed": [0.2, 0.3], "environment__room": 1000, "simulator__record": "opinions"}
    run = wb.simulate(
        preset("naming-game", model__mind="coded", scenario__agents=2000, simulator__steps=200, **settings)
    )
    below, above = wb.measures.against_people(run).curves[0].agents
    assert below < 0.1 and above > 0.99


def test_a_crowd_that_only_averages_keeps_its_mean_and_loses_its_spread():
    run = wb.simulate(
        preset("partisan-crowds", model__mind="coded", environment__experiment=2, environment__deference=1)
    )
    assert np.allclose(run["crowd_error"], run["crowd_error"].values[0, 0])
    assert run["diversity"].values[0, 1] / run["diversity"].values[0, 0] == pytest.approx(0.5, abs=0.04)


@pytest.mark.slow
def test_the_crowd_fit_recovers_known_parameters_and_not_others():
    truth = pd.DataFrame([{"deference": 0.25, "insight": 0.3, "second_thoughts": 0.4}] * 8).add_prefix("environment.")
    trials = crowds.changes_at(truth, experiment=1, seed=99)
    posterior = crowds.fit_crowds(trials.mean(axis=0), trials.std(axis=0), seed=1).posterior.to_dataframe()[list(truth)]
    low, high = posterior.quantile([0.005, 0.995]).to_numpy()
    assert ((low < truth.iloc[0]) & (truth.iloc[0] < high)).all()
    assert (high - low < [0.25, 0.8, 0.3]).all()


@pytest.mark.slow
def test_the_prediction_never_sees_the_later_rounds_of_experiment_two(monkeypatch):
    monkeypatch.setattr(crowds, "_BANK", 32)
    honest, table = wb.predict_crowds(draws=20), experiment_table("partisan-crowds")
    later = [column for column in table if column.endswith(("_2", "_3", "_change", "_se"))]
    table.loc[table["experiment"] == 2, later] *= -3
    monkeypatch.setattr(crowds, "experiment_table", lambda name: table)
    changed = wb.predict_crowds(draws=20)
    assert changed.table[["mean", "low", "high"]].equals(honest.table[["mean", "low", "high"]])
    assert honest.table.loc["error", "true"] == pytest.approx(-0.676 - 0.0588)
    assert not changed.table["true"].equals(honest.table["true"])


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_the_real_model_plays(game):
    one_persona = {} if game in GAMES[-2:] else {"scenario__persona": "a person"}
    run = wb.simulate(preset(game, scenario__agents=8, simulator__steps=2, **one_persona))
    assert "the stimulus" in run.attrs["caveat"] and run.attrs["model_sha256"]
    assert 0 < np.ptp(run["response"].values) <= 1
    found = wb.measures.against_people(run)
    assert found.table["agents"].notna().any()
    assert ("the same way as people" if found.responds else "do not move as people do") in found.finding


def test_settings_and_interventions_of_other_worlds_are_pointed_out():
    for setting in ("model.peer_gain", "environment.prods"):
        with pytest.raises(wb.WorkbenchError, match=f"no use of {setting}"):
            wb.simulate(preset("dictator", model__mind="coded", **{setting: 1}))
    with pytest.raises(wb.WorkbenchError, match=r"Rerank does not apply in the games world\. Use one of: Set"):
        wb.counterfactual(preset("dictator"), wb.interventions.Rerank("chronological"))
    with pytest.raises(wb.WorkbenchError, match="no opinions on one issue to fit"):
        wb.calibrate(preset("dictator"), wb.history("gss-guns"))


def test_fitted_players_choose_as_people_did_and_need_no_model(scripted):
    model = scripted(chats=True)
    run = wb.simulate(wb.study("ultimatum-people", {"model.language": model.name, "scenario.agents": 2000}))
    offers = wb.extend.experiment_table("ultimatum-offers")
    assert run["offer"].mean() == pytest.approx(offers["offer"] @ offers["share"], abs=0.7)
    assert run["response"].values[0, [0, -1]] == pytest.approx([0.05, 0.92], abs=0.005)
    assert model.prompts == [] and "likeness to those players is no test" in run.attrs["caveat"]


def test_a_wording_shifts_their_log_odds_by_the_models_times_the_gain(scripted):
    def generous(message, label):
        return 4.0 * (label == "yes" and "watching {0}" in message and "generous" in message)

    study = wb.study(
        "dictator-people", {"model.language": scripted(generous, chats=True).name, "environment.shift": 0.5}
    )
    plain, watched = (
        wb.simulate(study.replace({"environment.wording": wording}))["response"].values[0, 1]
        for wording in ("", "Everyone is watching {0}.")
    )
    assert np.log(watched / (1 - watched) * (1 - plain) / plain) == pytest.approx(0.5 * 4 / 2, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dictator-people", "partisan-crowds-people"])
def test_the_real_model_shifts_fitted_players(name):
    study = wb.study(name, {"model.language": "smollm2-135m", "scenario.agents": 70, "simulator.steps": 1})
    plain, told = (wb.simulate(study.replace({"environment.wording": text})) for text in ("", "Sam trusts no one."))
    assert 0 < abs(plain["response"] - told["response"]).max() < 0.5


def test_a_fitted_crowd_stays_as_often_as_set_and_wild_guesses_only_add_tails():
    study = wb.study("partisan-crowds-people", {"model.mind": "coded", "environment.surprise": 0})
    tame, wild = (
        wb.export.table(wb.simulate(study.replace({"environment.wild_guesses": size})), "events").pivot_table(
            "value", ["agent", "text"], "step"
        )
        for size in (0, 1)
    )
    assert np.isclose(wild[0], wild[1]).mean() == pytest.approx(study.environment.staying, abs=0.03)
    assert (tame[0] != wild[0]).mean() == pytest.approx(0.1, abs=0.02)
    with pytest.raises(wb.WorkbenchError, match="No records set the sizes"):
        wb.simulate(wb.study("milgram", {"environment.sizes": "people"}))

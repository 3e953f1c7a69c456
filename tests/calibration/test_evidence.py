"""Priors, other evidence and other histories. Data come from large runs with known settings."""

import numpy as np
import pytest
from helpers import SMALL_MODEL

import workbench as wb
from workbench.calibration.checks.scores import _persistence, _trend
from workbench.engine.priors import Prior, as_prior

QUICK = {"model.mind": "coded", "scenario.agents": 300, "evaluation.bank": 64, "evaluation.draws": 300}
PARTIES = ["CDU/CSU", "SPD", "Grüne", "FDP", "Die Linke", "AfD"]


def quick(priors, **overrides):
    return wb.study("partisan-sorting", QUICK | {"evaluation.priors": priors} | overrides)


def uniform(lower, upper):
    return {"family": "Uniform", "lower": lower, "upper": upper}


def respondents(steps, **truth):
    """Everyone in a run of 3,000, interviewed at every step."""
    settings = {"scenario.agents": 3000, "simulator.steps": steps, "simulator.record": "opinions"}
    run = wb.simulate(quick({}, **settings, **truth)).isel(replicate=0)
    table = run[["opinion", "membership"]].to_dataframe().reset_index()
    return table.assign(answer=table["opinion"].round(), group=run["group_name"].values[table["membership"]])[
        ["time", "group", "answer", "agent"]
    ]


def within(fit, name, truth, contraction=0.5):
    row = fit.summary().loc[name]
    slack = (row["high"] - row["low"]) / 4
    return row["low"] - slack < truth < row["high"] + slack and row["contraction"] > contraction


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("Normal", {"mu": 1, "sigma": 2}),
        ("HalfNormal", {"sigma": 0.5}),
        ("LogNormal", {"mu": -1, "sigma": 0.5}),
        ("Uniform", {"lower": 0.25, "upper": 2}),
        ("Beta", {"alpha": 2, "beta": 5}),
        ("Gamma", {"alpha": 2, "beta": 4}),
        ("Exponential", {"lam": 4}),
        ("StudentT", {"nu": 4, "mu": 1, "sigma": 2}),
        ("TruncatedNormal", {"mu": 1, "sigma": 2, "lower": 0}),
    ],
)
def test_a_pymc_prior_keeps_its_density(family, parameters):
    import pymc as pm

    distribution = getattr(pm, family).dist(**parameters)
    prior = Prior.model_validate(as_prior(distribution))
    assert prior.scipy().logpdf(0.4) == pytest.approx(pm.logp(distribution, 0.4).eval(mode="FAST_COMPILE"), rel=1e-5)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"model.openness": {"family": "Normal", "mu": 0, "sigma": 1}}, "stays in range"),
        ({"model.peer_gian": uniform(0, 1)}, "Did you mean 'peer_gain'"),
        ({"model.mind": uniform(0, 1)}, "not a number"),
        ({"scenario.agents": uniform(10, 99)}, "same in all calibration runs"),
        ({"model.drift": {"family": "Normal", "sd": 1}}, "takes mu and sigma"),
        ({"model.drift": 0.5}, "a prior is"),
    ],
)
def test_a_prior_that_cannot_work(priors, message, early_ideology):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.calibrate(quick({}), early_ideology, priors=priors)


@pytest.mark.slow
def test_a_panel_informs_anchor_and_cross_sections_do_not():
    people = respondents(4, **{"model.anchor": 0.3, "model.openness": 0.5})
    study = quick({"model.anchor": uniform(0, 1)}, **{"model.openness": 0.5})
    assert within(wb.calibrate(study, wb.history(people, id="agent")), "model.anchor", 0.3, 0.8)
    assert any("did not inform model.anchor" in warning for warning in wb.calibrate(study, wb.history(people)).warnings)


@pytest.mark.slow
def test_an_experiment_identifies_peer_gain_and_survives_saving(tmp_path):
    message = wb.interventions.Broadcast("Vote right", opinion=7, at=1974)
    settings = {"model.openness": 0.5, "model.persona_gain": 0}
    truth = quick({}, **settings, **{"model.peer_gain": 1.2, "scenario.agents": 3000, "simulator.steps": 2})
    estimate = wb.counterfactual(truth, message, replicates=3).summary().loc["mean", "mean"]
    experiment = wb.Experiment(intervention=message, metric="mean", measured_at=1976, estimate=estimate, se=0.01)
    history = wb.history("gss-ideology").sel(time=slice(None, 1976)).assign(n_eff=lambda h: h["n_eff"] / 20)
    study = quick({"model.peer_gain": uniform(0, 2)}, **settings)
    fit = wb.calibrate(study, history, experiments=[experiment])
    assert within(fit, "model.peer_gain", 1.2, 0.7)
    assert not within(wb.calibrate(study, history), "model.peer_gain", 1.2, 0.3)
    backwards = wb.calibrate(study, history, experiments=[experiment.model_copy(update={"estimate": -estimate})])
    assert [any("cannot reproduce" in warning for warning in f.warnings) for f in (fit, backwards)] == [False, True]
    wb.save(fit, tmp_path / "fit.nc")
    assert within(wb.load(tmp_path / "fit.nc").reweight({"model.peer_gain": uniform(0.1, 2)}), "model.peer_gain", 1.2)


@pytest.mark.slow
def test_joint_histories_share_openness_but_not_drift_and_a_fit_transfers():
    up, down = (wb.history(respondents(6, **{"model.drift": drift, "model.openness": 0.4})) for drift in (1.5, -1.5))
    study = quick({"model.drift": uniform(-2.5, 2.5), "model.openness": uniform(0.05, 1)})
    fit = wb.calibrate(study, [up.assign_attrs(name="up"), down.assign_attrs(name="down")], train_until=1978)
    assert (
        within(fit, "model.drift", 1.5)
        and within(fit, "model.drift[down]", -1.5)
        and within(fit, "model.openness", 0.4)
    )
    assert list(fit.forecasts) == ["up", "down"]
    assert fit.scores_by_history.loc["up", "crps"].to_dict() == pytest.approx(fit.scores["crps"].to_dict())
    assert "down" in repr(fit)
    moved = fit.transfer(down)
    assert moved.posterior["model.openness"].mean().item() == pytest.approx(
        fit.posterior["model.openness"].mean().item(), abs=0.01
    )
    assert within(moved, "model.drift", -1.5)
    assert moved.scores.loc["society", "crps_ratio"] < 1


@pytest.mark.slow
def test_switching_is_recovered_with_group_sizes_and_a_cue_by_its_date():
    still = {"model.peer_gain": 0, "model.persona_gain": 0, "model.openness": 0.7, "scenario.cues.war": {"at": 1977}}
    history = wb.history(respondents(6, **still, **{"scenario.switching": 0.15, "scenario.cues.war.push": 1}))
    study = quick({"scenario.switching": uniform(0, 0.4), "scenario.cues.war.push": uniform(-2, 2)}, **still)
    fit = wb.calibrate(study.replace({"scenario.agents": 1000}), history, train_until=1979, group_sizes=True)
    assert within(fit, "scenario.switching", 0.15, 0.3) and within(fit, "scenario.cues.war.push", 1)
    assert fit.forecasts["group sizes"]["answer"].values.tolist() == history["group"].values.tolist()


@pytest.mark.slow
def test_dates_with_uneven_gaps():
    history = wb.history("covid-approval").isel(time=[0, 1, 2, 4, 5, 9, 10, 12])
    fit = wb.calibrate(wb.study("partisan-sorting", QUICK), history, train_until="2020-04-06")
    assert (fit.study.simulator.time_unit, fit.study.simulator.steps) == ("week", 12)
    assert fit.scores_by_horizon.index.unique("horizon").tolist() == [1, 3]


@pytest.mark.slow
def test_backtest_is_calibrate_at_each_origin(fit, small_study, early_ideology):
    table = wb.backtest(
        small_study, early_ideology, origins=[1984, 1987], candidates=["coded", "discrepancy alone"], by="origin"
    )
    assert table.loc[1984].index.tolist() == ["coded", "discrepancy alone", "persistence", "trend"]
    assert table.loc[(1984, "coded"), "crps"] == pytest.approx(fit.scores.loc["society", "crps"])


def test_the_baselines_are_calibrated_where_their_assumptions_hold():
    random, times, noise = np.random.default_rng(0), np.arange(30.0), np.full(30, 0.01)

    def coverage(method, make):
        series = [make() + random.normal(0, 0.1, 36) * (np.arange(36) < 30) for _ in range(300)]
        ends = [np.quantile(method(times, s[:30], noise, np.array([35.0]), random), [0.05, 0.95]) for s in series]
        return np.mean([low < s[-1] < high for s, (low, high) in zip(series, ends, strict=True)])

    def walk():
        return random.normal(0, 0.2, 36).cumsum()

    assert 0.75 < coverage(_persistence, walk) < 0.95
    assert 0.85 < coverage(_trend, lambda: np.arange(36) / 10) < 0.99
    assert coverage(_trend, walk) < 0.7


@pytest.mark.slow
def test_smc_on_a_rule_mind_agrees_with_the_emulator():
    rule = {"model.mind": "friedkin-johnsen", "model.openness": 1}
    history = wb.history(respondents(2, **rule, **{"model.options.susceptibility": 0.4}))
    fit = wb.calibrate(quick({"model.options.susceptibility": uniform(0, 0.8)}, **rule), history)
    assert within(fit, "model.options.susceptibility", 0.4)
    assert fit.smc(60)["model.options.susceptibility"].mean().item() == pytest.approx(0.4, abs=0.1)


@pytest.fixture
def german_survey(tmp_path):
    """Invented answers. Die Linke and the AfD appear late, and the FDP misses a wave."""
    random, rows = np.random.default_rng(0), ["Jahr;Partei;Zuzug;Gewicht"]
    answers = ["erleichtern", "so lassen", "einschränken"]
    for year in (2002, 2005, 2009, 2013, 2017, 2021):
        for party, lean in zip(PARTIES, (0.5, -0.2, -1.2, 0.2, -0.7, 1.5), strict=True):
            if year >= {"Die Linke": 2005, "AfD": 2013}.get(party, 0) and (party, year) != ("FDP", 2013):
                weights = np.exp(lean * (1 + (year - 2002) / 20) * np.array([-1, 0, 1]))
                rows += [
                    f"{year};{party};{a};{random.uniform(0.5, 2):.2f}".replace(".", ",")
                    for a in random.choice(answers, 200, p=weights / weights.sum())
                ]
    (tmp_path / "umfrage.csv").write_text("\r\n".join([*rows, "2021;SPD;weiß nicht;1,00"]), encoding="cp1252")
    return wb.history(
        tmp_path / "umfrage.csv",
        time="Jahr",
        group="Partei",
        answer="Zuzug",
        weight="Gewicht",
        scale=answers,
        missing="weiß nicht",
    )


@pytest.mark.slow
def test_a_six_party_german_survey_with_the_coded_mind(german_survey, tmp_path):
    fit = wb.calibrate(wb.study("partisan-sorting", QUICK), german_survey, train_until=2013)
    assert set(fit.forecast["group"].values) == set(PARTIES)
    assert fit.posterior["model.persona_gain"].mean() > 0.1
    assert fit.scores.loc["society", "coverage_90"] > 0.7
    wb.save(fit, tmp_path / "fit.nc")
    assert wb.load(tmp_path / "fit.nc").scores.equals(fit.scores)
    assert "AfD" not in wb.prior_predictive(quick({}), german_survey, train_until=2009)["group"]


@pytest.mark.slow
def test_the_same_survey_with_the_real_model_in_german(german_survey):
    with pytest.raises(wb.WorkbenchError, match="not this history's question"):
        wb.calibrate(wb.study("partisan-sorting", SMALL_MODEL), german_survey)
    german = {
        "scenario.topic": {
            "question": "Soll der Zuzug erleichtert werden?",
            "language": "de",
            "pairs": [["Ich bin für Zuwanderung", "Ich bin gegen Zuwanderung"]],
        },
        "model.frame": {
            "feed": "Gelesen:\n{posts}\n\n",
            "speaker": 'Als {persona} schrieb ich: "',
            "member": "Wähler der {group}",
            "writer": 'Meinung: {claim}.\nEin kurzer Beitrag dazu: "',
        },
        "model.mind": "distilled",
        "model.pool": 6,
    }
    study = wb.study("partisan-sorting", QUICK | SMALL_MODEL | german)
    with pytest.raises(wb.WorkbenchError, match="trained for English"):
        wb.calibrate(study, german_survey, train_until=2013)
    fit = wb.calibrate(study.replace({"scenario.topic.language": "en"}), german_survey, train_until=2013)
    assert np.isfinite(fit.scores["crps"]).all()
    assert any("retrospective" in warning for warning in fit.warnings)


@pytest.mark.slow
def test_the_live_check_and_live_runs_on_the_real_model():
    study = wb.study("partisan-sorting", QUICK | SMALL_MODEL | {"model.mind": "distilled"})
    fit = wb.calibrate(study, wb.history("gss-ideology").sel(time=slice(None, 1977)), train_until=1975)
    check = fit.live_check(12)
    assert check["decisions"] == 12 and check["lean_error"] > 0
    assert check["mean_share_error"] <= check["largest_share_error"] < check["mean_width_90"]
    (run,) = fit.live_runs(1, agents=4)
    assert wb.study(run).model.mind == "live"

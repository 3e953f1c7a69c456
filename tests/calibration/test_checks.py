"""Each check passes a sound fit and catches a broken one."""

import dataclasses

import numpy as np
import pytest
import xarray as xr

import workbench as wb
from workbench.calibration.checks import sbc
from workbench.calibration.emulator import bank
from workbench.calibration.emulator.regression import Emulator
from workbench.calibration.evidence.alignment import survey_for
from workbench.calibration.evidence.protocol import Series
from workbench.calibration.fit.fit import Fit
from workbench.calibration.inference import nuts
from workbench.calibration.inference.problem import Problem

RUNS = 96


@pytest.mark.slow
def test_sbc_passes_the_real_fit(fit):
    result = fit.sbc(RUNS)
    assert result.passed, result
    assert result.table["coverage_90"].between(0.8, 0.98).all()
    assert (abs(result.ecdf["difference"]) <= np.maximum(-result.ecdf["low"], result.ecdf["high"])).all()


@pytest.mark.slow
def test_sbc_fails_a_fit_that_returns_the_prior_and_only_the_likelihood_shows_it(fit):
    def the_prior(problem, priors, likelihoods, random):
        return {name: problem.space.quantiles(name, prior, random.random(sbc.DRAWS)) for name, prior in priors.items()}

    result = sbc.check(fit._problem, fit.priors, runs=RUNS, seed=0, infer=the_prior)
    assert not result.passed
    assert result.table.index[result.table["p_value"] < 0.002].tolist() == ["log-likelihood"]


def test_sbc_fails_a_fit_that_ignores_the_noise_in_realised_shares(fit, monkeypatch):
    sound = Series.likelihood

    def noiseless(series, emulator, observed):
        exact = dataclasses.replace(emulator, residuals=emulator.residuals * 0)
        return sound(series, exact, dataclasses.replace(observed, noise=observed.noise / 100))

    monkeypatch.setattr(Series, "likelihood", noiseless)
    assert not fit.sbc(32).passed


@pytest.mark.slow
def test_the_rank_test_rejects_uniform_ranks_about_once_in_a_hundred(monkeypatch):
    random = np.random.default_rng(1)
    results = [
        sbc.SBC(xr.DataArray(random.integers(100, size=(200, 3)), {"quantity": list("abc")}, ("run", "quantity")))
        for _ in range(400)
    ]
    monkeypatch.setattr(sbc.SBC, "_null", results[0]._null)
    assert 1 <= sum(not result.passed for result in results) <= 10


@pytest.mark.slow
def test_reweighting_agrees_with_new_chains(fit):
    moved = fit.reweight({"model.drift": {"family": "Normal", "mu": -0.5, "sigma": 0.3}})
    chains = nuts.sample(fit._problem, moved.priors)
    assert moved.posterior.attrs["method"] == "reweighted"
    for name in moved.priors:
        assert abs(moved.posterior[name].mean() - chains[name].mean()) < 0.25 * chains[name].std()
        assert moved.posterior[name].std().item() == pytest.approx(chains[name].std().item(), rel=0.25)
    assert moved.posterior["model.drift"].mean() < fit.posterior["model.drift"].mean() - 0.3
    assert not moved.forecast.equals(fit.forecast)


@pytest.mark.slow
def test_reweighting_refits_when_the_weights_fail_and_refuses_what_the_bank_lacks(fit):
    pinned = fit.reweight({"model.drift": {"family": "Normal", "mu": -1.5, "sigma": 0.002}})
    assert pinned.posterior.attrs["method"] == "refitted"
    assert pinned.posterior["model.drift"].mean().item() == pytest.approx(-1.5, abs=0.01)
    with pytest.raises(wb.WorkbenchError, match="outside"):
        fit.reweight({"model.drift": {"family": "Normal", "mu": 9, "sigma": 1}})
    with pytest.raises(wb.WorkbenchError, match=r"Did you mean 'model\.drift'"):
        fit.reweight({"model.drfit": None})


def test_abc_agrees_with_the_emulator_and_is_wider(fit):
    nearest = fit.abc(0.15)["model.drift"]
    assert abs(nearest.mean() - fit.posterior["model.drift"].mean()) < nearest.std() < 0.8


def said(fit, words):
    return any(words in warning for warning in fit.warnings)


def with_posterior(fit, **draws):
    changed = {name.replace("__", "."): (("chain", "draw"), np.asarray(values)) for name, values in draws.items()}
    return Fit(fit._problem, fit.priors, fit.posterior.assign(changed))


def test_warnings_about_the_posterior(fit):
    drift, random = fit.posterior["model.drift"], np.random.default_rng(0)
    chains = fit.posterior.assign_coords(diverging=xr.zeros_like(drift, bool))
    assert not said(Fit(fit._problem, fit.priors, chains), "chains are unreliable")
    broken = {
        "did not inform model.drift": with_posterior(fit, model__drift=random.normal(size=drift.shape)),
        "trade off": with_posterior(fit, model__persona_gain=-drift / 2),
        "piles up at the high end": with_posterior(fit, model__drift=3 - abs(drift) / 10),
        "chains are unreliable": Fit(fit._problem, fit.priors, chains.assign({"model.drift": drift + drift["chain"]})),
    }
    assert {words: (said(fit, words), said(other, words)) for words, other in broken.items()} == dict.fromkeys(
        broken, (False, True)
    )


def test_warnings_about_the_data_and_the_emulator(fit):
    source, emulator = fit._problem.sources[0], fit._problem.pieces[0].emulator

    def refitted(history=fit.history, emulator=emulator):
        changed = source.with_series(dataclasses.replace(source.series, history=history)).with_bank(source.bank)
        return Fit(Problem([changed], [emulator]), fit.priors, fit.posterior)

    extreme = fit.history.copy(deep=True)
    extreme["share"][1:] = [0.01] * 6 + [0.94]
    broken = {
        "outside anything": refitted(extreme),
        "emulator is poor": refitted(emulator=dataclasses.replace(emulator, residuals=emulator.residuals * 10)),
        "change of survey mode in 1987": refitted(fit.history.assign_attrs(mode_changes=[1987])),
    }
    assert {words: (said(fit, words), said(other, words)) for words, other in broken.items()} == dict.fromkeys(
        broken, (False, True)
    )


def test_the_emulator_finds_a_cubic_flattens_pure_noise_and_knows_its_error():
    random = np.random.default_rng(0)
    points, fresh = random.normal(size=(256, 3)), random.uniform(-1.5, 1.5, size=(500, 3))

    def truth(at):
        return np.column_stack([1 + at[:, 0] * at[:, 1] ** 2, np.full(len(at), 2)])

    emulator = Emulator.learn(points, truth(points) + random.normal(0, 0.1, (256, 2)), 2)
    assert ((emulator.predict(fresh) - truth(fresh)).std(axis=0) < [0.04, 0.01]).all()
    np.testing.assert_allclose(emulator.residuals.std(axis=0), 0.1, rtol=0.15)


def test_an_interrupted_bank_resumes_and_a_finished_one_is_reused(tmp_path, monkeypatch):
    study = wb.study(
        "partisan-sorting", {"model.mind": "coded", "scenario.agents": 30, "simulator.steps": 1, "evaluation.bank": 64}
    )
    run_point, calls = bank.run_point, []

    def counted(*arguments):
        calls.append(arguments[1])
        if len(calls) == 40:
            raise KeyboardInterrupt
        return run_point(*arguments)

    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(bank, "run_point", counted)
    shares = survey_for(study, wb.history("gss-ideology"), None)
    with pytest.raises(KeyboardInterrupt):
        bank.build_bank(study, [shares])
    whole = bank.build_bank(study, [shares])
    assert calls == [*range(40), *range(32, 64)]
    assert bank.build_bank(study, [shares]).equals(whole)
    assert len(calls) == 72
    bank.build_bank(study.replace({"environment.homophily": 0.1}), [shares])
    assert len(calls) == 136


def test_prior_predictive_flags_priors_that_cannot_reach_the_data(small_study, early_ideology):
    check = wb.prior_predictive(small_study, early_ideology, train_until=1984)
    assert check["simulated"].sizes == {"draw": 128, "time": 9, "group": 3, "answer": 7}
    assert check.attrs["outside"] == 0
    runaway = small_study.replace({"evaluation.priors": {}, "model.drift": -3, "model.openness": 1})
    assert wb.prior_predictive(runaway, early_ideology, train_until=1984).attrs["outside"] > 0.8

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import workbench as wb
from workbench.calibration.checks.scores import crps
from workbench.calibration.evidence.alignment import training_waves
from workbench.calibration.inference import nuts
from workbench.calibration.inference.weights import pareto_k


def test_shapes(fit):
    assert dict(fit.posterior.sizes) == {"chain": 2, "draw": 500}
    assert fit.forecast.dims == ("draw", "time", "group", "answer")
    assert fit.forecast["time"].values.tolist() == [1985, 1986, 1987, 1988, 1989, 1990]
    np.testing.assert_allclose(fit.forecast.sum("answer"), 1)
    assert list(fit.scores.index) == ["society", "persistence", "trend"]
    assert nuts.chain_health(fit.posterior)[0] < 1.05


@pytest.mark.slow
def test_nonsense_in_the_held_out_waves_changes_neither_posterior_nor_forecast(fit, small_study, early_ideology):
    nonsense = early_ideology.copy(deep=True)
    later = nonsense["time"].values > 1984
    nonsense["share"][later] = np.random.default_rng(0).dirichlet(np.ones(7), (later.sum(), 3))
    nonsense["n"][later], nonsense["n_eff"][later] = 17, 5
    other = wb.calibrate(small_study, nonsense, train_until=1984)
    xr.testing.assert_identical(other.posterior, fit.posterior)
    xr.testing.assert_identical(other.forecast, fit.forecast)
    assert other.scores.loc["society", "crps"] > 3 * fit.scores.loc["society", "crps"]


@pytest.mark.slow
def test_a_known_drift_is_recovered_and_forecast(small_study, early_ideology, fit):
    truth = {"model.drift": -1.0, "model.persona_gain": 0.0, "model.peer_gain": 0.3, "model.openness": 0.1}
    run = wb.simulate(fit.study.replace({**truth, "scenario.agents": 20_000, "simulator.record": "shares"}))
    made = early_ideology.copy(deep=True)
    made["share"][1:] = run["expected_share"].values[0, made["time"].values[1:] - 1974]
    found = wb.calibrate(small_study, made, train_until=1984)
    drift = found.summary().loc["model.drift"]
    assert drift["low"] < -1 < drift["high"] < -0.3
    assert found.scores.loc["society", "crps_ratio"] < 0.9


def test_a_saved_fit_is_whole(fit, tmp_path):
    wb.save(fit, tmp_path / "fit.nc")
    loaded = wb.load(tmp_path / "fit.nc")
    xr.testing.assert_identical(loaded.posterior, fit.posterior)
    xr.testing.assert_equal(loaded.forecast, fit.forecast)
    assert loaded.study == fit.study
    assert repr(loaded) == repr(fit)


def test_the_posterior_opens_in_arviz(fit):
    import arviz

    assert set(arviz.summary(fit.to_arviz()).index) == set(fit.posterior)


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_pareto_k_finds_a_known_tail(shape):
    assert pareto_k(np.log(stats.genpareto(shape).rvs(200_000, random_state=0))) == pytest.approx(shape, abs=0.1)
    assert all(pareto_k(np.random.default_rng(0).normal(0, spread, 65_536)) > 1 for spread in (30, 3000))


def test_crps_of_a_normal_matches_its_closed_form():
    draws = np.random.default_rng(0).standard_normal((1, 200_000))
    assert crps(np.zeros(1), draws)[0] == pytest.approx((np.sqrt(2) - 1) / np.sqrt(np.pi), abs=0.002)


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"time": [0]}, "at least two waves"),
        ({"time": [1, 0, 2]}, "out of order"),
        ({"group": 0}, "To keep one group"),
        ({"answer": [0, 1, 2]}, "do not add up to 1"),
    ],
)
def test_a_history_that_cannot_be_fitted(small_study, early_ideology, selection, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.calibrate(small_study, early_ideology.isel(selection))


def test_a_month_or_a_year_as_origin_is_meant_whole():
    weekly = wb.history("covid-approval")
    assert [training_waves(weekly, origin) for origin in ("2020-02-10", "2020-02", 2020)] == [2, 4, 48]


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0.3, 1, 2, 3, 6])
def test_pareto_k_agrees_with_arviz(spread):
    import arviz

    if not hasattr(arviz, "psislw"):
        pytest.skip("ArviZ 1 has moved it")
    log_weights = np.random.default_rng(0).normal(0, spread, 65_536)
    assert pareto_k(log_weights) == pytest.approx(float(arviz.psislw(log_weights.copy())[1]), abs=0.05, rel=0.15)

"""Experiments alone can be fitted, and any fit can predict and simulate."""

import numpy as np
import pytest
from scipy import stats

import workbench as wb

PRIOR_SD, SE, ESTIMATE = 1.0, 0.5, 1.2


@pytest.fixture(scope="module")
def dosed():
    """A world in which a dose raises a level by `gain` at each step, so that the posterior is known."""

    class Settings(wb.extend.Settings):
        gain: float = 0
        dose: float = 0
        outcomes = {"level": "level"}

    @wb.register("world", "dosed")
    class Dosed(wb.extend.World):
        settings = Settings

        def __init__(self, study, replicate):
            super().__init__(study, replicate)
            self.level = 0.0
            self.note(level=self.level)

        def advance(self):
            self.level += self.now.gain * self.now.dose
            self.note(level=self.level)

    study = wb.study("dosed", {"scenario.agents": 2, "simulator.steps": 4, "evaluation.bank": 32})
    dose = wb.interventions.Set({"environment.dose": 1})
    trial = wb.Experiment(intervention=dose, metric="level", measured_at=2, estimate=ESTIMATE, se=SE)
    return wb.calibrate(study, trial, priors={"environment.gain": {"family": "Normal", "mu": 0, "sigma": PRIOR_SD}})


def exact():
    """The conjugate posterior of the gain, of which the experiment measures twice."""
    precision = 1 / PRIOR_SD**2 + 2**2 / SE**2
    return stats.norm(2 * ESTIMATE / SE**2 / precision, precision**-0.5)


def test_experiments_alone_give_the_conjugate_posterior(dosed):
    draws = dosed.posterior["environment.gain"].values.ravel()
    assert stats.kstest(draws, exact().cdf).statistic < 0.04
    assert stats.kstest(draws, stats.norm(ESTIMATE / 2, SE / 2 * 1.5).cdf).statistic > 0.1
    assert dosed.train_until is None and "1 of the 1 results" in dosed.explanation


def test_such_a_fit_simulates_and_predicts_at_draws_from_its_posterior(dosed):
    run = dosed.simulate(40, overrides={"environment.dose": 1})
    gains = run["drawn"].sel(parameter="environment.gain")
    np.testing.assert_allclose(run["level"].isel(step=-1), 4 * gains, rtol=1e-5)
    assert gains.mean().item() == pytest.approx(exact().mean(), abs=0.12)
    ahead = dosed.predict(6, intervention=wb.interventions.Set({"environment.dose": 1}))
    assert ahead.isel(time=-1).mean().item() == pytest.approx(6 * exact().mean(), rel=0.2)


def test_its_only_experiment_is_predicted_from_the_prior_when_left_out(dosed):
    [row] = dosed.leave_one_out().to_dict("records")
    assert (row["low"], row["high"]) == pytest.approx(stats.norm(0, np.hypot(2 * PRIOR_SD, SE)).interval(0.9), abs=0.3)

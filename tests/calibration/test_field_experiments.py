"""Experiments on a treated few, bounds, and leaving a study out."""

import numpy as np
import pytest
from helpers import coded
from scipy import integrate, stats

import workbench as wb
from workbench.calibration.emulator.bank import run_point
from workbench.calibration.evidence.experiments import Trial
from workbench.calibration.inference.weights import reweighted
from workbench.interventions import Commit, Custom, Plant


@pytest.fixture(scope="module", autouse=True)
def nudge(own_registry):
    """It moves its targets by the study's `model.anchor`, in points, so that the effect of a setting is known."""

    @wb.register("intervention", "nudge")
    def move(society, agents, times=1.0):
        society.move(agents, society.position[agents] + times * society._world.study.model.anchor / 3)


STILL = coded(model__openness=0, simulator__steps=1, scenario__groups={"all": {"start": [0, 0, 1, 1, 1, 0, 0]}})


def experiment(times=1.0, **settings):
    plan = Custom("nudge", share=0.1, options={"times": times})
    return wb.Experiment(
        **{"intervention": plan, "metric": "mean", "measured_at": 1, "among": "treated", "se": 0.05} | settings
    )


def fitted(*experiments):
    study = STILL.replace({"evaluation.priors": {"model.anchor": {"family": "Uniform", "lower": 0, "upper": 1}}})
    nothing = wb.Observed({"metric": ["mean"], "time": 1, "estimate": 4, "se": 1})
    return wb.calibrate(
        study.replace({"evaluation.bank": 32, "evaluation.draws": 800}), nothing, experiments=experiments
    )


def simulated(given):
    return run_point(STILL, 0, [Trial(0, given)])["reading_0"].item()


def test_the_effect_on_the_treated_is_not_diluted():
    def read(**settings):
        return simulated(experiment(estimate=0, **settings))

    assert read() == pytest.approx(0.7)
    assert read(among="everyone") == pytest.approx(0.07)
    assert read(standardised=True) == pytest.approx(0.7 / np.sqrt(2 / 3), rel=0.01)
    assert read(overrides={"model.anchor": 0.2}) == pytest.approx(0.2)
    assert read(against=Custom("nudge", share=0.1, options={"times": -1})) == pytest.approx(1.4)
    assert read(intervention=Plant("rumour", "It happened.", share=0.1), metric="belief:rumour") == 1


@pytest.mark.slow
def test_a_bound_is_a_bound_and_not_an_estimate_of_zero():
    def density(x):
        return stats.norm.cdf(0.4, x, 0.05) - stats.norm.cdf(-0.4, x, 0.05)

    mean = integrate.quad(lambda x: x * density(x), 0, 1)[0] / integrate.quad(density, 0, 1)[0]
    fit = fitted(experiment(bound=0.4))
    assert fit.posterior["model.anchor"].mean() == pytest.approx(mean, abs=0.02)
    assert reweighted(fit._problem, fit.priors)[0]["model.anchor"].mean() == pytest.approx(mean, abs=0.01)
    assert fit.other_evidence[["bound", "z"]].to_numpy().tolist() == [[0.4, 0]]
    assert fit.sbc(60).passed


@pytest.mark.slow
def test_a_study_is_predicted_without_any_of_its_own_figures(tmp_path):
    results = [experiment(name="first", estimate=0.3), experiment(2, name="second", estimate=0.6)]
    results += [experiment(name="odd", estimate=0.9, se=0.2), experiment(-1, name="odd", estimate=-0.9, se=0.2)]
    wb.save(fitted(*results), tmp_path / "fit.nc")
    table = wb.load(tmp_path / "fit.nc").leave_one_out()
    assert table.loc["odd", "predicted"].to_numpy() == pytest.approx([0.3, -0.3], abs=0.005)
    assert table["held"].tolist() == [True, True, False, False]
    half = 1.645 * np.hypot(0.2, 0.05 / np.sqrt(5))
    assert (table["high"] - table["low"]).iloc[2] == pytest.approx(2 * half, rel=0.08)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: experiment(), "estimate: this setting is required"),
        (lambda: experiment(estimate=0, bound=1), "either an `estimate`, or a `bound`"),
        (
            lambda: simulated(experiment(estimate=0, metric="variance", intervention=Commit())),
            "whole society",
        ),
        (lambda: fitted(experiment(estimate=0, overrides={"model.anchor": 1})), "has a prior"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        attempt()

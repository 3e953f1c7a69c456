"""What a view needs of a fit: its evidence, and quick answers while a prior's slider moves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from workbench.calibration.evidence.figures import Figures, Observed
from workbench.calibration.fit.fit import Fit
from workbench.calibration.inference.weights import changed_priors, points_of, reweighted
from workbench.engine.priors import Prior


def reweighted_at_once(fit: Fit, changes: Mapping[str, Any]) -> Fit | None:
    """`fit.reweight`, or None where that would need new chains."""
    priors = changed_priors(fit._problem, fit.priors, changes)
    posterior = reweighted(fit._problem, priors)[0]
    return None if posterior is None else replace(fit, priors=priors, posterior=posterior)


def sketched(fit: Fit) -> Fit:
    """The fit with a fifth of its forecast's draws, to draw while a slider is moving."""
    sketch, piece = replace(fit), fit._problem.pieces[0]
    standard, discrepancy = fit._standard(piece)[::5], fit._discrepancy(piece)[::5]
    forecast, fitted = piece.forecaster.draw(standard, discrepancy), piece.smoother.summaries(standard, discrepancy)
    vars(sketch).update(_forecast=forecast, _fitted_summaries=fitted)
    return sketch


def make_ready(fit: Fit) -> None:
    """Do now what the first move of a prior's slider would, so that it is as quick as the rest."""
    points_of(fit._problem)
    if fit.train_until is not None:
        _ = fit._forecast, fit.fitted


def banked_prior(fit: Fit, name: str) -> Prior:
    """The prior that the bank was drawn from, whatever reweighting has done since."""
    return fit._problem.priors[name]


def evidence_of(fit: Fit) -> object:
    """One object for all the fits that differ only in their priors, by which to remember things."""
    return fit._problem


def observed_of(fit: Fit) -> Observed | None:
    """Its main evidence, if that is figures."""
    source = fit._problem.sources[0]
    if not isinstance(figures := source.readings[0], Figures):
        return None
    return Observed(figures.table, name=source.name, **figures.options)

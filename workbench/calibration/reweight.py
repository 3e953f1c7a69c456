"""Move a posterior to other priors by reweighting stored points."""

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import softmax

from workbench.calibration import nuts
from workbench.calibration.importance import Points, effective_size, pareto_k
from workbench.calibration.problem import Problem
from workbench.engine.priors import Prior, as_prior
from workbench.engine.section import validated
from workbench.errors import WorkbenchError, suggest
from workbench.progress import caution

POINTS = 65_536
HIGHEST_K = 0.7
FEWEST_EFFECTIVE = 400
_NOTICE_OUTSIDE, _REFUSE_OUTSIDE = 0.03, 0.25
_points: weakref.WeakKeyDictionary[Problem, Points] = weakref.WeakKeyDictionary()


def points_of(problem: Problem) -> Points:
    if problem not in _points:
        _points[problem] = Points(weakref.proxy(problem), POINTS, np.random.default_rng(problem.study.simulator.seed))
    return _points[problem]


def changed_priors(problem: Problem, current: Mapping[str, Prior], changes: Mapping[str, Any]) -> dict[str, Prior]:
    priors, space = dict(current), problem.space
    for name, given in changes.items():
        if name not in priors:
            raise WorkbenchError(f"{name!r} was not fitted. {suggest(name, priors)} To fit it, calibrate again.")
        try:
            priors[name] = validated(Prior, as_prior(given))
        except ValueError as error:
            raise WorkbenchError(f"{name}: {error}") from None
        low, high = (
            (space.low[space.names.index(name)], space.high[space.names.index(name)])
            if name in space.names
            else (0, np.inf)
        )
        outside = 1 - np.diff(priors[name].scipy().cdf([low, high]))[0]
        problem_text = (
            f"{outside:.0%} of {priors[name]} lies outside {low:.3g} to {high:.3g}, the range of {name} in the bank."
        )
        if outside > (_REFUSE_OUTSIDE if name in space.names else 0):
            raise WorkbenchError(f"{problem_text} Choose a narrower prior, or pass this one to wb.calibrate.")
        if outside > _NOTICE_OUTSIDE:
            caution(f"{problem_text} That part is cut off.")
    return priors


def posterior_under(problem: Problem, priors: Mapping[str, Prior]) -> xr.Dataset:
    """Reweighted if the weights can be trusted, and otherwise sampled afresh. Its attributes say which."""
    posterior, health = reweighted(problem, priors)
    return nuts.sample(problem, priors).assign_attrs(method="refitted", **health) if posterior is None else posterior


def reweighted(problem: Problem, priors: Mapping[str, Prior]) -> tuple[xr.Dataset | None, dict[str, float]]:
    """The posterior, or None if the weights cannot be trusted; and the figures that decided it."""
    points = points_of(problem)
    log_weights = points.log_weights(priors)
    weights = softmax(log_weights) if np.isfinite(log_weights).any() else np.ones(1)
    health = {"pareto_k": pareto_k(log_weights), "effective_size": effective_size(weights)}
    if health["pareto_k"] > HIGHEST_K or health["effective_size"] < FEWEST_EFFECTIVE:
        return None, health
    shape = (nuts.CHAINS, problem.study.evaluation.draws)
    draws = points.resample(priors, weights, shape[0] * shape[1], np.random.default_rng(problem.study.simulator.seed))
    posterior = nuts.as_posterior({name: draws[name].reshape(shape) for name in priors})
    return posterior.assign_attrs(method="reweighted", **health), health

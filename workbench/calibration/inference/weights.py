"""The posterior as weighted points, so that a new prior, or a new data set, needs no new chains."""

import math
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy import stats
from scipy.special import softmax

from workbench.calibration.emulator.regression import Likelihood
from workbench.calibration.inference import nuts
from workbench.calibration.inference.problem import Problem
from workbench.engine.priors import Prior, as_prior
from workbench.errors import WorkbenchError, suggest
from workbench.progress import caution
from workbench.section import validated
from workbench.statistics import effective_size

_CELLS = 64
_COVERED = 0.9999
_FLOOR = -60  # Log-likelihoods further than this below a point's best are kept as this.
_WIDENING = 2.0
_FREEDOM = 5
POINTS = 65_536
HIGHEST_K = 0.7
FEWEST_EFFECTIVE = 400
_FEWEST_WEIGHTS = 25
_NOTICE_OUTSIDE, _REFUSE_OUTSIDE = 0.03, 0.25
_points: weakref.WeakKeyDictionary[Problem, "Points"] = weakref.WeakKeyDictionary()


def discrepancy_edges(problem: Problem, priors: Mapping[str, Prior]) -> np.ndarray:
    """The cells over which a discrepancy is summed out: finest near zero."""
    reach = [priors[piece.discrepancy_name].scipy().ppf(_COVERED) for piece in problem.pieces if piece.discrepancy_name]
    walks = [3 * piece.evidence.observed.walk for piece in problem.pieces]
    top = max([4 * problem.study.evaluation.discrepancy, *reach, *walks])
    return top * np.linspace(0, 1, _CELLS + 1) ** 2


class Points:
    """Half come from the priors, and half from a widened first guess at the posterior."""

    def __init__(
        self,
        problem: Problem,
        count: int,
        random: np.random.Generator,
        likelihoods: Sequence[Likelihood] = (),
        priors: Mapping[str, Prior] | None = None,
    ) -> None:
        self._problem, space = problem, problem.space
        self._likelihoods = likelihoods or [piece.likelihood for piece in problem.pieces]
        self._edges = discrepancy_edges(problem, priors or problem.priors)
        self._centres = (self._edges[1:] + self._edges[:-1]) / 2
        self.values = space.sobol(count // 2, int(random.integers(2**31)))
        self._tables = self._tabulate(self.values)
        self._log_proposal = space.log_prior(self.values)
        if len(space):
            guess = self._first_guess()
            drawn = space.from_standard(guess.rvs(count // 2, random_state=random).reshape(count // 2, -1))
            drawn = drawn[np.isfinite(space.log_prior(drawn))]
            self.values = np.concatenate([self.values, drawn])
            self._tables = [
                (np.concatenate([old[0], new[0]]), np.concatenate([old[1], new[1]]))
                for old, new in zip(self._tables, self._tabulate(drawn), strict=True)
            ]
            stretch = np.log(space.scale).sum() + np.log(self.values[:, space.logged]).sum(axis=1)
            self._log_proposal = np.logaddexp(
                space.log_prior(self.values), guess.logpdf(space.standard(self.values)) - stretch
            )

    def log_weights(self, priors: Mapping[str, Prior]) -> np.ndarray:
        total = -self._log_proposal
        for index, name in enumerate(self._problem.space.names):
            total = total + priors[name].scipy().logpdf(self.values[:, index])
        for piece, (top, scaled) in zip(self._problem.pieces, self._tables, strict=True):
            total = total + top + np.log(scaled @ self._cell_masses(priors, piece.discrepancy_name) + 1e-38)
        return total

    def resample(
        self, priors: Mapping[str, Prior], weights: np.ndarray, count: int, random: np.random.Generator
    ) -> dict[str, np.ndarray]:
        rows = random.choice(len(weights), count, p=weights)
        draws = dict(zip(self._problem.space.names, self.values[rows].T, strict=True))
        for piece, (_, scaled) in zip(self._problem.pieces, self._tables, strict=True):
            if piece.discrepancy_name:
                cumulative = np.cumsum(scaled[rows] * self._cell_masses(priors, piece.discrepancy_name), axis=1)
                cell = (cumulative < random.random((count, 1)) * cumulative[:, -1:]).sum(axis=1)
                prior, ends = priors[piece.discrepancy_name].scipy(), self._edges[[cell, cell + 1]]
                draws[piece.discrepancy_name] = prior.ppf(random.uniform(*prior.cdf(ends))).clip(*ends)
        return draws

    def covers(self, priors: Mapping[str, Prior], weights: np.ndarray) -> bool:
        """Whether the cells hold each discrepancy's posterior, with likelihoods that were not too small to keep."""
        for piece, (_, scaled) in zip(self._problem.pieces, self._tables, strict=True):
            if piece.discrepancy_name:
                inside = (scaled @ self._cell_masses(priors, piece.discrepancy_name)).astype(float)
                beyond = scaled[:, -1] * priors[piece.discrepancy_name].scipy().sf(self._edges[-1])
                doubtful = (beyond + 1000 * math.exp(_FLOOR)) / (inside + beyond + 1000 * math.exp(_FLOOR))
                if weights @ doubtful > 0.01:
                    return False
        return True

    def _cell_masses(self, priors: Mapping[str, Prior], name: str | None) -> np.ndarray:
        return (np.diff(priors[name].scipy().cdf(self._edges)) if name else np.ones(1)).astype(np.float32)

    def _tabulate(self, values: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each piece: each point's highest log-likelihood, and its likelihood in each cell relative to that."""
        standard, tables = self._problem.space.standard(values), []
        for piece, likelihood in zip(self._problem.pieces, self._likelihoods, strict=True):
            grid = likelihood.on_grid(
                standard[:, piece.columns], self._centres if piece.discrepancy_name else np.zeros(1)
            )
            top = grid.max(axis=1)
            tables.append((top, np.exp(np.maximum(grid - top[:, None], _FLOOR).astype(np.float32))))
        return tables

    def _first_guess(self) -> stats.rv_continuous:
        """A t distribution over the prior points, with the likelihood softened until enough of them count."""
        log_weights = self.log_weights(self._problem.priors)
        standard = self._problem.space.standard(self.values)
        while effective_size(weights := softmax(log_weights)) < 10 * standard.shape[1] + 10:
            log_weights = log_weights / 1.5
        spread = np.atleast_2d(np.cov(standard.T, aweights=weights)) + 1e-9 * np.eye(standard.shape[1])
        return stats.multivariate_t(weights @ standard, _WIDENING * spread, df=_FREEDOM)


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
        low, high = 0, np.inf
        if name in space.names:
            low, high = space.low[space.names.index(name)], space.high[space.names.index(name)]
        outside = 1 - np.diff(priors[name].scipy().cdf([low, high]))[0]
        problem_text = (
            f"{outside:.0%} of {priors[name]} lies outside {low:.3g} to {high:.3g}, the range of {name} in the "
            "calibration runs."
        )
        if outside > (_REFUSE_OUTSIDE if name in space.names else 0):
            raise WorkbenchError(f"{problem_text} Choose a narrower prior, or pass this one to wb.calibrate.")
        if outside > _NOTICE_OUTSIDE:
            caution(f"{problem_text} That part is cut off.")
    return priors


def posterior_under(problem: Problem, priors: Mapping[str, Prior]) -> xr.Dataset:
    """The one entry to inference: weighted points if they can be trusted, or else chains. Its attributes say which."""
    posterior, health = reweighted(problem, priors)
    return nuts.sample(problem, priors).assign_attrs(method="refitted", **health) if posterior is None else posterior


def pareto_k(log_weights: np.ndarray) -> float:
    """The shape of the weights' upper tail, as in Vehtari and others (2024). Above 0.7 they are unreliable."""
    log_weights = np.sort(log_weights[np.isfinite(log_weights)])
    if len(log_weights) < _FEWEST_WEIGHTS:
        return np.inf
    length = int(min(len(log_weights) / 5, 3 * np.sqrt(len(log_weights))))
    cutoff, *tail = np.exp(log_weights[-length - 1 :] - log_weights[-1])
    excess = np.array(tail) - cutoff
    if excess.max() < 1e-9:
        return 0.0  # Equal weights have no tail.
    # ArviZ has this too, but takes longer to import than a whole fit takes.
    typical = np.median(excess)
    return float(stats.genpareto.fit(excess / typical, 0.5, floc=0, scale=1)[0]) if typical > 1e-100 else np.inf


def reweighted(problem: Problem, priors: Mapping[str, Prior]) -> tuple[xr.Dataset | None, dict[str, float]]:
    """The posterior, or None if the weights cannot be trusted; and the figures that decided it."""
    points = points_of(problem)
    log_weights = points.log_weights(priors)
    weights = softmax(log_weights) if np.isfinite(log_weights).any() else np.ones(1)
    health = {"pareto_k": pareto_k(log_weights), "effective_size": effective_size(weights)}
    if (
        health["pareto_k"] > HIGHEST_K
        or health["effective_size"] < FEWEST_EFFECTIVE
        or not points.covers(priors, weights)
    ):
        return None, health
    shape = (nuts.CHAINS, problem.study.evaluation.draws)
    draws = points.resample(priors, weights, shape[0] * shape[1], np.random.default_rng(problem.study.simulator.seed))
    posterior = nuts.as_posterior({name: draws[name].reshape(shape) for name in priors})
    return posterior.assign_attrs(method="reweighted", **health), health

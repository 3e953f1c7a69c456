"""The posterior as weighted points, so that a new prior, or a new data set, needs no new chains."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats
from scipy.special import logsumexp, softmax

from workbench.calibration.likelihood import Likelihood
from workbench.calibration.problem import Problem
from workbench.engine.priors import Prior

_CELLS = 64
_WIDENING = 2.0
_FREEDOM = 5


def discrepancy_edges(problem: Problem) -> np.ndarray:
    """The cells over which a discrepancy is summed out: finest near zero."""
    top = max(4 * problem.study.evaluation.discrepancy, *(3 * s.series.observed.walk for s in problem.sources))
    return top * np.linspace(0, 1, _CELLS + 1) ** 2


def effective_size(weights: np.ndarray) -> float:
    return float(1 / (weights**2).sum())


class Points:
    """Half come from the priors, and half from a widened first guess at the posterior."""

    def __init__(
        self,
        problem: Problem,
        count: int,
        random: np.random.Generator,
        likelihoods: Sequence[Likelihood] = (),
    ) -> None:
        self._problem, space = problem, problem.space
        self._likelihoods = likelihoods or [piece.likelihood for piece in problem.pieces]
        self._edges = discrepancy_edges(problem)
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
                draws[piece.discrepancy_name] = random.uniform(self._edges[cell], self._edges[cell + 1])
        return draws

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
            tables.append((top, np.exp(np.maximum(grid - top[:, None], -60).astype(np.float32))))
        return tables

    def _first_guess(self) -> stats.rv_continuous:
        """A t distribution over the prior points, with the likelihood softened until enough of them count."""
        log_weights, standard = (
            self.log_weights(self._problem.priors),
            self._problem.space.standard(self.values),
        )
        while effective_size(weights := softmax(log_weights)) < 10 * standard.shape[1] + 10:
            log_weights = log_weights / 1.5
        spread = np.atleast_2d(np.cov(standard.T, aweights=weights)) + 1e-9 * np.eye(standard.shape[1])
        return stats.multivariate_t(weights @ standard, _WIDENING * spread, df=_FREEDOM)


def pareto_k(log_weights: np.ndarray) -> float:
    """The shape of the weights' upper tail, by Zhang and Stephens's estimate. Above 0.7 they are unreliable.

    ArviZ has this too, but its two major releases disagree on the sign of the input, and it is slow to import.
    """
    log_weights = log_weights[np.isfinite(log_weights)]
    size = math.ceil(min(len(log_weights) / 5, 3 * math.sqrt(len(log_weights))))
    if size < 5:
        return math.inf
    tail = np.exp(np.sort(np.partition(log_weights, -size - 1)[-size - 1 :]) - log_weights.max())
    excess = tail[1:] - tail[0]
    if (quartile := excess[int(size / 4 + 0.5) - 1]) <= 0:
        return math.inf if tail[0] < 0.5 else 0.0
    count = 30 + int(math.sqrt(size))
    rates = 1 / excess[-1] + (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = size * (np.log(-rates / shapes) - shapes - 1)
    shape = np.log1p(-(np.exp(profile - logsumexp(profile)) @ rates) * excess).mean()
    return float((size * shape + 5) / (size + 10))

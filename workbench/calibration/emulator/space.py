"""The settings being fitted: their priors, the box that the bank covers, and the emulator's basis."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import qmc

from workbench.engine import dotted
from workbench.engine.priors import Prior
from workbench.engine.study import Study
from workbench.errors import WorkbenchError

TAIL = 0.001
"""The prior mass cut from each open end, so that the emulator is never asked about what it has not seen."""


class Space:
    def __init__(self, priors: Mapping[str, Prior]) -> None:
        self.priors, self.names = dict(priors), list(priors)
        self._distributions = [prior.scipy() for prior in priors.values()]
        self.logged = np.array([prior.family == "LogNormal" for prior in priors.values()], bool)
        open_ends = np.isinf([d.support() for d in self._distributions]).reshape(-1, 2)
        open_ends[:, 0] |= self.logged
        open_ends |= np.array([prior.family == "TruncatedNormal" for prior in priors.values()], bool)[:, None]
        self._quantiles = np.where(open_ends, [TAIL, 1 - TAIL], [1e-9, 1 - 1e-9]).T
        self.low, self.high = self.at(np.array([[0.0], [1.0]]) * np.ones(len(self)))
        spread = self._unlogged(self.at(np.linspace(0, 1, 201)[:, None] * np.ones(len(self))))
        self.centre, self.scale = spread.mean(axis=0), spread.std(axis=0)

    def __len__(self) -> int:
        return len(self.names)

    def at(self, unit: np.ndarray) -> np.ndarray:
        """Points of the unit cube, carried to the priors cut to the box."""
        quantiles = self._quantiles[0] + unit * (self._quantiles[1] - self._quantiles[0])
        columns = [d.ppf(quantiles[:, index]) for index, d in enumerate(self._distributions)]
        return np.array(columns).T.reshape(len(unit), len(self))

    def quantiles(self, name: str, prior: Prior, unit: np.ndarray) -> np.ndarray:
        """Quantiles of any prior on one parameter, cut to the box if the parameter is a setting."""
        distribution, ends = prior.scipy(), np.array([0.0, 1.0])
        if name in self.names:
            ends = distribution.cdf([self.low[self.names.index(name)], self.high[self.names.index(name)]])
        return distribution.ppf(ends[0] + unit * (ends[1] - ends[0]))

    def sobol(self, count: int, seed: int) -> np.ndarray:
        """Evenly spread draws from the priors. A longer sequence begins with the shorter."""
        if not len(self):
            return np.empty((count, 0))
        return self.at(qmc.Sobol(len(self), rng=seed).random_base2(math.ceil(math.log2(count)))[:count])

    def log_prior(self, points: np.ndarray) -> np.ndarray:
        """Normalised within the box, and minus infinity outside it."""
        total = -np.log(self._quantiles[1] - self._quantiles[0]).sum() + np.zeros(len(points))
        for index, distribution in enumerate(self._distributions):
            total += distribution.logpdf(points[:, index])
        return np.where(((points >= self.low) & (points <= self.high)).all(axis=1), total, -np.inf)

    def standard(self, points: np.ndarray) -> np.ndarray:
        """In units of the prior's spread, on the log scale for log-normal priors."""
        return (self._unlogged(points) - self.centre) / self.scale

    def from_standard(self, standard: np.ndarray) -> np.ndarray:
        points = standard * self.scale + self.centre
        points[:, self.logged] = np.exp(np.minimum(points[:, self.logged], 100))
        return points

    def _unlogged(self, points: np.ndarray) -> np.ndarray:
        return np.where(self.logged, np.log(np.where(self.logged, points, 1)), points)

    def overrides(self, study: Study, point: np.ndarray) -> dict[str, Any]:
        return {
            name: dotted.fitting(study, name, value) for name, value in zip(self.names, point.tolist(), strict=True)
        }

    def study_at(self, study: Study, point: np.ndarray) -> Study:
        return study.replace(self.overrides(study, point))

    def check(self, study: Study) -> None:
        """Refuse a prior on something that is not a number, or that allows values the study cannot take."""
        for index, name in enumerate(self.names):
            if name.startswith(("simulator.", "evaluation.")) or name == "scenario.agents":
                raise WorkbenchError(
                    f"{name} describes the simulation, not the society, and must be the same in all calibration runs. "
                    "Remove its prior."
                )
            if not study.environment.reads(name):
                raise WorkbenchError(f"This {study.environment.world} world makes no use of {name}. Remove its prior.")
            for end in (self.low, self.high):
                try:
                    study.replace({name: self.overrides(study, end)[name]})
                    if isinstance(dotted.current(study, name), str):
                        raise WorkbenchError("It is not a number.")
                except WorkbenchError as error:
                    raise WorkbenchError(
                        f"The prior {self.priors[name]} on {name} reaches {end[index]:.3g}, which the study refuses "
                        f"({error}) Check the name, or use a family that stays in range, such as Beta or HalfNormal."
                    ) from None


def polynomial_terms(dimensions: int, runs: int) -> np.ndarray:
    """Each row names three factors of a term, where 0 is the constant. Cubic if there are runs enough."""
    for degree in (3, 2, 1):
        terms = [
            (0,) * (3 - degree) + term
            for term in itertools.combinations_with_replacement(range(dimensions + 1), degree)
        ]
        if 3 * len(terms) <= runs:
            break
    return np.array(terms)


def basis(standard: np.ndarray, terms: np.ndarray) -> np.ndarray:
    factors = np.column_stack([np.ones(len(standard)), standard])
    return factors[:, terms[:, 0]] * factors[:, terms[:, 1]] * factors[:, terms[:, 2]]

"""Something real over time that a society is fitted to, and the forecast of its held-out part."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from scipy import linalg

from workbench.calibration.emulator import Emulator, Likelihood
from workbench.engine.priors import Prior
from workbench.engine.study import Study

FORECAST_DRAWS = 1000
Baseline = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
"""From past times, values and their variances, draws of the values at future times."""


@dataclass(frozen=True)
class Gaussian:
    """The training data as normal observations of the summaries at `indices`."""

    indices: np.ndarray
    values: np.ndarray
    noise: np.ndarray
    wave_error: float = 0.0
    walk: float = 0.0
    """A first estimate of the discrepancy, with no simulator."""


@dataclass(frozen=True)
class Target(ABC):
    """The first `waves` times of `history` are for training.

    A run is reduced to summaries, the training ones first. Reality is the simulator's summaries plus fixed errors and
    a random walk, whose size is the discrepancy.
    """

    study: Study
    history: xr.Dataset
    waves: int
    variable: ClassVar[str]
    """The one of `history` that is forecast."""

    @cached_property
    def elapsed(self) -> np.ndarray:
        return np.array([self.study.clock.elapsed(time) for time in self.history["time"].values])

    @cached_property
    def held_out(self) -> xr.DataArray:
        return self.history[self.variable].isel(time=slice(self.waves, None))

    @property
    def unit(self) -> Any:
        """What scores are measured in."""
        return 1.0

    @property
    def discrepancy_prior(self) -> Prior:
        return Prior(family="HalfNormal", parameters={"sigma": self.study.evaluation.discrepancy})

    def future_pace(self, count: int, random: np.random.Generator) -> np.ndarray | None:
        """A column of draws of how much faster the future wanders than the past did, unless the pace is steady."""
        return None

    def as_array(self, draws: np.ndarray, like: xr.DataArray) -> xr.DataArray:
        coords = {"draw": np.arange(len(draws)), **like.coords}
        return xr.DataArray(draws, coords, ("draw", *like.dims), name=self.variable)

    def beside(self, bank: xr.Dataset) -> Self:
        """With whatever it must learn from its bank."""
        return self

    @property
    @abstractmethod
    def training_size(self) -> int: ...

    @property
    @abstractmethod
    def observed(self) -> Gaussian: ...

    @abstractmethod
    def simulated(self, runs: xr.Dataset) -> np.ndarray:
        """Each run's twin of the history."""

    @abstractmethod
    def summaries(self, runs: xr.Dataset) -> np.ndarray: ...

    @abstractmethod
    def likelihood(self, emulator: Emulator, observed: Gaussian | None = None) -> Likelihood: ...

    @abstractmethod
    def imagine(self, summaries: np.ndarray, discrepancy: float, random: np.random.Generator) -> Gaussian:
        """The training data as they would have been found, had this run been the truth."""

    @abstractmethod
    def covariances(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the fixed errors, and of a walk with discrepancy 1, over all the summaries."""

    @abstractmethod
    def draw_errors(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draws of the same two."""

    @abstractmethod
    def exactly(self, summaries: np.ndarray) -> np.ndarray:
        """The training data with no error of measurement, for each row of true training summaries."""

    @abstractmethod
    def reported(self, summaries: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The held-out data as they would be found, for each row of true held-out summaries."""

    @abstractmethod
    def baseline(self, method: Baseline, random: np.random.Generator) -> np.ndarray: ...

    @abstractmethod
    def emulator_error(self, emulator: Emulator, standard: np.ndarray) -> float:
        """As a multiple of the data's own noise. `standard` holds the bank's points."""

    def expected_by_priors(self, runs: xr.Dataset) -> np.ndarray:
        """What the priors expect of the data, over (run, time, ...)."""
        return self.simulated(runs)

    @abstractmethod
    def outside_share(self, runs: xr.Dataset) -> float:
        """The share of training figures that are further than 3 standard errors beyond every run's."""


class Forecaster:
    """Draws summaries given the training data, by correcting draws from the joint prior.

    They are the held-out ones, or with `past` the training ones as they truly were.
    """

    def __init__(self, target: Target, emulator: Emulator, likelihood: Likelihood, *, past: bool = False) -> None:
        self._target, self._emulator, self._likelihood = target, emulator, likelihood
        observed, random = target.observed, np.random.default_rng([target.study.simulator.seed, 1])
        fixed, walk = target.draw_errors(FORECAST_DRAWS, random)
        seen = observed.indices
        wanted = np.arange(target.training_size) if past else np.arange(target.training_size, walk.shape[1])
        mixtures = random.standard_normal((FORECAST_DRAWS, len(emulator.residuals)))
        fixed += mixtures @ emulator.residuals / np.sqrt(len(emulator.residuals))
        sampling = random.standard_normal((FORECAST_DRAWS, len(seen))) @ linalg.cholesky(observed.noise)
        rotation = likelihood.rotation
        self._wanted, self._ahead = wanted, (fixed[:, wanted], walk[:, wanted])
        self._seen = ((fixed[:, seen] + sampling) @ rotation, walk[:, seen] @ rotation)
        of_fixed, of_walk = (covariance[np.ix_(seen, wanted)] for covariance in target.covariances())
        self._links = (rotation.T @ (of_fixed + emulator.covariance(seen, wanted)), rotation.T @ of_walk)
        self._stretch = None if past else target.future_pace(FORECAST_DRAWS, random)

    def summaries(self, standard: np.ndarray, discrepancy: np.ndarray) -> np.ndarray:
        size, count = discrepancy[:, None], len(discrepancy)
        surprise = self._likelihood.residuals(standard) - self._seen[0][:count] - size * self._seen[1][:count]
        surprise /= self._likelihood.variances(discrepancy)
        society = self._emulator.predict(standard)[:, self._wanted]
        draws = society + self._ahead[0][:count] + size * self._ahead[1][:count] + self._correction(surprise, size)
        if self._stretch is None:
            return draws
        misses = self._likelihood.residuals(standard) / self._likelihood.variances(discrepancy)
        expected = society + self._correction(misses, size)
        return expected + self._stretch[:count] * (draws - expected)

    def _correction(self, surprise: np.ndarray, size: np.ndarray) -> np.ndarray:
        return surprise @ self._links[0] + size**2 * (surprise @ self._links[1])

    def draw(self, standard: np.ndarray, discrepancy: np.ndarray) -> xr.DataArray:
        """The held-out data as they would be found."""
        target, draws = self._target, np.empty((len(standard), *self._target.held_out.shape))
        if draws.size:
            random = np.random.default_rng([target.study.simulator.seed, 2])
            draws = target.reported(self.summaries(standard, discrepancy), random)
        return target.as_array(draws, target.held_out)

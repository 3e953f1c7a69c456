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

    @property
    def held_out(self) -> xr.DataArray:
        return self.history[self.variable].isel(time=slice(self.waves, None))

    @property
    def unit(self) -> Any:
        """What scores are measured in."""
        return 1.0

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
    def reported(self, summaries: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The held-out data as they would be found, for each row of true held-out summaries."""

    @abstractmethod
    def baseline(self, method: Baseline, random: np.random.Generator) -> np.ndarray: ...

    @abstractmethod
    def emulator_error(self, emulator: Emulator, standard: np.ndarray) -> float:
        """As a multiple of the data's own noise. `standard` holds the bank's points."""

    @abstractmethod
    def outside_share(self, runs: xr.Dataset) -> float:
        """The share of training figures that are further than 3 standard errors beyond every run's."""


class Forecaster:
    """Draws the held-out data given the training data, by correcting draws from the joint prior."""

    def __init__(self, target: Target, emulator: Emulator, likelihood: Likelihood) -> None:
        self._target, self._emulator, self._likelihood = target, emulator, likelihood
        observed, random = target.observed, np.random.default_rng([target.study.simulator.seed, 1])
        fixed, walk = target.draw_errors(FORECAST_DRAWS, random)
        past, future = observed.indices, np.arange(target.training_size, walk.shape[1])
        mixtures = random.standard_normal((FORECAST_DRAWS, len(emulator.residuals)))
        fixed += mixtures @ emulator.residuals / np.sqrt(len(emulator.residuals))
        sampling = random.standard_normal((FORECAST_DRAWS, len(past))) @ linalg.cholesky(observed.noise)
        rotation = likelihood.rotation
        self._future, self._ahead = future, (fixed[:, future], walk[:, future])
        self._past = ((fixed[:, past] + sampling) @ rotation, walk[:, past] @ rotation)
        of_fixed, of_walk = (covariance[np.ix_(past, future)] for covariance in target.covariances())
        self._links = (rotation.T @ (of_fixed + emulator.covariance(past, future)), rotation.T @ of_walk)

    def draw(self, standard: np.ndarray, discrepancy: np.ndarray) -> xr.DataArray:
        target, held_out, size = self._target, self._target.held_out, discrepancy[:, None]
        surprise = self._likelihood.residuals(standard) - self._past[0] - size * self._past[1]
        surprise /= self._likelihood.variances(discrepancy)
        summaries = self._emulator.predict(standard)[:, self._future] + self._ahead[0] + size * self._ahead[1]
        summaries += surprise @ self._links[0] + size**2 * (surprise @ self._links[1])
        draws = np.empty((len(standard), *held_out.shape))
        if held_out.size:
            draws = target.reported(summaries, np.random.default_rng([target.study.simulator.seed, 2]))
        coords = {"draw": np.arange(len(draws)), **held_out.coords}
        return xr.DataArray(draws, coords, ("draw", *held_out.dims), name=target.variable)

"""What the calibrator needs of any evidence, and what evidence over time adds so that it can be forecast."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from scipy import linalg

from workbench.calibration.discrepancy.protocol import Discrepancy, Gaussian
from workbench.calibration.emulator.bank import Runs
from workbench.calibration.emulator.regression import Emulator, Likelihood
from workbench.engine.study import Study

FORECAST_DRAWS = 1000

Baseline = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
"""From past times, values and their variances, draws of the values at future times."""


class Evidence(ABC):
    """Something real, and how a run is read to give its twin. Both become summaries, the training ones first."""

    @abstractmethod
    def key(self) -> Any:
        """All that `read` rests on, besides the study."""

    @abstractmethod
    def read(self, study: Study, replicate: int, runs: Runs) -> dict[str, np.ndarray]:
        """What a bank keeps of one point, by the names of its variables."""

    @abstractmethod
    def summaries(self, bank: xr.Dataset) -> np.ndarray:
        """Over (run, summary)."""

    @property
    @abstractmethod
    def training_size(self) -> int: ...

    @property
    @abstractmethod
    def observed(self) -> Gaussian: ...

    @property
    def discrepancy(self) -> Discrepancy | None:
        """How reality may depart from the simulator here. Without one, it differs by the error of measurement alone."""
        return None

    def observed_anew(self, truth: np.ndarray, random: np.random.Generator) -> Gaussian:
        """The training data as they would have been found, had these summaries been the truth."""
        return replace(self.observed, values=random.normal(truth, np.sqrt(np.diag(self.observed.noise))))

    def beside(self, bank: xr.Dataset) -> Self:
        """With whatever it must learn from its bank."""
        return self

    def errors(self, observed: Gaussian) -> tuple[np.ndarray, np.ndarray]:
        """The covariances, among the summaries that were seen, of all that is fixed and of a walk of size 1."""
        if self.discrepancy is None:
            return observed.noise, np.zeros_like(observed.noise)
        block = np.ix_(observed.indices, observed.indices)
        fixed, walk = self.discrepancy.covariances(training=True)
        return observed.noise + fixed[block], walk[block]

    def likelihood(self, emulator: Emulator, observed: Gaussian | None = None) -> Likelihood:
        observed = observed or self.observed
        return Likelihood(emulator, observed.indices, observed.values, *self.errors(observed))

    def imagine(self, summaries: np.ndarray, size: float, random: np.random.Generator) -> Gaussian:
        """The training data, had this run been the simulator's truth, with a discrepancy of this size."""
        truth = summaries[: self.training_size]
        if self.discrepancy is not None:
            fixed, walk = self.discrepancy.draw(1, random, training=True)
            truth = truth + fixed[0] + size * walk[0]
        return self.observed_anew(truth, random)


@dataclass(frozen=True)
class Series(Evidence):
    """Evidence over time. The first `waves` times of `history` are for training, and the rest are forecast."""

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

    def as_array(self, draws: np.ndarray, like: xr.DataArray) -> xr.DataArray:
        coords = {"draw": np.arange(len(draws)), **like.coords}
        return xr.DataArray(draws, coords, ("draw", *like.dims), name=self.variable)

    @property
    @abstractmethod
    def discrepancy(self) -> Discrepancy: ...

    @abstractmethod
    def extended(self, study: Study, times: np.ndarray) -> Self:
        """The training waves, and then empty ones at these times, for a study that runs so far."""

    @abstractmethod
    def exactly(self, summaries: np.ndarray, *, later: bool = False) -> np.ndarray:
        """The training data, or the later data, with no error of measurement, for each row of their true summaries."""

    @abstractmethod
    def reported(self, summaries: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The later data as they would be found, for each row of their true summaries."""

    @abstractmethod
    def baseline(self, method: Baseline, random: np.random.Generator) -> np.ndarray: ...

    @abstractmethod
    def expected_by_priors(self, bank: xr.Dataset) -> np.ndarray:
        """What the priors expect of the data, over (run, time, ...)."""

    @abstractmethod
    def emulator_error(self, emulator: Emulator, standard: np.ndarray) -> float:
        """As a multiple of the data's own noise. `standard` holds the bank's points."""

    @abstractmethod
    def outside_share(self, bank: xr.Dataset) -> float:
        """The share of training figures that are further than 3 standard errors beyond every run's."""


class Forecaster:
    """Draws summaries given the training data, by correcting draws from the joint prior.

    They are the held-out ones, or with `past` the training ones as they truly were.
    """

    def __init__(self, series: Series, emulator: Emulator, likelihood: Likelihood, *, past: bool = False) -> None:
        self._series, self._emulator, self._likelihood = series, emulator, likelihood
        observed, random = series.observed, np.random.default_rng([series.study.simulator.seed, 1])
        fixed, walk = series.discrepancy.draw(FORECAST_DRAWS, random, training=False)
        seen = observed.indices
        wanted = np.arange(series.training_size) if past else np.arange(series.training_size, walk.shape[1])
        mixtures = random.standard_normal((FORECAST_DRAWS, len(emulator.residuals)))
        fixed += mixtures @ emulator.residuals / np.sqrt(len(emulator.residuals))
        sampling = random.standard_normal((FORECAST_DRAWS, len(seen))) @ linalg.cholesky(observed.noise)
        rotation = likelihood.rotation
        self._wanted, self._ahead = wanted, (fixed[:, wanted], walk[:, wanted])
        self._seen = ((fixed[:, seen] + sampling) @ rotation, walk[:, seen] @ rotation)
        of_fixed, of_walk = (
            covariance[np.ix_(seen, wanted)] for covariance in series.discrepancy.covariances(training=False)
        )
        self._links = (rotation.T @ (of_fixed + emulator.covariance(seen, wanted)), rotation.T @ of_walk)
        self._stretch = None if past else series.discrepancy.future_pace(FORECAST_DRAWS, random)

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
        series, draws = self._series, np.empty((len(standard), *self._series.held_out.shape))
        if draws.size:
            random = np.random.default_rng([series.study.simulator.seed, 2])
            draws = series.reported(self.summaries(standard, discrepancy), random)
        return series.as_array(draws, series.held_out)

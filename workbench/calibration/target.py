"""A history as something to fit: its bank's summaries, its likelihood and its forecast."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import linalg

from workbench.calibration.emulator import Emulator
from workbench.calibration.likelihood import Likelihood
from workbench.calibration.survey import Layout, Observed, observe
from workbench.engine.study import Study

FORECAST_DRAWS = 1000


@dataclass(frozen=True)
class Series:
    """The waves of one history, of which the first `waves` are for training."""

    study: Study
    history: xr.Dataset
    waves: int
    of_group_sizes: bool = False

    @cached_property
    def layout(self) -> Layout:
        elapsed = np.array([self.study.clock.elapsed(time) for time in self.history["time"].values])
        layout = Layout(elapsed, self.history.sizes["group"], self.history.sizes["answer"])
        # Sizes rest on the whole sample, and a wide offset would hide a fitted `size`.
        return replace(layout, offset=0.1) if self.of_group_sizes else layout

    @cached_property
    def training_layout(self) -> Layout:
        return replace(self.layout, elapsed=self.layout.elapsed[: self.waves])

    @cached_property
    def training_n(self) -> np.ndarray:
        return self.history["n_eff"].values[: self.waves]

    @property
    def training_size(self) -> int:
        return self.waves * len(self.layout.within_wave)

    def simulated_shares(self, runs: xr.Dataset) -> np.ndarray:
        """Runs' shares at the times of the waves, with half an agent added to each answer."""
        if self.of_group_sizes:
            shares, sizes = runs["group_share"].values[:, :, None, :], np.ones(1)
        else:
            shares, sizes = np.nan_to_num(runs["share"].values), runs["group_share"].values[..., None]
        counts = shares * sizes * self.study.scenario.agents + 0.5
        shares = counts / counts.sum(axis=-1, keepdims=True)
        steps = self.layout.elapsed / self.study.simulator.step_length
        before = np.minimum(steps.astype(int), shares.shape[1] - 1)
        after, past = np.minimum(before + 1, shares.shape[1] - 1), (steps - before)[:, None, None]
        return (1 - past) * shares[:, before] + past * shares[:, after]

    def summaries(self, runs: xr.Dataset) -> np.ndarray:
        return self.layout.summarise(self.simulated_shares(runs))

    @cached_property
    def observed(self) -> Observed:
        return observe(self.training_layout, self.history["share"].values[: self.waves], self.training_n)

    def likelihood(self, emulator: Emulator, observed: Observed | None = None) -> Likelihood:
        observed = observed or self.observed
        block, layout = np.ix_(observed.indices, observed.indices), self.training_layout
        noise = observed.noise + layout.fixed(observed.wave_error)[block]
        return Likelihood(emulator, observed.indices, observed.values, noise, layout.walk[block])

    def imagine(self, summaries: np.ndarray, discrepancy: float, random: np.random.Generator) -> Observed:
        """Training waves as the survey would have found them, had this run been the truth."""
        layout, error = self.training_layout, self.observed.wave_error
        fixed, walk = layout.draw_errors(1, error, random)
        truth = layout.shares(summaries[: fixed.size] + fixed[0] + discrepancy * walk[0])
        n = np.ceil(self.training_n).astype(int)
        counts = random.multinomial(n.ravel(), truth).reshape(*n.shape, -1)
        return observe(layout, counts / np.maximum(n, 1)[..., None], n, error)

    @cached_property
    def future_n(self) -> np.ndarray:
        """Each group's effective size in its last training wave."""
        last = self.waves - 1 - (self.training_n[::-1] > 0).argmax(axis=0)
        return np.ceil(self.training_n[last, np.arange(len(last))]).astype(int)


class Forecaster:
    """Draws the held-out waves given the training waves, by correcting draws from the joint prior."""

    def __init__(self, series: Series, emulator: Emulator, likelihood: Likelihood) -> None:
        self._series, self._emulator, self._likelihood = series, emulator, likelihood
        layout, observed = series.layout, series.observed
        random = np.random.default_rng([series.study.simulator.seed, 1])
        past = observed.indices
        self._future = future = np.arange(series.training_size, len(layout.walk))
        fixed, walk = layout.draw_errors(FORECAST_DRAWS, observed.wave_error, random)
        mixtures = random.standard_normal((FORECAST_DRAWS, len(emulator.residuals)))
        fixed += mixtures @ emulator.residuals / np.sqrt(len(emulator.residuals))
        sampling = random.standard_normal((FORECAST_DRAWS, len(past))) @ linalg.cholesky(observed.noise)
        rotation, across = likelihood.rotation, np.ix_(past, future)
        self._past = ((fixed[:, past] + sampling) @ rotation, walk[:, past] @ rotation)
        self._ahead = (fixed[:, future], walk[:, future])
        linked = layout.fixed(observed.wave_error)[across] + emulator.covariance(past, future)
        self._links = (rotation.T @ linked, rotation.T @ layout.walk[across])

    def draw(self, standard: np.ndarray, discrepancy: np.ndarray) -> xr.DataArray:
        series, history, size = self._series, self._series.history, discrepancy[:, None]
        surprise = self._likelihood.residuals(standard) - self._past[0] - size * self._past[1]
        surprise /= self._likelihood.variances(discrepancy)
        summaries = self._emulator.predict(standard)[:, self._future] + self._ahead[0] + size * self._ahead[1]
        summaries += surprise @ self._links[0] + size**2 * (surprise @ self._links[1])
        held_out = history["share"].isel(time=slice(series.waves, None))
        shares = np.empty((len(standard), *held_out.shape))
        if held_out.size:
            truth = series.layout.shares(summaries).reshape(shares.shape)
            random = np.random.default_rng([series.study.simulator.seed, 2])
            shares = random.multinomial(series.future_n, truth) / series.future_n[:, None]
        coords = {"draw": np.arange(len(shares)), **held_out.coords}
        return xr.DataArray(shares, coords, ("draw", *held_out.dims), name="share")

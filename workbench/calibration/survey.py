"""A survey history as a target: the statistical model that links a simulated society to its waves.

Each group's shares in a wave are summarised by polynomial contrasts of their logarithms: a tilt, a
spread, and so on. Reality is the simulator's summary plus a lasting offset, a random walk and an error
peculiar to the wave; the survey then samples from it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import linalg
from scipy.special import expit, logit, softmax

from workbench.calibration.emulator import Emulator, Likelihood
from workbench.calibration.target import FORECAST_DRAWS, Baseline, Gaussian, Target
from workbench.errors import WorkbenchError
from workbench.files.histories import group_counts, smoothed_shares

GROUP_CORRELATION = 0.8
SHAPE_DECAY = 0.5
"""Contrast j wanders 1 / j^SHAPE_DECAY as fast as the tilt."""
WALK_SPAN = 10.0
"""The discrepancy is the SD of the tilt's random walk over this many units of time."""
OFFSET_SD = 0.5
_WAVE_ERRORS = (0.0, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
_WALKS = np.geomspace(0.005, 2.0, 40)


@dataclass(frozen=True)
class Layout:
    """Summaries are ordered by wave, group and contrast."""

    elapsed: np.ndarray
    groups: int
    answers: int
    offset: float = OFFSET_SD

    @cached_property
    def contrasts(self) -> np.ndarray:
        points = np.linspace(-1, 1, self.answers)
        orthogonal, triangle = np.linalg.qr(np.polynomial.legendre.legvander(points, self.answers - 1))
        return (orthogonal * np.where(np.diag(triangle) < 0, -1, 1))[:, 1:]

    def summarise(self, shares: np.ndarray) -> np.ndarray:
        """From (..., wave, group, answer) to (..., summary)."""
        return (np.log(shares) @ self.contrasts).reshape(*shares.shape[:-3], -1)

    def shares(self, summaries: np.ndarray) -> np.ndarray:
        """From (..., summary) to (..., cell, answer), where a cell is one group in one wave."""
        return softmax(summaries.reshape(*summaries.shape[:-1], -1, self.answers - 1) @ self.contrasts.T, axis=-1)

    def indices(self, cells: np.ndarray) -> np.ndarray:
        """The summaries that belong to a mask over (wave, group)."""
        return np.flatnonzero(np.repeat(cells.ravel(), self.answers - 1))

    @cached_property
    def within_wave(self) -> np.ndarray:
        tilt = np.linalg.norm(np.linspace(-1, 1, self.answers))
        between = GROUP_CORRELATION + (1 - GROUP_CORRELATION) * np.eye(self.groups)
        return np.kron(between, np.diag((tilt / np.arange(1, self.answers) ** SHAPE_DECAY) ** 2))

    @cached_property
    def walk(self) -> np.ndarray:
        return np.kron(np.minimum.outer(self.elapsed, self.elapsed) / WALK_SPAN, self.within_wave)

    def fixed(self, wave_error: float) -> np.ndarray:
        """The covariance of the offset and the wave's own error."""
        waves = len(self.elapsed)
        offset = np.kron(np.full((waves, waves), self.offset**2), np.eye(len(self.within_wave)))
        return offset + np.kron(np.eye(waves) * wave_error**2, self.within_wave)

    def draw_errors(self, count: int, wave_error: float, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draws of the offset plus wave error, and of a walk with discrepancy 1."""
        shape = (count, len(self.elapsed), len(self.within_wave))
        root = np.linalg.cholesky(self.within_wave).T
        strides = np.sqrt(np.diff(self.elapsed, prepend=0) / WALK_SPAN)[:, None]
        walk = np.cumsum(strides * random.standard_normal(shape) @ root, axis=1)
        fixed = wave_error * random.standard_normal(shape) @ root + random.normal(0, self.offset, (count, 1, shape[2]))
        return fixed.reshape(count, -1), walk.reshape(count, -1)


def observe(layout: Layout, shares: np.ndarray, n: np.ndarray, wave_error: float | None = None) -> Gaussian:
    """Linearise the multinomial likelihood of the cells with n > 0, around a smooth fit to them.

    Logs of the raw shares would be biased wherever an answer is rare. Unless it is given, the size of the
    wave error is chosen by marginal likelihood.
    """
    cells = n > 0
    indices, observed, sizes = layout.indices(cells), shares[cells], n[cells]
    block = np.ix_(indices, indices)
    pilot = (observed * sizes[:, None] + 0.5) / (sizes[:, None] + layout.answers / 2)
    first = pilot[np.unique(np.nonzero(cells)[1], return_index=True)[1]]
    centre = (np.log(first) @ layout.contrasts)[np.unique(np.nonzero(cells)[1], return_inverse=True)[1]].ravel()
    errors = _WAVE_ERRORS if wave_error is None else (wave_error,)
    fixed, walk = {error: layout.fixed(error)[block] for error in errors}, layout.walk[block]
    error, size = errors[len(errors) // 2], 0.2
    for iteration in range(5):
        values, noise = _linearise(layout, observed, sizes, pilot)
        if iteration == 2:
            fits = {error: _best_walk(values - centre, noise + fixed[error], walk) for error in errors}
            error = max(fits, key=lambda error: fits[error][0])
            size = fits[error][1]
        signal = fixed[error] + size**2 * walk
        pilot = layout.shares(centre + signal @ linalg.solve(signal + noise, values - centre, assume_a="pos"))
    return Gaussian(indices, *_linearise(layout, observed, sizes, pilot), error, size)


def _linearise(layout: Layout, shares: np.ndarray, n: np.ndarray, pilot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    contrasts, pilot = layout.contrasts, np.maximum(pilot, 1e-6)
    values = (np.log(pilot) + shares / pilot - 1) @ contrasts
    blocks = np.einsum("ki,ck,kj->cij", contrasts, 1 / (pilot * n[:, None]), contrasts)
    return values.ravel(), linalg.block_diag(*blocks)


def _best_walk(residual: np.ndarray, fixed: np.ndarray, walk: np.ndarray) -> tuple[float, float]:
    """The highest log-likelihood over sizes of the walk, and that size."""
    spectrum, rotation = linalg.eigh(walk, fixed)
    variances = 1 + _WALKS[:, None] ** 2 * np.maximum(spectrum, 0)
    fit = (
        -((residual @ rotation) ** 2 / variances + np.log(variances)).sum(axis=1) / 2 - np.linalg.slogdet(fixed)[1] / 2
    )
    return float(fit.max()), float(_WALKS[fit.argmax()])


@dataclass(frozen=True)
class Series(Target):
    """The shares of each answer in the waves of one history."""

    variable = "share"
    of_group_sizes: bool = False

    @cached_property
    def layout(self) -> Layout:
        layout = Layout(self.elapsed, self.history.sizes["group"], self.history.sizes["answer"])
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

    def simulated(self, runs: xr.Dataset) -> np.ndarray:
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
        return self.layout.summarise(self.simulated(runs))

    @cached_property
    def observed(self) -> Gaussian:
        return observe(self.training_layout, self.history["share"].values[: self.waves], self.training_n)

    def likelihood(self, emulator: Emulator, observed: Gaussian | None = None) -> Likelihood:
        observed = observed or self.observed
        block, layout = np.ix_(observed.indices, observed.indices), self.training_layout
        noise = observed.noise + layout.fixed(observed.wave_error)[block]
        return Likelihood(emulator, observed.indices, observed.values, noise, layout.walk[block])

    def imagine(self, summaries: np.ndarray, discrepancy: float, random: np.random.Generator) -> Gaussian:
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

    @cached_property
    def group_weights(self) -> xr.DataArray:
        """Each group's share of the population, in the last three training waves that had any of it."""
        n = group_counts(self.history).values[: self.waves]
        sizes = np.array([each[each > 0][-3:].mean() for each in n.T])
        return xr.DataArray(sizes / sizes.sum(), {"group": self.history["group"].values}, "group")

    def covariances(self) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.fixed(self.observed.wave_error), self.layout.walk

    def draw_errors(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.draw_errors(count, self.observed.wave_error, random)

    def shares(self, summaries: np.ndarray) -> np.ndarray:
        """From (draw, summary) to (draw, wave, group, answer)."""
        return self.layout.shares(summaries).reshape(len(summaries), -1, self.layout.groups, self.layout.answers)

    def exactly(self, summaries: np.ndarray) -> np.ndarray:
        return self.shares(summaries)

    def reported(self, summaries: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return random.multinomial(self.future_n, self.shares(summaries)) / self.future_n[:, None]

    def baseline(self, method: Baseline, random: np.random.Generator) -> np.ndarray:
        """Each share alone, on the logit scale, with the sampling noise of the wave that is forecast."""
        shares, n = smoothed_shares(self.history.isel(time=slice(self.waves))), self.training_n
        past, future = np.split(self.elapsed, [self.waves])
        draws = np.empty((FORECAST_DRAWS, *self.held_out.shape))
        for group, answer in np.ndindex(shares.shape[1:]):
            seen = n[:, group] > 0
            share = shares[seen, group, answer]
            noise = 1 / (n[seen, group] * share * (1 - share))
            truth = expit(method(past[seen], logit(share), noise, future, random))
            draws[:, :, group, answer] = random.binomial(self.future_n[group], truth) / self.future_n[group]
        return draws

    def emulator_error(self, emulator: Emulator, standard: np.ndarray) -> float:
        """In each group's tilt."""
        observed, layout = self.observed, self.training_layout
        noise = np.diag(observed.noise) + observed.wave_error**2 * np.diag(layout.within_wave)[0]
        misfit = (emulator.residuals[:, observed.indices] ** 2).mean(axis=0)
        return float(np.sqrt((misfit / noise)[:: layout.answers - 1].mean()))

    def outside_share(self, runs: xr.Dataset) -> float:
        """The share of training group means further than 3 standard errors beyond every run's."""
        points, n = self.study.scenario.topic.points, self.training_n
        shares, means = (
            self.history["share"].values[: self.waves],
            self.expected_by_priors(runs)[:, : self.waves] @ points,
        )
        mean = shares @ points
        error = np.sqrt((shares @ points**2 - mean**2 + 1e-3) / np.where(n > 0, n, np.nan))
        # Runs start from the first wave, which has sampling error too.
        error = np.hypot(error, error[(n > 0).argmax(axis=0), np.arange(n.shape[1])])
        beyond = np.maximum(means.min(axis=0) - mean, mean - means.max(axis=0)) > 3 * error
        return float(beyond[n > 0].mean())


def group_sizes(series: Target) -> Series:
    """The groups' shares of each wave's respondents, as a history of one question: which group are you in?"""
    n, n_eff = (series.history[name].rename(group="answer") for name in ("n", "n_eff"))
    if n.sizes["answer"] < 2:
        raise WorkbenchError("Group sizes can be fitted only with two or more groups. Leave out group_sizes.")
    sizes = xr.Dataset({"share": n / n.sum("answer"), "n": n.sum("answer"), "n_eff": n_eff.sum("answer")})
    sizes = sizes.expand_dims(group=["everyone"], axis=1)
    return Series(series.study, sizes, series.waves, of_group_sizes=True)

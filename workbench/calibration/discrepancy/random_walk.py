"""A discrepancy that is learned from the history's own waves alone.

Each group's shares in a wave are summarised by polynomial contrasts of their logarithms: a tilt, a spread, and so on.
Reality is the simulator's summary plus a lasting offset, a random walk and an error peculiar to the wave.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.special import softmax

from workbench.calibration.discrepancy.protocol import Discrepancy, Gaussian, SurveyDiscrepancy, Waves
from workbench.engine.priors import Prior

GROUP_CORRELATION = 0.8
SHAPE_DECAY = 0.5
"""Contrast j wanders 1 / j^SHAPE_DECAY as fast as the tilt."""
WALK_SPAN = 10.0
"""The discrepancy is the SD of the tilt's random walk over this many units of time."""
OFFSET_SD = 0.5
_WAVE_ERRORS = (0.0, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
_WALKS = np.geomspace(0.005, 2.0, 40)


@dataclass(frozen=True)
class RandomWalk:
    scale: float
    """Of the half-normal prior on the walk's size."""
    offset: float = OFFSET_SD

    def over(self, waves: Waves) -> SurveyDiscrepancy:
        return _Walking(self, waves)


class _Walking(SurveyDiscrepancy):
    def __init__(self, form: RandomWalk, waves: Waves) -> None:
        self.prior, self._n = Prior(family="HalfNormal", parameters={"sigma": form.scale}), waves.n
        self._whole = Layout(waves.elapsed, waves.shares.shape[1], waves.shares.shape[2], form.offset)
        self._training = replace(self._whole, elapsed=waves.elapsed[: len(waves.n)])
        self.observed = observe(self._training, waves.shares, waves.n)

    def covariances(self, *, training: bool) -> tuple[np.ndarray, np.ndarray]:
        layout = self._training if training else self._whole
        return layout.fixed(self.observed.wave_error), layout.walk

    def draw(self, count: int, random: np.random.Generator, *, training: bool) -> tuple[np.ndarray, np.ndarray]:
        return (self._training if training else self._whole).draw_errors(count, self.observed.wave_error, random)

    def summarise(self, shares: np.ndarray) -> np.ndarray:
        return self._whole.summarise(shares)

    def shares(self, summaries: np.ndarray) -> np.ndarray:
        return self._whole.shares(summaries).reshape(len(summaries), -1, self._whole.groups, self._whole.answers)

    def observed_anew(self, truth: np.ndarray, random: np.random.Generator) -> Gaussian:
        n = np.ceil(self._n).astype(int)
        counts = random.multinomial(n.ravel(), self._training.shares(truth)).reshape(*n.shape, -1)
        return observe(self._training, counts / np.maximum(n, 1)[..., None], n, self.observed.wave_error)

    def surveyed_later(self, truth: np.ndarray, n: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return random.multinomial(n, self.shares(truth)) / n[:, None]

    def misfit(self, squared_errors: np.ndarray) -> float:
        """In each group's tilt."""
        observed, layout = self.observed, self._training
        noise = np.diag(observed.noise) + observed.wave_error**2 * np.diag(layout.within_wave)[0]
        return float(np.sqrt((squared_errors / noise)[:: layout.answers - 1].mean()))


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


class PlainWalk(Discrepancy):
    """For figures: a walk with this covariance, and no fixed errors."""

    def __init__(self, covariance: np.ndarray, training_size: int, scale: float) -> None:
        self._whole, self._training = covariance, covariance[:training_size, :training_size]
        self.prior = Prior(family="HalfNormal", parameters={"sigma": scale})

    def covariances(self, *, training: bool) -> tuple[np.ndarray, np.ndarray]:
        walk = self._training if training else self._whole
        return np.zeros_like(walk), walk

    def draw(self, count: int, random: np.random.Generator, *, training: bool) -> tuple[np.ndarray, np.ndarray]:
        covariance = self._training if training else self._whole
        walk = random.multivariate_normal(np.zeros(len(covariance)), covariance, count, "ignore", method="eigh")
        return np.zeros_like(walk), walk

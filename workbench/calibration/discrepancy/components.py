"""How opinion moves for reasons that a society lacks: the discrepancy whose sizes are learned from many histories.

A wave is summarised by its cuts: for each group, the probit of the share who give each answer or a lower one. Cuts move
by a sum of parts, each with a `who` (everyone, the gap between the sides, one group, the shape of the answers) and a
`how` (a random walk, shocks that fade, a slope that fades).
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.special import ndtr, ndtri
from scipy.stats import norm

SHOCK_DECADES = 0.4
SLOPE_DECADES = 2.0
WHO = ("everyone", "gap", "group", "shape", "group shape")
LASTING = tuple(itertools.product(WHO, ("walk", "shock", "slope")))
OF_A_WAVE = (("everyone", "wave"), ("shape", "wave"))
"""What is peculiar to one wave, such as the questions that came before. It counts as the survey's noise."""
CLUSTERING = "clustering"
"""What a clustered sample adds to the sampling error of a simple one, as a multiple of it."""
_PRIOR_RESPONDENTS = 30
_LEVEL_SD = 0.2
_START_ERRORS = 2.0

Part = tuple[str, str]
Sizes = Mapping[str, float]
"""The standard deviation of each part, by names such as "gap slope", and `CLUSTERING`."""


def name_of(part: Part) -> str:
    return " ".join(part)


def cuts_of(shares: np.ndarray) -> np.ndarray:
    return ndtri(np.cumsum(shares, axis=-1)[..., :-1].clip(1e-9, 1 - 1e-9))


def shares_of(cuts: np.ndarray) -> np.ndarray:
    """The cuts on either side of a rare answer can cross, and are then put in order."""
    return np.diff(ndtr(np.sort(cuts, axis=-1)), prepend=0, append=1)


@dataclass(frozen=True)
class Measured:
    """A survey's cuts over (wave, group, cut), with the covariance of each cell's sampling error."""

    cuts: np.ndarray
    sampling: np.ndarray
    seen: np.ndarray

    @classmethod
    def of(cls, shares: np.ndarray, n: np.ndarray) -> "Measured":
        """Linearised around shares shrunk to the group's usual ones, since the probit of a rare answer is biased."""
        seen, counts = n > 0, np.nan_to_num(shares) * n[..., None]
        usual = counts.sum(axis=0) + 0.5
        pilot = counts + _PRIOR_RESPONDENTS * usual / usual.sum(axis=-1, keepdims=True)
        centre = cuts_of(pilot / pilot.sum(axis=-1, keepdims=True))
        below, density = ndtr(centre), norm.pdf(centre)
        cuts = centre + (np.cumsum(np.nan_to_num(shares), axis=-1)[..., :-1] - below) / density
        rows, columns = below[..., :, None], below[..., None, :]
        sampling = (np.minimum(rows, columns) - rows * columns) / (density[..., :, None] * density[..., None, :])
        return cls(np.where(seen[..., None], cuts, centre), sampling / np.maximum(n, 1)[..., None, None], seen)

    @property
    def indices(self) -> np.ndarray:
        return np.flatnonzero(np.repeat(self.seen.ravel(), self.cuts.shape[-1]))

    @property
    def noise(self) -> np.ndarray:
        """The covariance of the sampling error in the cuts that were seen."""
        return linalg.block_diag(*self.sampling[self.seen])


@dataclass(frozen=True)
class Components:
    """Covariances over summaries, which are ordered by wave, group and cut."""

    decades: np.ndarray
    sides: np.ndarray
    training: Measured

    @cached_property
    def who(self) -> dict[str, np.ndarray]:
        """Over (group, cut), twice."""
        typical, groups = self.training.cuts.mean(axis=(0, 1)), len(self.sides)
        together, centring = np.ones((len(typical),) * 2), np.eye(len(typical)) - 1 / len(typical)
        # Cuts that lie close move alike, so that a rare answer between them stays rare.
        shape = centring @ np.exp(-(np.subtract.outer(typical, typical) ** 2) / 2 - _roughness(typical)) @ centring
        return {
            "everyone": np.kron(np.ones((groups, groups)), together),
            "gap": np.kron(np.outer(self.sides, self.sides), together),
            "group": np.kron(np.eye(groups), together),
            "shape": np.kron(np.ones((groups, groups)), shape),
            "group shape": np.kron(np.eye(groups), shape),
        }

    @cached_property
    def how(self) -> dict[str, np.ndarray]:
        """Over waves, twice. A walk of size 1 has that SD after a decade, and a slope of size 1 is that a decade."""
        times = self.decades
        earlier, apart = np.minimum.outer(times, times), np.abs(np.subtract.outer(times, times))
        faded = np.exp(-times / SLOPE_DECADES)
        # The integral of a stationary Ornstein-Uhlenbeck process.
        slope = 2 * earlier / SLOPE_DECADES - 1 + np.add.outer(faded, faded) - np.exp(-apart / SLOPE_DECADES)
        return {
            "walk": earlier,
            "shock": np.exp(-apart / SHOCK_DECADES),
            "slope": SLOPE_DECADES**2 * slope,
            "wave": np.eye(len(times)),
        }

    @cached_property
    def start(self) -> np.ndarray:
        """Over (group, cut), twice: how far reality lies from a society that began at one noisy wave."""
        seen = self.training.seen
        first = self.training.sampling[seen.argmax(axis=0), np.arange(seen.shape[1])]
        return _LEVEL_SD**2 * self.who["group"] + _START_ERRORS**2 * linalg.block_diag(*first)

    def offset(self) -> np.ndarray:
        return np.kron(np.ones((len(self.decades),) * 2), self.start)

    def covariance(self, sizes: Sizes, parts: tuple[Part, ...]) -> np.ndarray:
        return np.sum([np.kron(how, who) for how, who in self._terms(sizes, parts)], axis=0)

    def draw(self, sizes: Sizes, parts: tuple[Part, ...], count: int, random: np.random.Generator) -> np.ndarray:
        shape = (count, len(self.decades), len(self.start))
        draws = [_root(how) @ random.standard_normal(shape) @ _root(who) for how, who in self._terms(sizes, parts)]
        return np.sum(draws, axis=0).reshape(count, -1)

    def draw_offset(self, count: int, random: np.random.Generator) -> np.ndarray:
        return np.tile(random.standard_normal((count, len(self.start))) @ _root(self.start), len(self.decades))

    def _terms(self, sizes: Sizes, parts: tuple[Part, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
        among: dict[str, np.ndarray] = {}
        for who, how in parts:
            among[how] = among.get(how, 0) + sizes[name_of((who, how))] ** 2 * self.who[who]
        return [(self.how[how], covariance) for how, covariance in among.items()]


def _roughness(cuts: np.ndarray) -> np.ndarray:
    return np.abs(np.subtract.outer(cuts, cuts)) / 2


def _root(covariance: np.ndarray) -> np.ndarray:
    """The symmetric square root, which a singular covariance has too."""
    spectrum, axes = linalg.eigh(covariance)
    return axes * np.sqrt(np.maximum(spectrum, 0)) @ axes.T

"""A discrepancy whose form and sizes were learned from other histories."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator
from scipy import linalg, optimize

from workbench.calibration.discrepancy.components import (
    CLUSTERING,
    LASTING,
    OF_A_WAVE,
    Components,
    Measured,
    cuts_of,
    name_of,
    shares_of,
)
from workbench.calibration.discrepancy.constants import DISCREPANCY, Constants
from workbench.calibration.discrepancy.protocol import Gaussian, SurveyDiscrepancy, Waves
from workbench.engine.clock import DAYS
from workbench.engine.priors import Prior, as_prior
from workbench.section import Section

_STRETCHED = ("everyone", "gap", "group", "shape", "shock", "wave")
_DOUBT_ABOUT_SIZES, _DOUBT_ABOUT_SPEED = 1.0, 1.0
_DOUBT_ABOUT_OWN_PACE = 0.5
# Frequent polls follow events, whose pace does not last. Chosen on the early waves of four such histories.
_CHANGE_OF_PACE = (0.25, 0.7)
_MOST_FOR_PACE = 400  # Summaries. Longer histories show their pace in their latest waves.


class Pace(Section):
    """The discrepancy of one history."""

    decades_in_a_unit: float
    """How much of the catalogue's time passes in a unit of this history's."""
    sizes: dict[str, float]
    prior: Annotated[Prior, BeforeValidator(as_prior)]
    """Of the multiple of those sizes, which is fitted with the settings."""
    until: int | None
    """The last year that the constants behind it saw."""
    own: bool
    """Whether the history's own waves have changed those constants."""
    change: tuple[float, float] | None = None
    """The mean and SD of the logarithm of the future's pace over the past's. By default they are the same."""

    def over(self, waves: Waves) -> SurveyDiscrepancy:
        return _SumOfComponents(self, waves)


class _SumOfComponents(SurveyDiscrepancy):
    is_part_of_the_prior = True

    def __init__(self, pace: Pace, waves: Waves) -> None:
        self.prior, self._pace, self._n = pace.prior, pace, waves.n
        self._whole = Components(
            waves.elapsed * pace.decades_in_a_unit, waves.sides, Measured.of(waves.shares, waves.n)
        )
        self._training = replace(self._whole, decades=self._whole.decades[: len(waves.n)])
        self.observed = _as_gaussian(self._whole.training, self._training, pace.sizes)

    def covariances(self, *, training: bool) -> tuple[np.ndarray, np.ndarray]:
        components = self._training if training else self._whole
        return components.offset(), components.covariance(self._pace.sizes, LASTING)

    def draw(self, count: int, random: np.random.Generator, *, training: bool) -> tuple[np.ndarray, np.ndarray]:
        components = self._training if training else self._whole
        return components.draw_offset(count, random), components.draw(self._pace.sizes, LASTING, count, random)

    def future_pace(self, count: int, random: np.random.Generator) -> np.ndarray | None:
        return random.lognormal(*self._pace.change, (count, 1)) if self._pace.change else None

    def summarise(self, shares: np.ndarray) -> np.ndarray:
        return cuts_of(shares).reshape(len(shares), -1)

    def shares(self, summaries: np.ndarray) -> np.ndarray:
        return shares_of(summaries.reshape(len(summaries), -1, *self._whole.training.cuts.shape[1:]))

    def observed_anew(self, truth: np.ndarray, random: np.random.Generator) -> Gaussian:
        found = self._surveyed(truth[None], self._training, self._n, random)[0]
        return _as_gaussian(Measured.of(found, self._n), self._training, self._pace.sizes)

    def surveyed_later(self, truth: np.ndarray, n: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return self._surveyed(truth, replace(self._whole, decades=self._whole.decades[len(self._n) :]), n, random)

    def misfit(self, squared_errors: np.ndarray) -> float:
        return float(np.sqrt((squared_errors / np.diag(self.observed.noise)).mean()))

    def _surveyed(
        self, truth: np.ndarray, components: Components, n: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        shares = self.shares(truth + components.draw(self._pace.sizes, OF_A_WAVE, len(truth), random))
        asked = np.ceil(np.maximum(n, 1) / (1 + self._pace.sizes[CLUSTERING] ** 2)).astype(int)
        return random.multinomial(asked, shares) / asked[..., None]


def _as_gaussian(measured: Measured, components: Components, sizes: dict[str, float]) -> Gaussian:
    indices = measured.indices
    of_waves = components.covariance(sizes, OF_A_WAVE)[np.ix_(indices, indices)]
    return Gaussian(indices, measured.cuts.ravel()[indices], (1 + sizes[CLUSTERING] ** 2) * measured.noise + of_waves)


def pace_of(waves: Waves, constants: Constants, time_unit: str, *, is_in_the_catalogue: bool) -> Pace:
    """A question of the catalogue takes the constants as they are. Any other history may have a pace of its own."""
    pace = Pace(
        decades_in_a_unit=DAYS[time_unit] / DAYS["year"] / 10,
        sizes=constants.sizes,
        prior=constants.priors[DISCREPANCY],
        until=constants.until,
        own=False,
    )
    return pace if is_in_the_catalogue else _own(waves, pace)


def _own(waves: Waves, pace: Pace) -> Pace:
    """The likeliest speed of time and sizes of the parts, given the training waves and a wide prior on each."""
    count, groups, answers = waves.shares.shape
    kept = slice(max(count - max(_MOST_FOR_PACE // (groups * (answers - 1)), 4), 0), count)
    measured, elapsed = Measured.of(waves.shares[kept], waves.n[kept]), waves.elapsed[kept] - waves.elapsed[kept][0]
    block = np.ix_(measured.indices, measured.indices)
    first = measured.cuts[measured.seen.argmax(axis=0), np.arange(measured.seen.shape[1])]
    moves = (measured.cuts - first).ravel()[measured.indices]
    # People poll often what changes fast. So a typical gap between waves is expected to hold a year's change.
    gap = np.median(np.diff(elapsed))
    is_frequent = gap * pace.decades_in_a_unit < 0.09
    expected_speed = 0.1 / gap if is_frequent else pace.decades_in_a_unit
    doubts = np.array([_DOUBT_ABOUT_SPEED, *[_DOUBT_ABOUT_SIZES] * len(_STRETCHED)])

    def stretched(logs: np.ndarray) -> tuple[float, dict[str, float]]:
        factors = dict(zip(_STRETCHED, np.exp(logs[1:]).tolist(), strict=True))
        # The catalogue's slopes are those of slow social change, which does not speed up with the polling.
        factors |= {"walk": 1.0, "slope": 0.0 if is_frequent else 1.0}
        factors["group shape"] = factors["shape"]
        sizes = {
            name_of((who, how)): pace.sizes[name_of((who, how))] * factors[how] * (1 if how == "wave" else factors[who])
            for who, how in (*LASTING, *OF_A_WAVE)
        }
        return float(expected_speed * np.exp(logs[0])), pace.sizes | sizes

    def surprise(logs: np.ndarray) -> float:
        speed, sizes = stretched(logs)
        components = Components(elapsed * speed, waves.sides, measured)
        total = (components.offset() + components.covariance(sizes, LASTING))[block]
        root = linalg.cholesky(total + _as_gaussian(measured, components, sizes).noise, lower=True)
        errors = linalg.solve_triangular(root, moves, lower=True)
        return float((errors @ errors + ((logs / doubts) ** 2).sum()) / 2 + np.log(np.diag(root)).sum())

    best = optimize.minimize(surprise, 0 * doubts, method="L-BFGS-B", bounds=[(-4, 4)] * len(doubts), tol=1e-5)
    speed, sizes = stretched(best.x.round(2))
    prior = Prior(family="LogNormal", parameters={"mu": 0, "sigma": _DOUBT_ABOUT_OWN_PACE})
    change = _CHANGE_OF_PACE if is_frequent else None
    return Pace(decades_in_a_unit=speed, sizes=sizes, prior=prior, until=pace.until, own=True, change=change)

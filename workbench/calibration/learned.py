"""A survey history as a target, with a discrepancy whose form and sizes were learned from other histories."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import BeforeValidator
from scipy import linalg, optimize

from workbench.calibration import tables
from workbench.calibration.constants import DISCREPANCY, Constants
from workbench.calibration.emulator import Emulator, Likelihood
from workbench.calibration.survey import Series
from workbench.calibration.target import Gaussian
from workbench.calibration.wander import CLUSTERING, LASTING, OF_A_WAVE, Measured, Wander, cuts_of, name_of, shares_of
from workbench.engine.clock import DAYS
from workbench.engine.priors import Prior, as_prior
from workbench.engine.section import Section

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


@dataclass(frozen=True)
class LearnedSeries(Series):
    pace: Pace = field(kw_only=True)

    @cached_property
    def measured(self) -> Measured:
        return Measured.of(self.history["share"].values[: self.waves], self.training_n)

    @cached_property
    def wander(self) -> Wander:
        sides = tables.sides(self.history.isel(time=slice(self.waves)))
        return Wander(self.elapsed * self.pace.decades_in_a_unit, sides, self.measured)

    @cached_property
    def training_wander(self) -> Wander:
        return replace(self.wander, decades=self.wander.decades[: self.waves])

    @property
    def discrepancy_prior(self) -> Prior:
        return self.pace.prior

    def summaries(self, runs: xr.Dataset) -> np.ndarray:
        return cuts_of(self.simulated(runs)).reshape(runs.sizes["run"], -1)

    def shares(self, summaries: np.ndarray) -> np.ndarray:
        return shares_of(summaries.reshape(len(summaries), -1, *self.measured.cuts.shape[1:]))

    @cached_property
    def observed(self) -> Gaussian:
        return _as_gaussian(self.measured, self.training_wander, self.pace.sizes)

    def likelihood(self, emulator: Emulator, observed: Gaussian | None = None) -> Likelihood:
        observed, wander = observed or self.observed, self.training_wander
        block = np.ix_(observed.indices, observed.indices)
        noise, lasting = observed.noise + wander.offset()[block], wander.covariance(self.pace.sizes, LASTING)[block]
        return Likelihood(emulator, observed.indices, observed.values, noise, lasting)

    def imagine(self, summaries: np.ndarray, discrepancy: float, random: np.random.Generator) -> Gaussian:
        wander, sizes = self.training_wander, self.pace.sizes
        errors = wander.draw_offset(1, random) + discrepancy * wander.draw(sizes, LASTING, 1, random)
        found = self._surveyed(summaries[: self.training_size] + errors, wander, self.training_n, random)[0]
        return _as_gaussian(Measured.of(found, self.training_n), wander, sizes)

    def covariances(self) -> tuple[np.ndarray, np.ndarray]:
        return self.wander.offset(), self.wander.covariance(self.pace.sizes, LASTING)

    def draw_errors(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.wander.draw_offset(count, random), self.wander.draw(self.pace.sizes, LASTING, count, random)

    def future_pace(self, count: int, random: np.random.Generator) -> np.ndarray | None:
        return random.lognormal(*self.pace.change, (count, 1)) if self.pace.change else None

    def reported(self, summaries: np.ndarray, random: np.random.Generator) -> np.ndarray:
        later = replace(self.wander, decades=self.wander.decades[self.waves :])
        return self._surveyed(summaries, later, self.future_n, random)

    def emulator_error(self, emulator: Emulator, standard: np.ndarray) -> float:
        misfit = (emulator.residuals[:, self.observed.indices] ** 2).mean(axis=0)
        return float(np.sqrt((misfit / np.diag(self.observed.noise)).mean()))

    def expected_by_priors(self, runs: xr.Dataset) -> np.ndarray:
        """This society is not meant to reach every wave alone, so each run wanders as the borrowed priors expect."""
        random, count = np.random.default_rng([self.study.simulator.seed, 7]), runs.sizes["run"]
        offset, wander = self.draw_errors(count, random)
        discrepancy = self.pace.prior.scipy().rvs((count, 1), random_state=random)
        return self.shares(self.summaries(runs) + offset + discrepancy * wander)

    def _surveyed(self, truth: np.ndarray, wander: Wander, n: np.ndarray, random: np.random.Generator) -> np.ndarray:
        shares = self.shares(truth + wander.draw(self.pace.sizes, OF_A_WAVE, len(truth), random))
        asked = np.ceil(np.maximum(n, 1) / (1 + self.pace.sizes[CLUSTERING] ** 2)).astype(int)
        return random.multinomial(asked, shares) / asked[..., None]


def _as_gaussian(measured: Measured, wander: Wander, sizes: dict[str, float]) -> Gaussian:
    indices = measured.indices
    of_waves = wander.covariance(sizes, OF_A_WAVE)[np.ix_(indices, indices)]
    return Gaussian(indices, measured.cuts.ravel()[indices], (1 + sizes[CLUSTERING] ** 2) * measured.noise + of_waves)


def with_constants(series: Series, constants: Constants) -> LearnedSeries:
    """A question of the catalogue takes them as they are. Any other history may have a pace of its own."""
    pace = Pace(
        decades_in_a_unit=DAYS[series.study.simulator.time_unit] / DAYS["year"] / 10,
        sizes=constants.sizes,
        prior=constants.priors[DISCREPANCY],
        until=constants.until,
        own=False,
    )
    learned = LearnedSeries(series.study, series.history, series.waves, pace=pace)
    return learned if "domain" in series.history.attrs else replace(learned, pace=_own(learned))


def _own(series: LearnedSeries) -> Pace:
    """The likeliest speed of time and sizes of the parts, given the training waves and a wide prior on each."""
    kept = slice(max(series.waves - max(_MOST_FOR_PACE // len(series.wander.start), 4), 0), series.waves)
    measured = Measured.of(series.history["share"].values[kept], series.training_n[kept])
    elapsed, pace = series.elapsed[kept] - series.elapsed[kept][0], series.pace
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
        wander = Wander(elapsed * speed, series.wander.sides, measured)
        total = (wander.offset() + wander.covariance(sizes, LASTING))[block]
        root = linalg.cholesky(total + _as_gaussian(measured, wander, sizes).noise, lower=True)
        errors = linalg.solve_triangular(root, moves, lower=True)
        return float((errors @ errors + ((logs / doubts) ** 2).sum()) / 2 + np.log(np.diag(root)).sum())

    best = optimize.minimize(surprise, 0 * doubts, method="L-BFGS-B", bounds=[(-4, 4)] * len(doubts), tol=1e-5)
    speed, sizes = stretched(best.x.round(2))
    prior = Prior(family="LogNormal", parameters={"mu": 0, "sigma": _DOUBT_ABOUT_OWN_PACE})
    change = _CHANGE_OF_PACE if is_frequent else None
    return Pace(decades_in_a_unit=speed, sizes=sizes, prior=prior, until=pace.until, own=True, change=change)

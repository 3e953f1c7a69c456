"""A survey history as evidence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from workbench.calibration.discrepancy.learned import Pace
from workbench.calibration.discrepancy.protocol import DiscrepancyForm, Gaussian, SurveyDiscrepancy, Waves
from workbench.calibration.discrepancy.random_walk import RandomWalk
from workbench.calibration.emulator.bank import Runs
from workbench.calibration.emulator.regression import Emulator
from workbench.calibration.evidence import tables
from workbench.calibration.evidence.protocol import FORECAST_DRAWS, Baseline, Series
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.files.histories import group_counts, smoothed_shares


@dataclass(frozen=True)
class Survey(Series):
    """The shares of each answer in the waves of one history."""

    variable = "share"
    form: DiscrepancyForm
    of_group_sizes: bool = False

    @cached_property
    def discrepancy(self) -> SurveyDiscrepancy:
        return self.form.over(self.as_waves)

    @property
    def as_waves(self) -> Waves:
        training = self.history.isel(time=slice(self.waves))
        return Waves(self.elapsed, training["share"].values, self.training_n, tables.sides(training))

    @property
    def pace(self) -> Pace | None:
        """Its discrepancy's, if that was learned from other histories."""
        return self.form if isinstance(self.form, Pace) else None

    @cached_property
    def training_n(self) -> np.ndarray:
        return self.history["n_eff"].values[: self.waves]

    @property
    def training_size(self) -> int:
        return self.waves * self.history.sizes["group"] * (self.history.sizes["answer"] - 1)

    @property
    def observed(self) -> Gaussian:
        return self.discrepancy.observed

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

    def key(self) -> Any:
        return "shares"

    def read(self, study: Study, replicate: int, runs: Runs) -> dict[str, np.ndarray]:
        if self.of_group_sizes:
            return {}  # Its survey reads them.
        record = "opinions" if "transitions" in self.history else "shares"  # So that a panel can read the same run.
        run = runs.of(study.replace({"simulator.record": record}), replicate).dataset
        return {"share": run["expected_share"].values, "group_share": run["group_share"].values}

    def simulated(self, runs: xr.Dataset) -> np.ndarray:
        """Runs' shares at the times of the waves, with half an agent added to each answer."""
        if self.of_group_sizes:
            shares, sizes = runs["group_share"].values[:, :, None, :], np.ones(1)
        else:
            shares, sizes = np.nan_to_num(runs["share"].values), runs["group_share"].values[..., None]
        counts = shares * sizes * self.study.scenario.agents + 0.5
        shares = counts / counts.sum(axis=-1, keepdims=True)
        steps = self.elapsed / self.study.simulator.step_length
        before = np.minimum(steps.astype(int), shares.shape[1] - 1)
        after, past = np.minimum(before + 1, shares.shape[1] - 1), (steps - before)[:, None, None]
        return (1 - past) * shares[:, before] + past * shares[:, after]

    def summaries(self, bank: xr.Dataset) -> np.ndarray:
        return self.discrepancy.summarise(self.simulated(bank))

    def observed_anew(self, truth: np.ndarray, random: np.random.Generator) -> Gaussian:
        return self.discrepancy.observed_anew(truth, random)

    def extended(self, study: Study, times: np.ndarray) -> Self:
        history = self.history.isel(time=slice(self.waves)).drop_vars(["transitions", "attrition"], errors="ignore")
        return replace(self, study=study, history=history.reindex(time=np.append(history["time"].values, times)))

    def exactly(self, summaries: np.ndarray, *, later: bool = False) -> np.ndarray:
        return self.discrepancy.shares(summaries)

    def reported(self, summaries: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return self.discrepancy.surveyed_later(summaries, self.future_n, random)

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

    def expected_by_priors(self, bank: xr.Dataset) -> np.ndarray:
        if not self.discrepancy.is_part_of_the_prior:
            return self.simulated(bank)
        random, count = np.random.default_rng([self.study.simulator.seed, 7]), bank.sizes["run"]
        fixed, walk = self.discrepancy.draw(count, random, training=False)
        size = self.discrepancy.prior.scipy().rvs((count, 1), random_state=random)
        return self.discrepancy.shares(self.summaries(bank) + fixed + size * walk)

    def emulator_error(self, emulator: Emulator, standard: np.ndarray) -> float:
        return self.discrepancy.misfit((emulator.residuals[:, self.observed.indices] ** 2).mean(axis=0))

    def outside_share(self, bank: xr.Dataset) -> float:
        """The share of training group means further than 3 standard errors beyond every run's."""
        points, n = self.study.scenario.topic.points, self.training_n
        shares, means = (
            self.history["share"].values[: self.waves],
            self.expected_by_priors(bank)[:, : self.waves] @ points,
        )
        mean = shares @ points
        error = np.sqrt((shares @ points**2 - mean**2 + 1e-3) / np.where(n > 0, n, np.nan))
        # Runs start from the first wave, which has sampling error too.
        error = np.hypot(error, error[(n > 0).argmax(axis=0), np.arange(n.shape[1])])
        beyond = np.maximum(means.min(axis=0) - mean, mean - means.max(axis=0)) > 3 * error
        return float(beyond[n > 0].mean())


def group_sizes(series: Series) -> Survey:
    """The groups' shares of each wave's respondents, as a history of one question: which group are you in?"""
    n, n_eff = (series.history[name].rename(group="answer") for name in ("n", "n_eff"))
    if n.sizes["answer"] < 2:
        raise WorkbenchError("Group sizes can be fitted only with two or more groups. Leave out group_sizes.")
    sizes = xr.Dataset({"share": n / n.sum("answer"), "n": n.sum("answer"), "n_eff": n_eff.sum("answer")})
    sizes = sizes.expand_dims(group=["everyone"], axis=1)
    # Sizes rest on the whole sample, and a wide offset would hide a fitted `size`.
    form = RandomWalk(series.study.evaluation.discrepancy, offset=0.1)
    return Survey(series.study, sizes, series.waves, form, of_group_sizes=True)

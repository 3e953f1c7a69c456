"""The difference that an intervention made, between paired runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from workbench.engine.intervention import Intervention
from workbench.engine.run import require, study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, counted
from workbench.experiments.intervals import interval
from workbench.experiments.simulate import Plan, checked, pairs_for, simulate, with_plan
from workbench.experiments.spillover import change_by_distance, share_who_read
from workbench.files.markup import card
from workbench.metrics.named import headline, meanings, measure, measure_within
from workbench.metrics.personal import side_by_side
from workbench.worlds.base import described


def _needed(size: float, variance: float, power: float, *, arms: int) -> float:
    """The fewest replicates at which a t test has this power, where one replicate's difference has this variance."""
    if not np.isfinite(variance):
        return np.nan
    n = max(2, int(variance * ((stats.norm.ppf(0.975) + stats.norm.ppf(power)) / size) ** 2))
    while variance and n < 10_000:
        freedom = arms * (n - 1)
        if not stats.nct.sf(stats.t.ppf(0.975, freedom), freedom, abs(size) * (n / variance) ** 0.5) < power:
            break
        n += 1
    return n


@dataclass(frozen=True, repr=False, eq=False)
class Effect:
    """The change caused by an intervention: runs with and without it, on the same random draws.

    `wb.counterfactual` makes one.

    Attributes
    ----------
    control, treated
        The runs.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> effect = wb.counterfactual(study, wb.interventions.Payment(0.2, at=5), replicates=4)
    >>> effect.by_group("writes").index.tolist()
    ['contributor', 'reader']
    """

    control: xr.Dataset
    treated: xr.Dataset

    def __post_init__(self) -> None:
        control, treated = side_by_side(self.control, self.treated)
        vars(self).update(control=control, treated=treated)

    @property
    def description(self) -> str:
        """The interventions that only the treated arm had."""
        return in_words(self, str)

    @property
    def reach(self) -> pd.Series:
        """The mean shares of people who were `targeted`, and who `read` a post that the intervention planted.

        A message is read only by those who stop to think while it is on show. `read` is NaN if no post was planted,
        or if the run kept no log.
        """
        require(self.treated, "The reach", "targeted")
        _, added, _ = arms_of(self)
        with_words = [plan for plan in added if plan.worded]
        targeted = _targets(self.treated, with_words or added).where(~self.treated["bot"]).mean().item()
        return pd.Series({"targeted": targeted, "read": share_who_read(self.control, self.treated)})

    def differences(self, metrics: Sequence[str] | None = None) -> xr.DataArray:
        """The change caused by the intervention (treated minus control), over (metric, replicate, step).

        Parameters
        ----------
        metrics
            The measures' names. By default, the world's outcomes.

        Returns
        -------
        xarray.DataArray
            A difference for each pair.
        """
        names = headline(self.control, metrics)
        return (measure(self.treated, names) - measure(self.control, names)).to_dataarray("metric")

    def over_time(self, metrics: Sequence[str] | None = None, *, level: float = 0.95) -> xr.Dataset:
        """`mean`, `low` and `high` of the effect, over (metric, step).

        Parameters
        ----------
        metrics
            The measures' names. By default, the world's outcomes.
        level
            The share that the interval should hold.

        Returns
        -------
        xarray.Dataset
            The effect at every step.
        """
        return self._interval(self.differences(metrics), level)

    def summary(self, metrics: Sequence[str] | None = None, *, at: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The effect on each metric, with a t interval over replicates. In a fitted preset it adds the fit's doubt.

        Parameters
        ----------
        metrics
            The measures' names. By default the world's outcomes, led by what the intervention aims at.
        at
            The time at which to measure; by default, the last at which each has a value.
        level
            The share that the interval should hold.

        Returns
        -------
        pandas.DataFrame
            `mean`, `low` and `high`, for each metric.
        """
        differences = self.differences(metrics)
        if at is not None:
            return self._table(differences.isel(step=step_at(self.control, at)), level)
        # A probe may last have been asked before the end.
        steps_left = differences.notnull().any("replicate").isel(step=slice(None, None, -1)).argmax("step")
        return self._table(differences.isel(step=-1 - steps_left), level)

    def by_group(self, metric: str = "mean", *, at: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The effect within each starting group: on a measure of opinion, a probe, or an array that the world noted.

        Parameters
        ----------
        metric
            Its name. The default is the mean opinion.
        at
            The time at which to measure; by default, the end.
        level
            The share that the interval should hold.

        Returns
        -------
        pandas.DataFrame
            `mean`, `low` and `high`, for each group.
        """
        require(self.control, "The effect by group", "group")
        people = self.control["group"].where(~self.control["bot"]).to_series().dropna()
        groups, step = np.array(sorted(set(people)), object), step_at(self.control, at)
        parts = [
            measure_within(self.treated, metric, name) - measure_within(self.control, metric, name) for name in groups
        ]
        differences = xr.concat(parts, xr.DataArray(groups, dims="group", name="group"))
        return self._table(differences.isel(step=step), level)

    def spillover(self, *, at: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The effect on opinion by how many follows separate a person from the nearest target.

        Parameters
        ----------
        at
            The time at which to measure; by default, the end.
        level
            The share that the interval should hold.

        Returns
        -------
        pandas.DataFrame
            `mean`, `low` and `high`, and the number of `people`, at each distance.
        """
        require(self.control, "Spillover", "opinion")
        study, added, lacking = arms_of(self)
        start = min((plan.start_step(study.clock) for plan in (*added, *lacking)), default=0)
        # Where each arm has an intervention of its own, the targets of both count.
        targeted = (_targets(self.treated, added) | _targets(self.control, lacking)).values[:, : study.scenario.agents]
        rings = change_by_distance(self.control, self.treated, targeted, start=start, step=step_at(self.control, at))
        table = self._table(rings["change"], level).assign(people=rings["people"].mean("replicate").values)
        return table[table["people"] > 0]

    def replicates_needed(
        self, size: float, metric: str | None = None, *, at: Any = None, power: float = 0.8
    ) -> pd.Series:
        """How many replicates an arm needs to detect an effect of this size at the 5% level, paired and not.

        The variances come from this experiment, so with few replicates the answer is rough.

        Parameters
        ----------
        size
            The smallest effect that matters, in the metric's units.
        metric
            The measure's name. By default, the world's foremost outcome.
        at
            The time at which to measure; by default, the end.
        power
            The chance of detecting it.

        Returns
        -------
        pandas.Series
            `paired`, `unpaired`, and the `variance_ratio` between them.
        """
        if not size or not 0.05 < power < 1 or self.control.sizes["replicate"] < 2:
            raise WorkbenchError("This needs a size other than 0, a power from 0.05 to 1, and at least two replicates.")
        metric = metric or headline(self.control)[0]
        control, treated = (
            measure(run, [metric])[metric].isel(step=step_at(self.control, at)) for run in (self.control, self.treated)
        )
        paired, apart = (treated - control).var(ddof=1).item(), (treated.var(ddof=1) + control.var(ddof=1)).item()
        needed = {"paired": _needed(size, paired, power, arms=1), "unpaired": _needed(size, apart, power, arms=2)}
        return pd.Series({**needed, "variance_ratio": apart / paired if paired else np.nan}, name=metric)

    def live_check(
        self, metric: str = "mean", *, agents: int = 12, steps: int = 3, replicates: int = 4
    ) -> pd.DataFrame:
        """Check an effect from the fast approximation against live agents, in a small society treated from the start.

        It needs the model on this machine, and with the 3B model the defaults take about half an hour.

        Parameters
        ----------
        metric
            The measure's name.
        agents, steps, replicates
            The size of the small experiment.

        Returns
        -------
        pandas.DataFrame
            The effect as run, and in the small society with the approximation (`distilled`) and live agents; and a
            `verdict`.
        """
        return _live_effect(self, metric, agents, steps, replicates)

    @property
    def _is_drawn(self) -> bool:
        return bool(study_of(self.control).drawn)

    def _interval(self, differences: xr.DataArray, level: float) -> xr.Dataset:
        return interval(differences, level, is_drawn=self._is_drawn)

    def _table(self, differences: xr.DataArray, level: float) -> pd.DataFrame:
        return self._interval(differences, level).reset_coords(drop=True).to_dataframe()

    def _repr_html_(self) -> str:
        pairs = counted(self.control.sizes["replicate"], "pair")
        about = f"The change by the end, with its 95% interval from low to high, over {pairs} of runs."
        table = self.summary().rename(index=meanings(self.control))
        return card(
            f"Effect: {in_words(self)}", about, table, reach_in_words(self), study_of(self.control).intervention_caveat
        )

    def __repr__(self) -> str:
        summary = self.summary()
        table = summary.to_string(na_rep="", float_format=lambda value: f"{value:+.3f}" if np.isfinite(value) else "")
        if (summary["low"] == summary["high"]).iloc[0]:
            table += "\nEvery pair gave the same difference. With few agents or pairs that can be chance, so run more."
        count = self.control.sizes["replicate"]
        pairs = f"{count} pairs of runs" if count > 1 else "one pair of runs; an interval needs more `replicates`"
        lines = [f"Effect of {self.description}, over {pairs}", table, reach_in_words(self)]
        return "\n".join(filter(None, [*lines, study_of(self.control).intervention_caveat]))


def arms_of(effect: Effect) -> tuple[Study, tuple[Intervention, ...], tuple[Intervention, ...]]:
    """The study that both arms share, what the treated arm adds to it, and what the control adds."""
    study = study_of(effect.control)
    control, treated = study.scenario.interventions, study_of(effect.treated).scenario.interventions
    shared = 0
    while shared < min(len(control), len(treated)) and control[shared] == treated[shared]:
        shared += 1
    return study.replace({"scenario.interventions": control[:shared]}), treated[shared:], control[shared:]


def _targets(run: xr.Dataset, plans: Sequence[Intervention]) -> xr.DataArray:
    """Whom these of the run's interventions were aimed at."""
    own, found = study_of(run).scenario.interventions, xr.zeros_like(run["targeted"])
    for number in (number for number, plan in enumerate(own, 1) if plan in plans):
        found = found | run.get(f"targeted_{number}", run["targeted"])
    return found


def in_words(effect: Effect, name: Callable[[Intervention], str] = lambda plan: plan.in_words()) -> str:
    study, added, lacking = arms_of(effect)
    words = " + ".join(name(plan.as_met_in(study)) for plan in added if plan not in lacking)
    return words + "".join(f" instead of {name(plan.as_met_in(study))}" for plan in lacking if plan not in added)


def reach_in_words(effect: Effect) -> str:
    """Nothing, unless the intervention has words for people to read."""
    study, added, _ = arms_of(effect)
    if "targeted" not in effect.treated or not described(study).opinions:
        return ""
    targeted, read = effect.reach
    if not np.isnan(read):
        return f"It was aimed at {targeted:.0%} of people, and {read:.0%} read it."
    if "action" not in effect.treated and any("message" in plan.worded for plan in added):
        return (
            f"It was aimed at {targeted:.0%} of people. Fewer will have read it; "
            "simulator.record=everything counts them."
        )
    return ""


def step_at(run: xr.Dataset, at: Any) -> int:
    if at is None:
        return -1
    clock, last = study_of(run).clock, run.sizes["step"] - 1
    if not 0 <= clock.step_at(at) <= last:
        raise WorkbenchError(f"at={at} is outside the run, which goes from {clock.moment(0)} to {clock.moment(last)}.")
    return clock.step_at(at)


def paired(study: Study, plan: Plan, replicates: int | None) -> Effect:
    study = checked(study)
    treated = checked(with_plan(study, plan), pairs_for(study, replicates), arms=2)
    return Effect(simulate(study, replicates=treated.simulator.replicates), simulate(treated))


def _live_effect(effect: Effect, metric: str, agents: int, steps: int, replicates: int) -> pd.DataFrame:
    study, *plans = arms_of(effect)
    if (world := described(study)).rescore is None or replicates < 2:
        raise WorkbenchError(
            "The live check is for effects in the feed world's fast approximation (model.mind=distilled), and needs "
            "at least two replicates."
        )
    added, lacking = ([plan.model_copy(update={"at": None, "until": None}) for plan in arm] for arm in plans)
    small = {"scenario.agents": agents, "simulator.steps": steps, "simulator.record": "everything"}
    study = study.replace(small | {"scenario.interventions": [], **world.any_size})
    rows = {"distilled, as run": effect.summary([metric]).iloc[0][["mean", "low", "high"]].astype(float)}
    for mind in ("distilled", "live"):
        arms = (with_plan(study.replace({"model.mind": mind}), plan) for plan in (lacking, added))
        rows[f"{mind}, small"] = (
            Effect(*(simulate(arm, replicates=replicates) for arm in arms)).summary([metric]).iloc[0]
        )
    table = pd.DataFrame(rows).T
    full, twin, live = table["mean"]
    clear = table["low"].iloc[2] > 0 or table["high"].iloc[2] < 0
    sign = "same sign" if np.sign(live) == np.sign(full) else "opposite sign"
    size = f", {abs(live / twin):.1f} times the small distilled effect" if twin else ""
    return table.assign(verdict=["", "", sign + size if clear else "inconclusive: raise agents, steps or replicates"])

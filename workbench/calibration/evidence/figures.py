"""Real figures for any measure of any world, as evidence."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from workbench.calibration.discrepancy.protocol import Discrepancy, Gaussian
from workbench.calibration.discrepancy.random_walk import PlainWalk
from workbench.calibration.emulator.bank import Runs
from workbench.calibration.emulator.regression import Emulator
from workbench.calibration.emulator.space import Space
from workbench.calibration.evidence.alignment import waves_until
from workbench.calibration.evidence.protocol import FORECAST_DRAWS, Baseline, Series
from workbench.engine import registry
from workbench.engine.clock import as_moment, moment_label
from workbench.engine.loop import Replicate
from workbench.engine.run import assemble
from workbench.engine.study import Study
from workbench.errors import Setting, WorkbenchError
from workbench.experiments.simulate import checked
from workbench.metrics.measure import measure, measure_named, record_for
from workbench.words import counted

MAX_FIGURES = 1000
MAX_REPLICATES = 1000
_COLUMNS = ["metric", "time", "estimate", "se"]


class Observed:
    """Real figures for any measure of any world, for `wb.calibrate` to fit.

    Parameters
    ----------
    table
        A DataFrame with a row for each figure, and the columns `metric` (an outcome of the world, a probe or any other
        measure), `time` (on the study's clock: a number or a date), `estimate` and `se`, its standard error.
    name
        What results and warnings call these figures.
    replicates
        How many separate societies each figure is the mean of, such as 20 mock juries. Each calibration run then
        averages as many, and takes that much longer.
    se_includes_luck
        Say True if `se` was worked out from how those societies differ, so that chance is not counted twice.
        Otherwise `se` is taken to be the error of measurement alone, as in a poll of one society.
    overrides
        Settings that held where these figures were observed, by dotted key. Give each condition of an experiment its
        own `Observed`, and pass them to `wb.calibrate` as a list.

    Examples
    --------
    >>> import workbench as wb
    >>> import pandas as pd
    >>> table = pd.DataFrame({"metric": "writers", "time": [5, 10], "estimate": [0.62, 0.58], "se": 0.03})
    >>> len(wb.Observed(table).table)
    2
    """

    def __init__(
        self,
        table: Any,
        *,
        name: str = "observed figures",
        replicates: int = 1,
        se_includes_luck: bool = False,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(replicates, int | np.integer) or not 1 <= replicates <= MAX_REPLICATES:
            raise WorkbenchError(f"replicates={replicates!r} is not a whole number from 1 to {MAX_REPLICATES:,}.")
        self.table: pd.DataFrame = _cleaned(table)
        self.name: str = name
        self.replicates: int = int(replicates)
        self.se_includes_luck: bool = bool(se_includes_luck)
        self.overrides: dict[str, Any] = dict(overrides or {})

    def made_of(self) -> list[Any]:
        """All that a fit to them rests on."""
        own = [name for name in self.table["metric"].unique() if name in registry.names("metric")]
        return [vars(self), [measure_named(name).key for name in own]]

    def __repr__(self) -> str:
        return f"{self.name.capitalize()}: {counted(len(self.table), 'figure')}\n{self.table.to_string(max_rows=20)}"


def _cleaned(given: Any) -> pd.DataFrame:
    wanted = f"Give a DataFrame with the columns {', '.join(_COLUMNS)}; for a file, pass pd.read_csv(path)."
    try:
        table = pd.DataFrame(given).rename(columns=lambda name: str(name).strip().casefold())
    except (ValueError, TypeError):
        raise WorkbenchError(f"A {type(given).__name__} like this is not a table. {wanted}") from None
    if len(table.columns) == 1:
        raise WorkbenchError(
            f"The table has one column, {table.columns[0]!r}. If the file has another separator than commas, name it, "
            'as in pd.read_csv(path, sep=";", decimal=",").'
        )
    for column in _COLUMNS:
        if (count := list(table.columns).count(column)) != 1:
            raise WorkbenchError(f"The table has {count or 'no'} columns called {column!r}. {wanted}")
    if "group" in table and table["group"].notna().any(axis=None):
        raise WorkbenchError(
            "The table has a column `group`, but each figure is compared with the whole society. For one group's, have "
            "the world note an outcome for it, or register a metric, and name that. Then drop the column."
        )
    table = table[_COLUMNS].dropna(how="all")
    if not 1 <= len(table) <= MAX_FIGURES:
        raise WorkbenchError(f"The table has {counted(len(table), 'row')}, and may have from 1 to {MAX_FIGURES:,}.")
    rows: dict[tuple[str, Any], Any] = {}
    for label, metric, time, estimate, se in table.itertuples():
        with _in_row(label, metric, time):
            if pd.isna(metric) or pd.isna(time):
                raise WorkbenchError("It lacks its metric or its time. Fill that in, or remove the row.")
            cell = (str(metric).strip(), as_moment(time))
            if cell in rows:
                raise WorkbenchError(f"Row {rows[cell][0]} is of the same metric and time. Pool the two, or keep one.")
            rows[cell] = (label, *cell, _number(estimate, "estimate"), _number(se, "se"))
            if rows[cell][-1] <= 0:
                raise WorkbenchError(f"Its se is {se}. No figure is exact: give a standard error above 0.")
    return pd.DataFrame(rows.values(), columns=["row", *_COLUMNS]).set_index("row")


def _number(given: Any, column: str) -> float:
    with suppress(TypeError, ValueError):
        if math.isfinite(value := float(given)):
            return value
    raise WorkbenchError(f"Its {column} is {given!r}. Give a plain number, such as 0.25, or remove the row.")


@contextmanager
def _in_row(label: Any, metric: Any, time: Any) -> Iterator[None]:
    try:
        yield
    except WorkbenchError as error:
        when = f"{time:g}" if isinstance(time, float) else time
        raise error.within(f"Row {label} of the table ({metric} at {when}): ") from None


def figures_for(study: Study, observed: Observed, train_until: Any) -> "Figures":
    """Every row is tried on one run, so that a mistake shows before the bank is begun."""
    table = observed.table
    for key in set(observed.overrides) & set(study.evaluation.priors):
        raise WorkbenchError(f"{key} has a prior, so {observed.name} cannot override it. Remove one of the two.")
    study = study.replace(observed.overrides)
    asked = {metric.partition("=")[0] for metric in table["metric"]}
    probes = {name: probe for name, probe in study.evaluation.probes.items() if name in asked}
    clock, steps = study.clock, study.simulator.steps
    for label, metric, time in table[["metric", "time"]].itertuples():
        with _in_row(label, metric, time):
            measure_named(metric, study)
            if not (clock.elapsed(time) >= 0 and clock.step_at(time) <= steps):
                raise WorkbenchError(
                    f"That is outside the run, which goes from {moment_label(clock.moment(0))} to "
                    f"{moment_label(clock.moment(steps))}. Change the time, simulator.start or simulator.steps."
                )
    study = checked(study.replace({"evaluation.probes": probes}), observed.replicates)
    study = study.replace({"simulator.replicates": 1})
    dated = table.astype({"time": "datetime64[ns]"}) if isinstance(clock.start, str) else table
    history = dated.set_index(["time", "metric"]).to_xarray()
    history = history.reindex(metric=np.array(table["metric"].unique(), object)).assign_attrs(name=observed.name)
    if not (waves := waves_until(history, train_until)):
        raise WorkbenchError(
            f"None of {observed.name} is as early as {Setting('train_until', train_until)}. Choose a later one."
        )
    space, trial = Space(study.evaluation.priors), Figures(study, history, waves)
    space.check(study)
    typical = space.study_at(study, space.at(np.full((1, len(space)), 0.5))[0])
    courses: dict[str, xr.DataArray] = {}
    for label, metric, time in table[["metric", "time"]].itertuples():
        with _in_row(label, metric, time):
            if metric not in courses:
                courses[metric] = trial.measured(typical, 0, [metric])[metric]
            if np.isnan(trial.value_in(courses[metric], time)):
                raise WorkbenchError("The world has no value for it then. Remove the row, or ask a probe at that step.")
    return replace(trial, replicates=observed.replicates, se_includes_luck=observed.se_includes_luck)


@dataclass(frozen=True)
class Figures(Series):
    """`estimate` and `se` over (time, metric), with NaN where there is no figure. Each figure is one summary."""

    variable = "estimate"
    replicates: int = 1
    """How many societies each figure is the mean of."""
    se_includes_luck: bool = False
    counted: np.ndarray | float = 0.0
    """The part of each figure's variance that the emulator's errors already hold."""
    spread: np.ndarray | float = 1.0
    """For each figure, its metric's SD over the bank. It is the discrepancy's unit."""

    @cached_property
    def _cells(self) -> tuple[np.ndarray, ...]:
        """Each figure's time and metric, as positions."""
        return np.nonzero(self.history["estimate"].notnull().values)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each figure, in order of time."""
        return self.history.to_dataframe(["time", "metric"]).dropna().reset_index()[_COLUMNS]

    @property
    def training_size(self) -> int:
        return int((self._cells[0] < self.waves).sum())

    @property
    def unit(self) -> Any:
        return self.history["se"].mean("time")

    @property
    def options(self) -> dict[str, Any]:
        return {"replicates": self.replicates, "se_includes_luck": self.se_includes_luck}

    def key(self) -> Any:
        measures = [measure_named(name, self.study).key for name in self.history["metric"].values]
        return [self.table[["metric", "time"]].astype(str).to_numpy().tolist(), self.replicates, measures]

    def measured(self, study: Study, replicate: int, metrics: Sequence[str]) -> xr.Dataset:
        """These metrics over steps, as the mean of as many societies as the figures are."""
        study = study.replace({"simulator.record": record_for(metrics, study)})
        numbers = range(replicate * self.replicates, (replicate + 1) * self.replicates)
        run = assemble(study, [Replicate(study, number).finished() for number in numbers])
        return measure(run, metrics).mean("replicate")

    def value_in(self, course: xr.DataArray, time: Any) -> float:
        """Between two steps, it is read off the line that joins them."""
        place = round(self.study.clock.elapsed(time) / self.study.simulator.step_length, 9)
        before, after = course.values[[math.floor(place), math.ceil(place)]]
        return float(before + place % 1 * (after - before))

    def read(self, study: Study, replicate: int, runs: Runs) -> dict[str, np.ndarray]:
        courses = dict(self.measured(study, replicate, self.history["metric"].values.tolist()).data_vars)
        return {"figures": np.array([self.value_in(courses[row.metric], row.time) for row in self.table.itertuples()])}

    def summaries(self, bank: xr.Dataset) -> np.ndarray:
        values = bank["figures"].values
        for row in self.table[~np.isfinite(values).all(axis=0)].itertuples():
            raise WorkbenchError(
                f"{row.metric} at {moment_label(row.time)} is undefined in some runs from the priors. Narrow the "
                "priors, use more agents, or remove that row."
            )
        return values

    def expected_by_priors(self, bank: xr.Dataset) -> np.ndarray:
        return self._on_grid(self.summaries(bank), slice(None))

    def _on_grid(self, values: np.ndarray, figures: slice) -> np.ndarray:
        grid = np.full((len(values), *self.history["estimate"].shape), np.nan)
        grid[:, self._cells[0][figures], self._cells[1][figures]] = values
        return grid

    def beside(self, bank: xr.Dataset) -> Self:
        table = self.table.assign(variance=self.summaries(bank).var(axis=0) + self.table["se"] ** 2)
        # A metric's training figures set it where there are any, so that nothing held out can reach the posterior.
        of_training, of_all = (
            rows.groupby("metric")["variance"].mean() for rows in (table[: self.training_size], table)
        )
        scaled = replace(self, spread=np.sqrt(of_training.combine_first(of_all)[table["metric"]].to_numpy()))
        if not self.se_includes_luck:
            return scaled
        standard = Space(self.study.evaluation.priors).standard(bank["point"].values)
        return replace(
            scaled, counted=Emulator.learn(standard, self.summaries(bank), self.training_size).residuals.var(axis=0)
        )

    @cached_property
    def _errors(self) -> np.ndarray:
        """The SD that measurement adds to each figure. It is never quite 0."""
        variance = self.table["se"].to_numpy() ** 2
        return np.sqrt(np.maximum(variance - self.counted, variance / 100))

    @cached_property
    def discrepancy(self) -> Discrepancy:
        """Each metric wanders on its own, and at size 1 by its spread over the training period."""
        times, metrics = self.elapsed[self._cells[0]], self._cells[1]
        span = max(self.elapsed[self.waves - 1], self.study.simulator.step_length)
        walk = np.minimum.outer(times, times) / span * np.equal.outer(metrics, metrics) * np.square(self.spread)
        return PlainWalk(walk, self.training_size, self.study.evaluation.discrepancy)

    @cached_property
    def observed(self) -> Gaussian:
        rows = self.table[: self.training_size]
        return Gaussian(np.arange(len(rows)), rows["estimate"].to_numpy(), np.diag(self._errors[: len(rows)] ** 2))

    def extended(self, study: Study, times: np.ndarray) -> Self:
        """Each metric that has a training figure gets one at each time, as uncertain as its last."""
        training = self.history.isel(time=slice(self.waves))
        last = training.map(lambda each: each.copy(data=each.to_pandas().ffill().to_numpy())).isel(time=-1, drop=True)
        history = xr.concat([training, last.expand_dims(time=times)], "time")
        steps = {study.clock.step_at(time) for time in times}
        asked = {
            f"evaluation.probes.{name}.steps": sorted({*(probe.steps or [self.study.simulator.steps]), *steps})
            for name, probe in study.evaluation.probes.items()
        }
        return replace(self, study=study.replace(asked), history=history)

    def exactly(self, summaries: np.ndarray, *, later: bool = False) -> np.ndarray:
        if later:
            return self._on_grid(summaries, slice(self.training_size, None))[:, self.waves :]
        return self._on_grid(summaries, slice(self.training_size))[:, : self.waves]

    def reported(self, summaries: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return self.exactly(random.normal(summaries, self._errors[self.training_size :]), later=True)

    def baseline(self, method: Baseline, random: np.random.Generator) -> np.ndarray:
        past, future = np.split(self.elapsed, [self.waves])
        draws = np.full((FORECAST_DRAWS, *self.held_out.shape), np.nan)
        for column, (values, se) in enumerate(
            zip(self.history["estimate"].values.T, self.history["se"].values.T, strict=True)
        ):
            if (seen := np.flatnonzero(np.isfinite(values[: self.waves]))).size:
                truth = method(past[seen], values[seen], se[seen] ** 2, future, random)
                draws[:, :, column] = truth + se[self.waves :] * random.standard_normal(truth.shape)
        return draws

    def emulator_error(self, emulator: Emulator, standard: np.ndarray) -> float:
        """A society's luck is in the real figures too. Unlike luck, misfit is shared with the nearest run."""
        if not standard.size:
            return 0.0
        residuals = emulator.residuals[:, : self.training_size]
        nearest = KDTree(standard).query(standard, k=2)[1][:, 1]
        misfit = (residuals * residuals[nearest]).mean(axis=0).clip(min=0)
        noise = np.diag(self.observed.noise) + (residuals.var(axis=0) - misfit).clip(min=0)
        return float(np.sqrt((misfit / noise).mean()))

    def outside_share(self, bank: xr.Dataset) -> float:
        rows, simulated = self.table[: self.training_size], self.summaries(bank)[:, : self.training_size]
        beyond = np.maximum(simulated.min(axis=0) - rows["estimate"], rows["estimate"] - simulated.max(axis=0))
        return float((beyond > 3 * rows["se"]).mean())

"""A forecast past the last wave."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.checks.diagnosis import shows_influence
from workbench.calibration.checks.track_record import departures, record_of
from workbench.calibration.emulator.bank import build_runs
from workbench.calibration.emulator.regression import Emulator
from workbench.calibration.evidence.alignment import MAX_STEPS, MAX_SUMMARIES, end_of
from workbench.calibration.evidence.protocol import Forecaster, Series
from workbench.calibration.evidence.survey import Survey
from workbench.calibration.fit.explanation import AnswerScale
from workbench.calibration.fit.report import large_groups
from workbench.calibration.inference.posterior import Posterior
from workbench.engine import loop
from workbench.engine.clock import as_moment, moment_label
from workbench.engine.report import Figure, Report
from workbench.engine.result import Data, Result
from workbench.engine.scenario import EVERYONE
from workbench.engine.study import SEEDS, Study
from workbench.errors import Setting, WorkbenchError
from workbench.experiments.results import thinned
from workbench.experiments.simulate import Plan, as_plans, checked, with_plan
from workbench.files.markup import with_format
from workbench.metrics.measure import headline, measure, measure_named, record_for
from workbench.metrics.personal import story_named_in
from workbench.progress import caution
from workbench.words import capitalised, listed
from workbench.worlds.base import described

_MOST_TIMES, _TIMES_IN_A_TABLE = 60, 5
_UNTESTED = "Such forecasts have no record. Test this one on held-out data before you rely on it."
_RUNS = 100  # Of a fit that has no history to extend.


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Result):
    """Users hold it as its draws, which carry the rest in their `encoding`."""

    draws: xr.DataArray
    fit: Any
    """The one that was asked."""
    refit: Any
    """The same on all waves, if the forecast came from that."""
    options: dict[str, Any]
    kind = "forecast"

    @classmethod
    def wrapping(cls, data: Any) -> Self | None:
        forecast = data.encoding.get("forecast")
        return forecast if forecast and data.equals(forecast.draws) else None

    @property
    def held(self) -> xr.DataArray:
        draws = self.draws.copy(deep=False)
        draws.encoding = {"kind": self.kind, "forecast": self}
        return draws

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def report(self) -> Report:
        """The forecast, and then its fit's own report."""
        draws, fit, of_fit = self.draws, self.refit or self.fit, self.fit.report()
        if "answer" in draws.dims:
            scale = AnswerScale.of(fit._problem.series)
            draws = draws if self.options["population"] else draws.sel(group=large_groups(fit))
            values, what = draws.reset_coords(drop=True) @ xr.DataArray(scale.values, dims="answer"), scale.name
            written: Callable[[float], str] = scale.level
            figures, number = [Figure("future", fit, draws)], f"{{:z.{scale.digits}f}}{scale.level_unit}"
        else:
            shown = [measure_named(name, fit.study, [story_named_in(name)]) for name in draws["metric"].values.tolist()]
            values, what, written = draws, f"the {shown[0].label}", shown[0].unit.level
            figures, number = [Figure("future", fit, draws, each.name) for each in shown], "{:z.3f}"
        table = _with_intervals(
            values.isel(time=thinned(values.sizes["time"], values.sizes["time"] / _TIMES_IN_A_TABLE))
        )
        end = table.index.get_level_values("time")[-1]
        last = table.loc[end] if "answer" in draws.dims else table.loc[end].head(1)
        named = last if len(last) <= 3 else last.sort_values("mean").iloc[[0, -1]]
        parts = [
            f"{written(row['mean'])} ({written(row['low'])} to {written(row['high'])})"
            + (f" for {name}" if len(last) > 1 else "")
            for name, row in named.iterrows()
        ]
        noise = f"Survey noise is {draws.attrs['survey_noise']}." if "answer" in draws.dims else ""
        table = table.rename(index=moment_label, level="time").set_axis(["Forecast", "90% from", "to"], axis=1)
        title = capitalised(what) if "answer" in draws.dims else "The forecast"
        return replace(
            of_fit,
            finding=f"By {moment_label(end)}, {what} is forecast at {listed(parts, 'and')}, with 90% intervals.",
            trust=draws.attrs["backtests"],
            notes=[draws.attrs.get("caveat", ""), noise, *of_fit.notes],
            about=[
                draws.attrs["from"] and f"It uses the data up to {draws.attrs['from']}.",
                f"{'In an earlier test: ' if self.refit else ''}{of_fit.finding}",
                *of_fit.about,
            ],
            tables={title: with_format(table, number), **of_fit.tables},
            figures=[*figures, *of_fit.figures],
            data={"data": _with_intervals(draws).reset_index(), "fit": of_fit.numbers["data"]},
        )

    def tidy(self, part: str | None = None) -> pd.DataFrame:
        return Data(self.draws.to_dataset()).tidy(part)

    def replay(self) -> xr.DataArray:
        return self.fit.predict(**self.options)

    def ask_again(self) -> None:
        (self.refit or self.fit).ask_again()
        self.fit.ask_again()
        if plans := self.options["intervention"]:
            study = _treated(self.fit, study_until(self.fit, self.options["until"]), plans)
            loop.Replicate(study.replace({"simulator.record": "shares"}), 0).finished()

    @property
    def studies(self) -> list[Study]:
        return self.fit.studies

    @property
    def audited(self) -> Any:
        return self.fit


def _with_intervals(draws: xr.DataArray) -> pd.DataFrame:
    low, high = (draws.quantile(share, "draw").drop_vars("quantile") for share in (0.05, 0.95))
    return xr.Dataset({"mean": draws.mean("draw"), "low": low, "high": high}).to_dataframe(list(low.dims))


def predicted(fit: Posterior, until: Any, *, population: bool, noise: bool, intervention: Plan | None) -> xr.DataArray:
    source, study = fit._problem.sources[0], study_until(fit, until)
    treated = None if intervention is None else _treated(fit, study, intervention)
    if population and not source.is_a_survey:
        raise WorkbenchError("population pools a survey's groups, and this fit is not to a survey. Leave it out.")
    if source.has_series:
        series = source.series.extended(study, _times_until(fit, study, until))
        draws = _continued(fit, series, treated, noise)
        record = record_of(series) + departures(fit, series) if isinstance(series, Survey) else _UNTESTED
    else:
        draws, record = (
            _simulated(fit, study, treated, until),
            f"{_UNTESTED} It allows for no error in the simulator itself.",
        )
    about = {
        "question": study.scenario.topic.question if source.is_a_survey else "",
        "from": "" if fit.train_until is None else moment_label(fit.train_until),
        "survey_noise": "included" if noise else "left out",
        "backtests": record,
    }
    draws = together(fit, draws) if population else draws
    # In the order in which a file gives them back, so that sums round alike.
    draws = draws.astype(float, order="C").rename("share" if source.is_a_survey else "estimate")
    return draws.assign_attrs(about | ({"caveat": _caveat(fit, treated)} if treated else {}))


def _continued(fit: Posterior, series: Series, treated: Study | None, noise: bool) -> xr.DataArray:
    """The society runs on, and the discrepancy with it."""
    source, piece = fit._problem.sources[0], fit._problem.pieces[0]

    def bank_of(study: Study) -> xr.Dataset:
        return build_runs(study, source.bank["point"].values, 0, [series], "Runs into the future")

    series = series.beside(bank := bank_of(series.study))
    runs, standard, discrepancy = series.summaries(bank), fit._standard(piece), fit._discrepancy(piece)
    emulator = Emulator.learn(source.standard, runs, series.training_size)
    summaries = Forecaster(series, emulator, series.likelihood(emulator)).summaries(standard, discrepancy)
    if treated:
        # Each run and its treated twin have the same luck, so their difference is the effect.
        twins = bank_of(series.study.replace({"scenario.interventions": treated.scenario.interventions}))
        effects = (series.summaries(twins) - runs)[:, series.training_size :]
        summaries = summaries + Emulator.learn(source.standard, effects, 0).predict(standard)
    random = np.random.default_rng([series.study.simulator.seed, 2])
    values = series.reported(summaries, random) if noise else series.exactly(summaries, later=True)
    draws = series.as_array(values, series.held_out)
    return draws.dropna("metric", how="all") if "metric" in draws.dims else draws


def _simulated(fit: Posterior, study: Study, treated: Study | None, until: Any) -> xr.DataArray:
    """The headline measures of runs at draws from the posterior."""
    arm = treated or study
    names = headline(arm)
    settings: dict[str, Any] = {"simulator.steps": arm.simulator.steps, "simulator.record": record_for(names, arm)}
    settings |= {"scenario.interventions": arm.scenario.interventions}
    values = measure(fit._runs_at(fit._draws(_RUNS // SEEDS), _RUNS, settings), names).to_dataarray("metric")
    values = (
        values.sel(step=slice(1, study.clock.step_at(until)))
        .swap_dims(step="time")
        .drop_vars("step")
        .rename(replicate="draw")
    )
    return values.transpose("draw", "time", "metric")


def is_in_the_future(fit: Posterior, until: Any) -> bool:
    history = fit.history
    return "time" in history and bool(end_of(history, until, "until") > history["time"].values[-1])


def together(fit: Posterior, shares: xr.DataArray) -> xr.DataArray:
    """The groups as one, at their latest sizes. A wave that lacks a group is blank."""
    assert isinstance(fit._problem.series, Survey)
    pooled = (shares * fit._problem.series.group_weights).sum("group", skipna=False)
    return pooled.expand_dims(group=[EVERYONE]).transpose(*shares.dims)


def study_until(fit: Posterior, until: Any) -> Study:
    """The study that a forecast would run."""
    clock, has_history = fit.study.clock, fit.train_until is not None
    end = end_of(fit.history, until, "until") if has_history else as_moment(until)
    last = fit.train_until if has_history else clock.start
    if not clock.elapsed(end) > clock.elapsed(last):
        latest = "the fit's last wave" if has_history else "the start"
        raise WorkbenchError(
            f"{Setting('until', moment_label(until))} is not after {moment_label(last)}, {latest}. Give a later time."
        )
    if not np.isfinite(clock.elapsed(end)) or (steps := clock.step_at(end)) > MAX_STEPS:
        raise WorkbenchError(
            f"{Setting('until', moment_label(until))} is over {MAX_STEPS:,} steps from the first wave. Give an earlier "
            f"time."
        )
    if fit._problem.sources[0].is_a_survey:
        return checked(fit.study.replace({"simulator.steps": steps, "simulator.record": "shares"}))
    # A world may act on how long it runs, or have plans for later, so it is never cut short.
    return checked(fit.study.replace({"simulator.steps": max(steps, fit.study.simulator.steps)}))


def _times_until(fit: Posterior, study: Study, until: Any) -> np.ndarray:
    """The ends of the steps after the last training wave, or as many of them as there is room for."""
    series, last, end = fit._problem.series, fit.train_until, end_of(fit.history, until, "until")
    times = study.clock.times(study.simulator.steps)
    if times.dtype.kind == "M":
        times = times.astype("datetime64[D]")
    times = np.append(times[(times > last) & (times < end)], end)
    if times.dtype.kind == "M" or (times % 1 == 0).all():
        times = times.astype(last.dtype)
    room = np.clip(MAX_SUMMARIES * series.waves // series.training_size - series.waves, 5, _MOST_TIMES)
    return times[:: -int(np.ceil(len(times) / room))][::-1]


def _treated(fit: Posterior, study: Study, intervention: Plan) -> Study:
    """One with no time of its own starts where the forecast does."""
    clock = study.clock
    origin = clock.start if fit.train_until is None else as_moment(fit.train_until)
    plans = [plan.model_copy(update={"at": origin}) if plan.at is None else plan for plan in as_plans(intervention)]
    for plan in plans:
        if plan.start_step(clock) >= study.simulator.steps:
            raise WorkbenchError(f"{plan} starts after the forecast ends. Give a later {Setting('until')}.")
        if plan.start_step(clock) < clock.step_at(origin):
            caution(f"{plan} starts before the last wave, so this forecasts a past that did not happen.")
    return checked(with_plan(study, plans))


def _caveat(fit: Posterior, treated: Study) -> str:
    plans = treated.scenario.interventions[len(fit.study.scenario.interventions) :]
    named = " and ".join(f"{plan.kind} from {moment_label(plan.at)}" for plan in plans)
    is_assumed = bool(described(fit.study).opinions) and not shows_influence(fit)
    assumed = ' The data did not show how far peers move people, so read it as "what if".'
    return f"With {named}. The backtests say nothing of an intervention's effect.{assumed if is_assumed else ''}"

"""Forecasts past the last wave, and how such forecasts have done."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.align import MAX_STEPS, MAX_SUMMARIES, end_of
from workbench.calibration.bank import build_runs
from workbench.calibration.constants import ALIGNMENT, COHORT_WEIGHT
from workbench.calibration.diagnosis import from_the_catalogue, shows_peer_gain
from workbench.calibration.emulator import Emulator
from workbench.calibration.learned import LearnedSeries
from workbench.calibration.posterior import Posterior
from workbench.calibration.survey import Series
from workbench.calibration.target import Forecaster
from workbench.engine.clock import as_moment, moment_label
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, counted
from workbench.experiments.simulate import Plan, checked, with_plan
from workbench.files.catalogue import histories
from workbench.files.places import bundled
from workbench.progress import caution

EVERYONE = "everyone"
_FURTHEST_TESTED = 30  # Years.
_MOST_TIMES = 60


def predicted(fit: Posterior, until: Any, *, population: bool, noise: bool, intervention: Plan | None) -> xr.DataArray:
    problem = fit._problem
    if not isinstance(problem.target, Series):
        raise WorkbenchError(
            "predict extends a survey's history. For observed figures, add rows for the later times with any "
            "estimate, fit with train_until, and read fit.forecast."
        )
    series, source = _extended(problem.target, until), problem.sources[0]
    treated = None if intervention is None else _treated(series, intervention)

    def summaries_of(study: Study) -> np.ndarray:
        return series.summaries(build_runs(study, source.bank["point"].values, 0, (), None, "Runs into the future"))

    runs, piece = summaries_of(series.study), problem.pieces[0]
    emulator = Emulator.learn(source.standard, runs, series.training_size)
    standard, discrepancy = fit._standard(piece), fit._discrepancy(piece)
    summaries = Forecaster(series, emulator, series.likelihood(emulator)).summaries(standard, discrepancy)
    if treated:
        # Each run and its treated twin have the same luck, so their difference is the effect.
        effects = (summaries_of(treated) - runs)[:, series.training_size :]
        summaries = summaries + Emulator.learn(source.standard, effects, 0).predict(standard)
    random = np.random.default_rng([series.study.simulator.seed, 2])
    draws = series.as_array(series.reported(summaries, random) if noise else series.shares(summaries), series.held_out)
    if population:
        draws = together(fit, draws)
    about = {
        "question": series.study.scenario.topic.question,
        "from": moment_label(fit.train_until),
        "survey_noise": "included" if noise else "left out",
        "backtests": _record(series) + _departures(fit, series),
    }
    return draws.rename("share").assign_attrs(about | ({"caveat": _caveat(fit, treated)} if treated else {}))


def is_in_the_future(fit: Posterior, until: Any) -> bool:
    history = fit.history
    return "share" in history and bool(end_of(history, until, "until") > history["time"].values[-1])


def together(fit: Posterior, shares: xr.DataArray) -> xr.DataArray:
    """The groups as one, at their latest sizes. A wave that lacks a group is blank."""
    assert isinstance(fit._problem.target, Series)
    pooled = (shares * fit._problem.target.group_weights).sum("group", skipna=False)
    return pooled.expand_dims(group=[EVERYONE]).transpose(*shares.dims)


def study_until(fit: Posterior, until: Any) -> Study:
    """The study that a forecast of this survey would run."""
    assert isinstance(fit._problem.target, Series)
    return _extended(fit._problem.target, until).study


def _extended(series: Series, until: Any) -> Series:
    """The training waves, and then empty ones at the ends of steps."""
    training, clock = series.history.isel(time=slice(series.waves)), series.study.clock
    last, end = training["time"].values[-1], end_of(training, until, "until")
    if not end > last:
        raise WorkbenchError(
            f"until={moment_label(until)} is not after {moment_label(last)}, the fit's last wave. Give a later time."
        )
    if not np.isfinite(clock.elapsed(end)) or (steps := clock.step_at(end)) > MAX_STEPS:
        raise WorkbenchError(f"until={until} is over {MAX_STEPS:,} steps from the first wave. Give an earlier time.")
    times = clock.times(steps)
    if times.dtype.kind == "M":
        times = times.astype("datetime64[D]")
    times = np.append(times[(times > last) & (times < end)], end)
    if times.dtype.kind == "M" or (times % 1 == 0).all():
        times = times.astype(last.dtype)
    room = np.clip(MAX_SUMMARIES * series.waves // series.training_size - series.waves, 5, _MOST_TIMES)
    times = times[:: -int(np.ceil(len(times) / room))][::-1]
    history = training.drop_vars(["transitions", "attrition"], errors="ignore")
    history = history.reindex(time=np.append(history["time"].values, times))
    study = checked(series.study.replace({"simulator.steps": steps, "simulator.record": "shares"}))
    return replace(series, study=study, history=history)


def _record(series: Series) -> str:
    """How forecasts of this kind did on waves that they had not seen."""
    if not isinstance(series, LearnedSeries):
        return (
            "On five questions, partisan-sorting had 0.94 times the error of assuming no change, and its 90% "
            "intervals held 82% of later shares. The preset opinion-change has been tested more widely."
        )
    record = pd.read_csv(bundled("datasets", "catalogue", "backtests.csv")).set_index(["case", "tables"])
    attrs, scenario = series.history.attrs, series.study.scenario
    has_tables = bool(scenario.cohorts or scenario.ideology)
    tables = f"{'with' if has_tables else 'without'} tables by cohort or ideology"
    years = series.elapsed[-1] - series.elapsed[series.waves - 1]

    def quoted(case: str, with_tables: bool, tried: str) -> str:
        row = record.loc[case, with_tables]
        return (
            f"In {counted(int(row['fits']), 'backtest')} on {tried}, such forecasts had {row['over local level']:.2f} "
            f"times the error of assuming no change, and their 90% intervals held {row['held']:.0%} of the shares."
        )

    if (domain := attrs.get("domain"), has_tables) in record.index:
        beyond = "" if years <= _FURTHEST_TESTED else f" None went as far as this one's {years:.0f} years."
        return quoted(str(domain), has_tables, f"US questions about {domain}, {tables}") + beyond
    country = histories()["country"].get(attrs.get("name")) if "credit" in attrs else None
    if (country, False) in record.index:
        return quoted(str(country), False, f"surveys from {country}")
    abroad = record.loc[("other countries", False), "over local level"]
    return (
        f"{quoted('any domain', has_tables, f'US questions from new domains, {tables}')} In other countries the error "
        f"was {abroad:.2f} times. This history may move otherwise: test it on held-out waves."
    )


def _departures(fit: Posterior, series: Series) -> str:
    """How this forecast differs from those in the record."""
    if not isinstance(series, LearnedSeries):
        return ""
    past, ahead = np.diff(series.elapsed[[0, series.waves - 1, -1]])
    if series.pace.until is None:
        return " This one starts too early to borrow from the bundled histories, so expect it to do worse."
    if series.pace.own and ahead > 2 * past:
        return " This one also looks more than twice as far ahead as its waves go back, which none of those did."
    at_work = {COHORT_WEIGHT: fit.study.scenario.cohorts, ALIGNMENT: fit.study.scenario.ideology}
    if any(works and not (key in fit.priors and from_the_catalogue(fit, key)) for key, works in at_work.items()):
        return " Those had priors learned from the bundled histories, and this one has yours."
    return ""


def _treated(series: Series, intervention: Plan) -> Study:
    """One with no time of its own starts where the forecast does."""
    origin, clock = as_moment(series.history["time"].values[series.waves - 1]), series.study.clock
    given = with_plan(series.study, intervention).scenario.interventions[len(series.study.scenario.interventions) :]
    plans = [plan.model_copy(update={"at": origin}) if plan.at is None else plan for plan in given]
    for plan in plans:
        if plan.start_step(clock) >= series.study.simulator.steps:
            raise WorkbenchError(f"{plan} starts after the forecast ends. Give a later `until`.")
        if plan.start_step(clock) < clock.step_at(origin):
            caution(f"{plan} starts before the last wave, so this forecasts a past that did not happen.")
    return checked(with_plan(series.study, plans))


def _caveat(fit: Posterior, treated: Study) -> str:
    plans = treated.scenario.interventions[len(fit.study.scenario.interventions) :]
    named = " and ".join(f"{plan.kind} from {moment_label(plan.at)}" for plan in plans)
    assumed = ' The survey did not show how far feeds move people, so read it as "what if".'
    return (
        f"With {named}. The backtests say nothing of an intervention's effect.{'' if shows_peer_gain(fit) else assumed}"
    )

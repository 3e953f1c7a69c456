"""Set a study on a history's groups, scale and calendar, using nothing that comes after the origin."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.discrepancy import constants
from workbench.calibration.discrepancy.learned import pace_of
from workbench.calibration.discrepancy.random_walk import RandomWalk
from workbench.calibration.emulator.space import Space
from workbench.calibration.evidence import tables
from workbench.calibration.evidence.survey import Survey
from workbench.engine.clock import DAYS, as_moment
from workbench.engine.population import standardised
from workbench.engine.study import Study
from workbench.errors import Setting, WorkbenchError
from workbench.experiments.simulate import checked
from workbench.files.histories import group_counts, smoothed_shares
from workbench.language.model import language_model
from workbench.people.statements import drafted_pair
from workbench.progress import caution
from workbench.worlds.base import described, opinions_of

MAX_SUMMARIES = 3000
MAX_STEPS = 1000
_FEWEST_AGENTS = 10
_PERIODS = {"1974-1980": (1977, 1980), "2014-2018": (2016, 2018)}  # The middle and the end.


def training_waves(history: xr.Dataset, train_until: Any) -> int:
    """How many waves fall at or before the origin."""
    if not isinstance(history, xr.Dataset) or not {"share", "n"} <= set(history.data_vars):
        raise WorkbenchError("Expected a history. Get one with wb.history('gss-ideology') or wb.history(path).")
    if set(history["share"].dims) != {"time", "group", "answer"}:
        raise WorkbenchError('A history needs time, group and answer. To keep one group, write .sel(group=["name"]).')
    times, name = history["time"].values, history.attrs.get("name", "This history")
    if not (times[1:] > times[:-1]).all():
        raise WorkbenchError(f"The waves of {name} are out of order or repeated. Use history.sortby('time').")
    count = waves_until(history, train_until)
    if count < 2:
        raise WorkbenchError(
            f"Calibration needs at least two waves to train on, and has {count}. {name} has "
            f"{len(times)}, from {times[0]} to {times[-1]}. Choose a later {Setting('train_until')}, or add waves."
        )
    return count


def waves_until(history: xr.Dataset, train_until: Any) -> int:
    times = history["time"].values
    if train_until is None:
        return len(times)
    origin = end_of(history, train_until, "train_until")
    return int(((times.astype("datetime64[D]") if times.dtype.kind == "M" else times) <= origin).sum())


def end_of(history: xr.Dataset, given: Any, argument: str) -> Any:
    """A time in the form of the history's own. Among dates, a year or a month is meant whole."""
    times, name, moment = history["time"].values, history.attrs.get("name", "This history"), as_moment(given)
    if times.dtype.kind != "M":
        if isinstance(moment, str):
            raise WorkbenchError(f"The times of {name} are numbers, such as {times[0]}. Give {argument} as one too.")
        return moment
    if not isinstance(moment, str) and not 1000 <= moment <= 9999:
        raise WorkbenchError(f"The times of {name} are dates. Give {argument} as a date or a year, not a step.")
    if isinstance(moment, str) and re.fullmatch(r"\d{4}-\d\d", str(given)):
        moment = as_moment(pd.Period(given).end_time)
    return np.datetime64(moment[:10] if isinstance(moment, str) else f"{int(moment):04d}-12-31", "D")


def usable(history: xr.Dataset, waves: int) -> xr.Dataset:
    """The history without groups that first appear after the origin, of which nothing can be known."""
    if "n_eff" not in history:
        history = history.assign(n_eff=history["n"])
    history = history.transpose("time", "group", "answer", ...)
    observed = history["share"].notnull().all("answer") & (history["n_eff"] > 0)
    history = history.assign(share=history["share"].where(observed), n_eff=history["n_eff"].where(observed, 0))
    if (abs(history["share"][:waves].sum("answer", skipna=False) - 1) > 0.03).any():
        raise WorkbenchError(
            "Some training shares do not add up to 1. To drop an answer, read the file again with `missing=`."
        )
    known = observed[:waves].any("time").values
    history = history.isel(group=known).assign_attrs(left_out=", ".join(map(str, history["group"].values[~known])))
    size = history.sizes["time"] * history.sizes["group"] * (history.sizes["answer"] - 1)
    if size > MAX_SUMMARIES:
        raise WorkbenchError(
            f"This history has {size:,} free shares (waves x groups x answers) and the limit is {MAX_SUMMARIES:,}. "
            "Pool waves, merge answers or keep fewer groups."
        )
    return history


def aligned(study: Study, history: xr.Dataset, waves: int) -> Study:
    training = history.isel(time=slice(waves))
    given_leans = {name: group.lean for name, group in study.scenario.groups.items() if group.start is None}
    study = study.replace({**_topic(study, history), "scenario.groups": {}, "scenario.wave": None})
    calendar = {
        "simulator.start": as_moment(training["time"].values[0]),
        "simulator.time_unit": time_unit_for(study, training),
    }
    study = study.replace({**calendar, "simulator.replicates": 1})
    steps = max(1, study.clock.step_at(history["time"].values[-1]))
    if steps > MAX_STEPS:
        raise WorkbenchError(
            f"This history spans {steps:,} steps and the limit is {MAX_STEPS:,}. Raise simulator.step_length, "
            "or count time in larger units."
        )
    groups = _groups(study, training)
    for name, lean in given_leans.items():
        if name in groups and lean is not None:
            groups[name]["lean"] = lean
    return study.replace({"simulator.steps": steps, "scenario.groups": groups, **_period(study, training)})


def _topic(study: Study, history: xr.Dataset) -> dict[str, Any]:
    """The study's own topic if the user wrote it, else the history's, on the history's scale."""
    codes = history["answer"].values
    labels = [str(label) for label in history.coords.get("label", history["answer"]).values]
    topic = study.scenario.topic
    is_bundled = isinstance(topic.history, str)
    if is_bundled and "topic" in history.attrs and topic.history != history.attrs.get("name"):
        topic = type(topic).model_validate(history.attrs["topic"])
    elif is_bundled and "topic" not in history.attrs:
        if study.model.uses_language:
            raise WorkbenchError(
                f"The study's topic is {topic.question!r}, which is not this history's question. Give scenario.topic "
                "your question, as in {question: Do you trust the police?}, and the model will draft statements for "
                f"it. Or use rule-based agents ({Setting('model.mind', 'coded')}). If it is the same question, set "
                "scenario.topic.history to null."
            )
        topic = type(topic)(question=history.attrs.get("question", "The survey's question"), labels=tuple(labels))
    if study.model.uses_language and not topic.pairs:
        low, high = drafted_pair(language_model(study.model.language, "chat"), topic.question, labels)
        caution(
            f"The model drafted {low!r} for the answer {labels[0]!r}, and {high!r} for {labels[-1]!r}. If they miss "
            "the point, write your own as scenario.topic.pairs."
        )
        topic = topic.model_copy(update={"pairs": ((low, high),)})
    first = int(codes[0]) if codes.dtype.kind in "iuf" else 1
    return {"scenario.topic": topic.model_dump() | {"labels": labels, "first_code": first}}


def time_unit_for(study: Study, training: xr.Dataset) -> str:
    times = training["time"].values
    if times.dtype.kind != "M":
        return "year" if 1800 < times[0] < 2200 else study.simulator.time_unit
    if isinstance(study.simulator.start, str):
        return study.simulator.time_unit
    # The longest unit that a typical gap between waves spans, so that one prior on rates suits any pace.
    gap = np.median(np.diff(times)) / np.timedelta64(1, "D")
    return [unit for unit, days in DAYS.items() if days <= max(gap * 1.2, 1)][-1]


def _groups(study: Study, training: xr.Dataset) -> dict[str, Any]:
    shares, n = smoothed_shares(training), group_counts(training).values
    groups, first = np.arange(n.shape[1]), training["share"].notnull().all("answer").values.argmax(axis=0)
    sizes = n[first, groups] / n[first, groups].sum()
    leans = standardised(np.nanmean(shares @ study.scenario.topic.points, axis=0))
    worded = study.model.uses_language
    return {
        str(name): {
            "size": max(float(sizes[group]), _FEWEST_AGENTS / study.scenario.agents),
            "start": shares[first[group], group].tolist(),
            "lean": None if worded else round(float(leans[group]), 2),
        }
        for group, name in enumerate(training["group"].values)
    }


def _period(study: Study, training: xr.Dataset) -> dict[str, Any]:
    """Personas from the period nearest the start, among those that had ended by the origin."""
    times = training["time"].values
    years = times.astype("datetime64[Y]").astype(int) + 1970 if times.dtype.kind == "M" else times
    ended = {period: abs(middle - years[0]) for period, (middle, end) in _PERIODS.items() if end <= years[-1]}
    return {"scenario.period": min(ended, key=ended.__getitem__)} if ended else {"scenario.population": None}


def survey_for(study: Study, history: xr.Dataset, train_until: Any) -> Survey:
    if not described(study).opinions or opinions_of(study).issues:
        raise WorkbenchError(
            f"The {study.environment.world} world has no opinions on one issue to fit to a survey. Give figures for "
            "its outcomes with wb.Observed(table), or use a study such as partisan-sorting."
        )
    waves = training_waves(history, train_until)
    history = usable(history, waves)
    if study.model.needs.fresh_answers:
        raise WorkbenchError(
            "Calibrating live agents would take weeks. Calibrate the fast approximation "
            f"({Setting('model.mind', 'distilled')}), then compare it with live agents by fit.live_check()."
        )
    study = aligned(study.replace({"evaluation.probes": {}}), history, waves)
    training = history.isel(time=slice(waves))
    known = _constants_for(training, train_until) if study.evaluation.learned else None
    if known:
        study = _with_tables(study, training, known)
    checked(study.replace({"simulator.record": "shares"}))
    Space(study.evaluation.priors).check(study)
    survey = Survey(study, history, waves, RandomWalk(study.evaluation.discrepancy))
    if known is None:
        return survey
    pace = pace_of(survey.as_waves, known, study.simulator.time_unit, is_in_the_catalogue="domain" in history.attrs)
    return replace(survey, form=pace)


def _constants_for(training: xr.Dataset, train_until: Any) -> constants.Constants:
    years = tables.years_of(training["time"].values)
    year = None if years is None else years[-1]
    if year is not None and training["time"].dtype.kind == "M":
        year -= 1  # A year's constants rest on a survey that may have run until its end.
    if year is not None and train_until is not None and not isinstance(origin := as_moment(train_until), str):
        year = origin
    return constants.known_in(year, tables=tables.has_cohorts(training))


def _with_tables(study: Study, training: xr.Dataset, known: constants.Constants) -> Study:
    """With the history's cohorts and ideologies, and a learned prior for each mechanism that the user left alone."""
    years_in_a_unit = DAYS[study.simulator.time_unit] / DAYS["year"]
    cohorts = tables.cohorts_of(training, years_in_a_unit) if tables.has_cohorts(training) else None
    leans = tables.leans_by_ideology(training) if tables.has_ideology(training) else {}
    study, changes = study.replace(opinions_of(study).with_tables(cohorts, leans)), {}
    for key, mechanism in opinions_of(study).mechanisms.items():
        if f"{mechanism.table}_n" in training and not mechanism.is_at_work and "domain" not in training.attrs:
            caution(
                f"The {mechanism.table} table is not used, so {key} is not fitted: the training waves have too few "
                "respondents in its cells, or too few groups."
            )
        given = study.evaluation.priors.get(key)
        is_the_users = key in study.evaluation.fixed or (given and not constants.is_learned(study, key, given))
        if mechanism.first_guess and not is_the_users:
            changes[f"evaluation.priors.{key}"] = (
                constants.prior_for(known, study, key) if mechanism.is_at_work else None
            )
    return study.replace(changes)

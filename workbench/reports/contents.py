"""What is published of a result: its finding, figures and tables, for groups and never for single people."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench import plots
from workbench.calibration.explanation import what_is_scored
from workbench.calibration.fit import Fit
from workbench.engine.clock import moment_label
from workbench.engine.run import study_of
from workbench.errors import WorkbenchError, counted
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect, arms_of, in_words
from workbench.metrics.likeness import against_people, has_people
from workbench.metrics.named import headline, outcomes
from workbench.metrics.personal import stories_for, story_title
from workbench.metrics.polarization import answer_shares
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.plots.forecasts import BASELINES, forecast_against
from workbench.plots.units import capitalised, meaning_and_unit
from workbench.reports import findings, predictions
from workbench.reports.caveats import caveats
from workbench.reports.course import of_course, of_effect
from workbench.reports.settings import agents_in_words, holds_people, parameter_table, settings_table
from workbench.reports.storage import runs_in
from workbench.worlds.base import described

SMALLEST_GROUP = 5
SCORES = "Scores on the held-out data"
_MAX_CELLS, _MAX_TIMES = 40_000, 200


@dataclass
class Contents:
    title: str
    finding: str
    trust: str
    notes: list[str]
    about: list[str] = field(default_factory=list)
    figures: list[Any] = field(default_factory=list)
    """The main one first."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    settings: pd.DataFrame = field(default_factory=pd.DataFrame)
    data: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The numbers behind the figures, one in each row."""
    course: xr.DataArray | None = None
    """For a time slider, over (arm, time, row, column)."""
    reference: xr.DataArray | None = None
    """Named shares to mark on the course's bars, over (time, row, column). Without them it has no bars."""
    threads_of: xr.Dataset | None = None


def contents_of(result: Any, by: str | None = None) -> Contents:
    """`by` is the column by which to group a poll or a pretest."""
    if isinstance(result, Poll | Pretest):
        return _of_prediction(result, by)
    return _of_fit(result) if isinstance(result, Fit) else _of_runs(result)


def scores_table(fit: Fit) -> pd.DataFrame:
    held = what_is_scored(fit)
    columns = {"crps_ratio": "Error, relative to no change", "coverage_90": f"Real {held} inside the 90% interval"}
    return fit.scores[list(columns)].rename(columns=columns, index=BASELINES).rename_axis("Forecast")


def fit_title(fit: Fit) -> str:
    attrs = fit.history.attrs
    return str(attrs.get("question") or f"A society fitted to {attrs.get('name', 'a survey')}")


def _thinned(count: int, by: float = 1) -> np.ndarray:
    kept = min(count, _MAX_TIMES, max(2, math.floor(count / max(by, 1))))
    return np.unique(np.linspace(0, count - 1, kept).round().astype(int))


def _title_of(run: xr.Dataset) -> str:
    if stories := stories_for(run):
        return story_title(*next(iter(stories.items())), study_of(run))
    study = study_of(run)
    return study.scenario.topic.question if "expected_share" in run else described(study).title


def _of_runs(result: Any) -> Contents:
    first = next(iter(runs_in(result).values()))
    study, has_opinions = study_of(first), "expected_share" in first
    extent = f"{counted(first.sizes['step'] - 1, 'step')} and {counted(first.sizes['replicate'], 'replicate')}"
    contents = Contents(
        _title_of(first),
        f"These are the answers of {study.scenario.agents:,} simulated people.",
        findings.trust_line(result),
        caveats(result),
        [f"The result is from {study.scenario.agents:,} {agents_in_words(study)}, over {extent}."],
        settings=settings_table(study),
    )
    if has_opinions and (wave := study.scenario.wave) is not None:
        contents.about.append(f"Their opinions start from the survey of {moment_label(wave)}.")
    if shared := (arms_of(result)[0] if isinstance(result, Effect) else study).scenario.interventions:
        where = "In every arm" if len(runs_in(result)) > 1 else "In this run"
        contents.about.append(f"{where}: {' + '.join(plan.as_met_in(study).in_words() for plan in shared)}.")
    if isinstance(result, Effect):
        contents.about.append(f"The intervention: {in_words(result)}.")
    contents.about += [f"The arm “{arm}”: {in_words(result[arm])}." for arm in getattr(result, "arms", ())]
    if not has_opinions:
        _add_outcomes(contents, result)
        _add_the_worlds_own(contents, first, is_alone=len(runs_in(result)) == 1)
        return contents
    sizes = first["group_share"].isel(step=0).min("replicate") * study.scenario.agents
    small = sizes["group_name"].values[sizes.values.round() < SMALLEST_GROUP]
    if len(small):
        result = _each_run(result, lambda run: _without(run, small))
        contents.notes.append(
            f"Groups of fewer than {SMALLEST_GROUP} are left out of every figure of opinion, since they could identify "
            "someone."
        )
    runs = runs_in(result)
    if "opinion" in first and len(small) < first.sizes["group_name"]:
        _add_outcomes(contents, result)
        shown = list(runs.values())[-1].isel(step=_thinned(first.sizes["step"]))
        if not isinstance(result, Effect | Comparison):
            contents.figures.insert(
                1, plots.story(shown) if stories_for(shown) and not len(small) else plots.opinions(shown)
            )
    shares = {arm: answer_shares(run).swap_dims(step="time") for arm, run in runs.items()}
    control = next(iter(shares.values()))
    start = control.copy(data=np.broadcast_to(control[0], control.shape)).rename("the start")
    _add_shares(contents, shares, control.rename("the control") if len(runs) > 1 else start)
    return contents


def _each_run(result: Any, change: Any) -> Any:
    if isinstance(result, Comparison):
        return replace(result, control=change(result.control), arms={n: change(r) for n, r in result.arms.items()})
    if isinstance(result, Effect):
        return replace(result, control=change(result.control), treated=change(result.treated))
    return change(result)


def _without(run: xr.Dataset, groups: np.ndarray) -> xr.Dataset:
    run = run.assign(expected_share=run["expected_share"].where(~run["group_name"].isin(groups)))
    return run.assign(opinion=run["opinion"].where(~run["group"].isin(groups))) if "opinion" in run else run


def _add_outcomes(contents: Contents, result: Any) -> None:
    runs = runs_in(result)
    first = next(iter(runs.values()))
    names, kept = headline(first), _thinned(first.sizes["step"])
    measured = {arm: outcomes(run) for arm, run in runs.items()}
    if not names:
        return
    contents.figures = [
        plots.measures.arms_over_time({arm: each[name].isel(step=kept) for arm, each in measured.items()}, first)
        for name in names
    ]
    words = [unit.label(meaning) for meaning, unit in (meaning_and_unit(first, name) for name in names)]
    means = np.stack([each.to_dataarray().mean("replicate").values[:, kept].T for each in measured.values()], axis=-1)
    places = {"arm": [""], "time": first["time"].values[kept], "row": words, "column": list(runs)}
    contents.course = course = xr.DataArray(means[None], places, list(places))
    contents.data = course[0].to_series().rename_axis(["time", "measure", "arm"]).rename("mean").reset_index()
    contents.tables["At the end"] = pd.DataFrame(means[-1], pd.Index(words, name="Measure"), list(runs))
    if isinstance(result, Effect):
        contents.finding = of_effect(result)
        contents.figures.insert(0, plots.effect(result))
        contents.tables["The effect at the end"] = findings.effect_table(result)
    elif isinstance(result, Comparison):
        contents.finding = findings.of_comparison(result)
        contents.figures.insert(0, plots.arms(result))
        contents.tables |= {f"The effect of the arm {arm}": findings.effect_table(result[arm]) for arm in result.arms}
        reference, asked = result.asked
        if reference is not None:
            contrasts = {name: asked[name] for name in asked.arms}
            contents.figures.insert(
                0, plots.arms(asked) if len(contrasts) > 1 else plots.effect(next(iter(contrasts.values())))
            )
            for name, contrast in contrasts.items():
                contents.tables[f"“{name}”, compared with “{reference}”"] = findings.effect_table(contrast)
        contents.tables[f"Arms ranked by the {meaning_and_unit(first, names[0])[0]}"] = result.table()
    else:
        contents.finding = findings.of_reaction(first) or of_course(first, measured["run"][names[0]])


def _add_the_worlds_own(contents: Contents, run: xr.Dataset, *, is_alone: bool) -> None:
    if has_people(run):
        distances = against_people(run).distances
        beside = [plots.against_people(run, name) for name in distances.index]
        contents.figures = beside + contents.figures if is_alone else contents.figures + beside
        contents.tables["Distance from people, with no intervention"] = distances
    study = study_of(run)
    if described(study).posts_per_thread and "action" in run:
        if holds_people(study):
            contents.notes.append("The posts are left out, since their authors may have been made from respondents.")
        else:
            contents.threads_of = run


def _add_shares(contents: Contents, shares: dict[str, xr.DataArray], reference: xr.DataArray) -> None:
    count = reference.sizes["time"]
    kept = _thinned(count, sum(values.size for values in shares.values()) / _MAX_CELLS)
    if len(kept) < count:
        contents.notes.append(f"To keep this small, the slider and its data hold {len(kept)} of {count} times.")
    reference = reference.isel(time=kept)
    labels = list(map(str, reference.coords.get("label", reference["answer"]).values))
    table = pd.concat({arm: values.isel(time=kept).to_series() for arm, values in shares.items()}, names=["arm"])
    contents.data = table.round(4).rename("share").reset_index()
    contents.data.insert(
        4, "label", contents.data["answer"].map(dict(zip(reference["answer"].values, labels, strict=True)))
    )
    places = {"time": reference["time"].values, "row": labels, "column": reference["group"].values}
    contents.reference = xr.DataArray(reference.values.swapaxes(1, 2), places, list(places), reference.name)
    values = np.stack([each.values[kept].swapaxes(1, 2) for each in shares.values()])
    contents.course = xr.DataArray(values, {"arm": list(shares)} | places, ["arm", *places])


def _of_fit(fit: Fit) -> Contents:
    size = (
        f"The society has {fit.study.scenario.agents:,} agents, fitted to data up to {moment_label(fit.train_until)}."
    )
    contents = Contents(
        fit_title(fit), findings.of_fit(fit), findings.trust_line(fit), caveats(fit), [f"{fit.explanation} {size}"]
    )
    contents.settings = settings_table(fit.study, without=fit.priors)
    with suppress(WorkbenchError):  # Nothing was held out, or nothing of it has a baseline.
        contents.tables[SCORES] = scores_table(fit)
        by_horizon = fit.scores_by_horizon["crps_ratio"].unstack("model").rename(columns=BASELINES)
        contents.tables["Error relative to no change, by time since the last training wave"] = by_horizon
        contents.notes.append("The error is the CRPS, which scores a whole forecast, bands included. Lower is better.")
    contents.tables["What was fitted"] = parameter_table(fit)
    if "share" not in fit.history:
        contents.figures = [plots.forecast(fit, metric=metric) for metric in fit.history["metric"].values]
        contents.tables["The training figures, beside the fitted ones"] = fit.figures
        contents.data = fit.figures.reset_index()
        return contents
    history = fit.history.assign(share=fit.history["share"].where(fit.history["n"] >= SMALLEST_GROUP))
    trained = history["n"].sel(time=slice(None, fit.train_until)).where(lambda n: n > 0).min("time") >= SMALLEST_GROUP
    observed = answer_shares(history).rename("the survey")
    # A baseline repeats the last wave, and so would give a small group's answers away.
    contents.figures = [forecast_against(fit, history.sel(group=trained.values), reveal=True)]
    if fit.holds_out:
        forecasts = {"society": fit.forecast} | {BASELINES[name]: draws for name, draws in fit.baselines.items()}
        shares = {f"{name} forecast": draws.mean("draw").where(trained) for name, draws in forecasts.items()}
        _add_shares(contents, shares, observed.sel(time=fit.forecast["time"]))
    else:
        _add_shares(contents, {"survey": observed}, observed)
    if ((history["n"] > 0) & (history["n"] < SMALLEST_GROUP)).any():
        contents.notes.append(f"Waves with fewer than {SMALLEST_GROUP} respondents in a group are left out.")
    return contents


def _of_prediction(result: Poll | Pretest, by: str | None) -> Contents:
    poll = result.baseline if isinstance(result, Pretest) else result
    settings = {"model": poll.accuracy.model, "describe": poll.people.describe}
    if isinstance(result, Pretest):
        contents = Contents(
            result.question.text, findings.of_pretest(result), findings.trust_line(result), [result.caveat(by)]
        )
        contents.figures, contents.tables = (
            [plots.prediction(result, by=by)],
            dict([findings.pretest_table(result, by)]),
        )
        settings |= result.conditions
    else:
        by, first = by or "group", next(iter(poll.questions))
        notes = [f"{name}: {poll.caveat(name, by)}" for name in poll.questions]
        contents = Contents(
            poll.questions[first].text, findings.of_poll(poll, first, by), findings.trust_line(poll), notes
        )
        contents.figures = [plots.prediction(result, name, by=by) for name in poll.questions]
        contents.tables = {
            f"{capitalised(name)}: {asked.text}": poll.table(name, by) for name, asked in poll.questions.items()
        }
        for table in (table for table in contents.tables.values() if "real" in table):
            if len(small := table[table["answered"].between(1, SMALLEST_GROUP - 1)]):
                raise WorkbenchError(
                    f"The group {small.index[0][0]!r} has under {SMALLEST_GROUP} real answers, which a page would give "
                    'away. Group by another column, as in wb.export.write(poll, path, "everyone"), or export a table.'
                )
    people = counted(len(poll.people), "description")
    contents.about = [f"The language model {poll.accuracy.model} predicted answers for {people} of people."]
    for name, shares in poll.totals.items():
        source = (
            "the pilot's first condition" if getattr(result, "pilot", None) is not None else f"totals {name}".strip()
        )
        settings[source] = ", ".join(f"{share:.3g}" for share in shares)
    contents.settings = pd.DataFrame({"Value": settings}).rename_axis("Setting")
    contents.data = predictions.tidy(result, by)
    return contents

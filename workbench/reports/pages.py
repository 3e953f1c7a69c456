"""One offline HTML page of a result, for someone without Python. It holds figures for groups, never for people."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, get_origin

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from workbench import plots
from workbench.calibration.fit import Fit
from workbench.engine import registry
from workbench.engine.clock import moment_label
from workbench.engine.run import study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, counted
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect, in_words
from workbench.files.atomic import write_text
from workbench.files.spreadsheet import as_csv
from workbench.metrics.likeness import against_people, has_people
from workbench.metrics.named import headline, name_in_words, outcomes
from workbench.metrics.personal import stories_for
from workbench.metrics.polarization import answer_shares
from workbench.plots.forecasts import forecast_against
from workbench.plots.people import answer_bars
from workbench.reports.caveats import caveats
from workbench.reports.html import offline_page
from workbench.reports.prediction_page import SMALLEST_GROUP
from workbench.reports.storage import runs_in
from workbench.worlds.base import described

MAX_BYTES = 10_000_000
_SCORES = "Scores on the held-out waves (a ratio below 1 beats no change)"
_TERMS = (
    "CRPS is the error of a whole forecast, bands included, and lower is better. Persistence assumes no change. "
    "Contraction is the share of a prior's variance that the data removed."
)
_MAX_CELLS, _MAX_FRAMES = 40_000, 200


@dataclass
class _Content:
    """`shares` and `reference` are over (time, group, answer)."""

    question: str
    summary: str
    shares: dict[str, xr.DataArray]
    reference: xr.DataArray
    reference_name: str
    figures: dict[str, list[Any]] = field(default_factory=dict)
    """By arm; those under "" show with every arm."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)


def write_page(result: Any, path: str | os.PathLike[str]) -> None:
    if isinstance(result, Fit) and "share" not in result.history:
        write_text(path, _page_of_figures(result))
        return
    if not isinstance(result, Fit) and "expected_share" not in next(iter(runs_in(result).values())):
        write_text(path, _page_of_outcomes(result))
        return
    content = _of_fit(result) if isinstance(result, Fit) else _of_runs(result)
    count, cells = content.reference.sizes["time"], sum(shares.size for shares in content.shares.values())
    kept = _thinned(count, max(count / _MAX_FRAMES, cells / _MAX_CELLS))
    if len(kept) < count:
        content.notes.append(f"To keep this file small, the slider and the CSV hold {len(kept)} of {count} times.")
    shares = {arm: values.isel(time=kept) for arm, values in content.shares.items()}
    reference = content.reference.isel(time=kept)
    top = 1.05 * max(np.nan_to_num(values).max() for values in (reference, *shares.values())) or 1
    bars = answer_bars(reference[0], reference[0], content.reference_name, "Answers of each group", top)
    figures = {"bars": hv.render(bars, backend="bokeh")}
    for index, renderer in enumerate(figures["bars"].renderers):
        renderer.name = f"bars {index}"
    panels = [(arm, figure) for arm, drawn in content.figures.items() for figure in drawn]
    figures |= {f"figure {index}": hv.render(figure, backend="bokeh") for index, (_, figure) in enumerate(panels)}
    table = pd.concat({arm: values.to_series() for arm, values in shares.items()}, names=["arm"]).round(4)
    page = offline_page(
        "shared.html",
        figures,
        content=content,
        settings=content.settings,
        panels=[arm for arm, _ in panels],
        notes=[*caveats(result), *content.notes],
        data={
            "arms": [_listed(values) for values in shares.values()],
            "reference": _listed(reference),
            "times": [moment_label(time) for time in reference["time"].values],
            "csv": as_csv(table.rename("share").reset_index()),
        },
    )
    if (size := len(page.encode())) > MAX_BYTES:
        raise WorkbenchError(
            f"The page would be {size / 1e6:.0f} MB, and the limit is {MAX_BYTES / 1e6:.0f}. Export fewer arms or "
            "groups, such as one effect of a comparison."
        )
    write_text(path, page)


def _page_of_outcomes(result: Any) -> str:
    """For the worlds that have no opinions."""
    runs = runs_in(result)
    first = next(iter(runs.values()))
    study, names, notes = study_of(first), headline(first), caveats(result)
    effects = (
        {"treated": result} if isinstance(result, Effect) else {arm: result[arm] for arm in getattr(result, "arms", ())}
    )
    thinned = {
        arm: outcomes(run).isel(step=_thinned(first.sizes["step"], first.sizes["step"] / _MAX_FRAMES))
        for arm, run in runs.items()
    }
    figures = [
        plots.measures.arms_over_time({arm: each[name] for arm, each in thinned.items()}, first) for name in names
    ]
    tables = {"At the end": pd.DataFrame({arm: each.isel(step=-1).mean().to_pandas() for arm, each in thinned.items()})}
    for arm, effect in effects.items():
        tables[f"The effect of the arm {arm}, with 95% intervals"] = effect.summary()
        notes.append(f"The arm {arm}: {in_words(effect)}.")
    if has_people(first):
        distances = against_people(first).distances
        figures += [plots.against_people(first, name) for name in distances.index]
        tables["Distance from people, in the control" if effects else "Distance from people"] = distances
    summary = f"{study.scenario.agents:,} simulated people, over {_extent(first)}."
    return _plain_page(study, summary, figures, tables, notes, _settings(study))


def _page_of_figures(fit: Fit) -> str:
    """For a fit to observed figures."""
    origin = moment_label(fit.train_until)
    summary = (
        f"{fit.explanation} The society has {fit.study.scenario.agents:,} agents, fitted to figures up to {origin}."
    )
    figures = [plots.forecast(fit, metric=metric) for metric in fit.history["metric"].values]
    tables = {
        "Parameters, with 90% intervals": fit.summary(),
        "The training figures, beside the fitted ones": fit.figures,
    }
    with suppress(WorkbenchError):
        tables = {_SCORES: fit.scores} | tables
    return _plain_page(fit.study, summary, figures, tables, [*caveats(fit), _TERMS], _fixed_settings(fit))


def _plain_page(
    study: Study, summary: str, figures: list[Any], tables: dict[str, Any], notes: list[str], settings: dict[str, Any]
) -> str:
    drawn = {str(index): hv.render(figure, backend="bokeh") for index, figure in enumerate(figures)}
    about = {"title": described(study).title, "summary": summary, "settings": settings}
    return offline_page("outcomes.html", drawn, tables=tables, notes=notes, **about)


def _extent(run: xr.Dataset) -> str:
    return f"{counted(run.sizes['step'] - 1, 'step')} and {counted(run.sizes['replicate'], 'replicate')}"


def _fixed_settings(fit: Fit) -> dict[str, Any]:
    return {key: value for key, value in _settings(fit.study).items() if key not in fit.priors}


def _thinned(count: int, by: float) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, min(count, max(2, math.floor(count / max(by, 1))))).round().astype(int))


def _listed(values: xr.DataArray) -> list[Any]:
    return np.where(np.isnan(values), None, values.values.astype(float).round(4)).tolist()  # type: ignore[call-overload]


def _of_runs(result: Any) -> _Content:
    runs = runs_in(result)
    first = next(iter(runs.values()))
    study, kept = study_of(first), _thinned(first.sizes["step"], first.sizes["step"] / _MAX_FRAMES)
    sizes = first["group_share"].isel(step=0).min("replicate") * study.scenario.agents
    small = sizes["group_name"].values[sizes.values.round() < SMALLEST_GROUP]
    runs = {arm: _without(run, small) for arm, run in runs.items()}
    shares = {arm: answer_shares(run).swap_dims(step="time") for arm, run in runs.items()}
    control = next(iter(shares.values()))
    content = _Content(
        study.scenario.topic.question,
        f"{study.scenario.agents:,} simulated people with the {study.model.mind} mind, over {_extent(first)}.",
        shares,
        control if len(runs) > 1 else control.copy(data=np.broadcast_to(control[0], control.shape)),
        "control" if len(runs) > 1 else "at the start",
    )
    content.settings = _settings(study)
    if isinstance(result, Comparison):
        content.notes += [f"The arm {arm}: {in_words(result[arm])}." for arm in result.arms]
    if len(small):
        content.notes.append(f"Groups of fewer than {SMALLEST_GROUP} are left out, since they could identify someone.")
    if "opinion" not in first or len(small) == first.sizes["group_name"]:
        return content
    for arm, run in runs.items():
        run = run.isel(step=kept)
        content.figures[arm] = [plots.opinions(run), plots.measure(run, "variance")]
        if stories_for(run) and not len(small):
            content.figures[arm][0] = plots.story(run)
        if arm != "control" and len(runs) > 1:
            # Replacing keeps a fitted effect's own intervals.
            effect = type(result) if isinstance(result, Effect) else Effect
            content.figures[arm][1] = plots.effect(effect(runs["control"].isel(step=kept), run))
    if isinstance(result, Effect) and not len(small):
        content.summary += f" In the treated arm: {in_words(result)}."
        content.tables["The effect at the end, with 95% intervals"] = result.summary()[["mean", "low", "high"]]
    elif isinstance(result, Comparison) and not len(small):
        name = name_in_words(first, headline(first)[0])
        content.tables[f"Each arm's effect on the {name} at the end, with 95% intervals"] = result.table()
    return content


def _settings(study: Study) -> dict[str, Any]:
    """Numbers and choices only: the rest can hold respondents' details, or a path."""
    shown = {}
    for part, section in study:
        for name, info in type(section).model_fields.items():
            is_choice = get_origin(info.annotation) is Literal or name in registry.KINDS
            value = getattr(section, name)
            if study.environment.reads(f"{part}.{name}") and (is_choice or isinstance(value, int | float)):
                shown[f"{part}.{name}"] = value
    return shown


def _without(run: xr.Dataset, groups: np.ndarray) -> xr.Dataset:
    if not len(groups):
        return run
    run = run.assign(expected_share=run["expected_share"].where(~run["group_name"].isin(groups)))
    return run.assign(opinion=run["opinion"].where(~run["group"].isin(groups))) if "opinion" in run else run


def _of_fit(fit: Fit) -> _Content:
    history = fit.history.assign(share=fit.history["share"].where(fit.history["n"] >= SMALLEST_GROUP))
    trained = history["n"].sel(time=slice(None, fit.train_until)).where(lambda n: n > 0).min("time") >= SMALLEST_GROUP
    observed, origin = answer_shares(history), moment_label(fit.train_until)
    summary = f"{fit.explanation} The society has {fit.study.scenario.agents:,} agents, fitted to waves up to {origin}."
    content = _Content(fit.study.scenario.topic.question, summary, {"survey": observed}, observed, "survey")
    content.tables["Parameters, with 90% intervals"] = fit.summary()
    content.settings = _fixed_settings(fit)
    content.notes.append(_TERMS)
    # A baseline repeats the last wave, and so would give a small group's answers away.
    content.figures[""] = [forecast_against(fit, history.sel(group=trained.values), reveal=True)]
    if fit.holds_out:
        forecasts = {"society": fit.forecast, **fit.baselines}
        content.shares = {f"{n} forecast": draws.mean("draw").where(trained) for n, draws in forecasts.items()}
        content.reference = observed.sel(time=fit.forecast["time"])
        content.tables = {_SCORES: fit.scores} | content.tables
        by_horizon = fit.scores_by_horizon["crps_ratio"].unstack("model")
        content.tables["Scores by horizon: that ratio, by time since the last training wave"] = by_horizon
    if ((history["n"] > 0) & (history["n"] < SMALLEST_GROUP)).any():
        content.notes.append(f"Waves with fewer than {SMALLEST_GROUP} respondents in a group are left out.")
    return content

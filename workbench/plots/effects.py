"""What interventions changed."""

from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect, arms_of, in_words
from workbench.metrics.measure import headline, measure, measure_named
from workbench.metrics.personal import stories_for
from workbench.plots import style
from workbench.words import capitalised

_ENDS = ["mean", "low", "high"]


def effect(result: Effect, metric: str | None = None) -> Any:
    """The change that an intervention caused, over time, with its 95% interval.

    Parameters
    ----------
    result
        From `wb.counterfactual`.
    metric
        The measure's name. By default, the world's foremost outcome.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> effect = wb.counterfactual(study, wb.interventions.Payment(0.2, at=5), replicates=4)
    >>> figure = wb.plots.effect(effect)
    """
    metric = metric or headline(result.control)[0]
    course = result.over_time([metric]).isel(metric=0).dropna("step", subset=["mean"])
    shown = measure_named(metric, result.control)
    name, unit = shown.label, shown.unit
    course = course * (100 if unit.is_share else 1)
    layers = [
        style.band(course["time"], course["low"], course["high"], style.PALETTE[2]),
        style.line(course["time"], course["mean"], style.PALETTE[2]),
        style.rule(0),
    ]
    if course.sizes["step"] == 1:
        layers += [style.dots(course["time"], course["mean"], style.PALETTE[2])]
        layers += [style.strokes(course["time"], course["low"], course["time"], course["high"], style.PALETTE[2])]
    title = f"Effect on the {name}, with its 95% interval"
    starts, note = _starts(result)
    across = style.footnoted(style.time_label(result.control), note)
    return style.figure([*layers, *starts], title, across, shown.axis_of_changes)


def _starts(result: Effect) -> tuple[list[Any], str]:
    """A line where each intervention begins, and a note that says what it is."""
    (study, added, lacking), run = arms_of(result), result.control
    steps = {plan.start_step(study.clock) for plan in (*added, *lacking)} & set(run["step"].values[1:])
    lines = [style.rule(run["time"].sel(step=step).values[()], vertical=True) for step in sorted(steps)]
    stories = stories_for(result.treated) if study.model.uses_language else {}
    note = [f"{'At the upright line' if lines else 'The intervention'}: {in_words(result)}."]
    return lines, " ".join([*note, *(f"“{name}” is the story “{text}”" for name, text in stories.items())])


def worlds(result: Effect, metric: str | None = None) -> Any:
    """A measure in both arms. Each band holds 90% of an arm's replicates.

    Parameters
    ----------
    result
        From `wb.counterfactual`.
    metric
        The measure's name. By default, the world's foremost outcome.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> effect = wb.counterfactual(study, wb.interventions.Payment(0.2, at=5), replicates=4)
    >>> figure = wb.plots.worlds(effect)
    """
    metric = metric or headline(result.control)[0]
    layers = []
    added = arms_of(result)[1]
    treated = (added[0].menu_label or type(added[0]).__name__) if len(added) == 1 else "treated"
    for arm, run, colour in (("control", result.control, style.INK), (treated, result.treated, style.PALETTE[2])):
        values = measure(run, [metric])[metric]
        layers += style.spread(values, colour, arm)
    shown = measure_named(metric, result.control)
    name, unit = shown.label, shown.unit
    title, across = f"The {name}, with and without the intervention", style.time_label(result.control)
    starts, note = _starts(result)
    across = style.footnoted(across, f"Each band holds 90% of an arm's runs. {note}")
    return style.figure([*layers, *starts], title, across, shown.axis, **style.percent("y", when=unit.is_share))


def arms(result: Comparison, metric: str | None = None) -> Any:
    """Each arm's effect with its 95% interval, ranked; or a dose-response curve.

    Parameters
    ----------
    result
        From `wb.compare`.
    metric
        The measure's name. By default, the world's foremost outcome.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> doses = wb.compare(study, wb.interventions.Payment(0), doses={"amount": [0.1, 0.2]}, replicates=3)
    >>> figure = wb.plots.arms(doses)
    """
    metric = metric or headline(result.control)[0]
    shown = measure_named(metric, result.control)
    name, unit = shown.label, shown.unit
    table = result.table(metric)[_ENDS] * (100 if unit.is_share else 1)
    if result.dose is None or not pd.api.types.is_numeric_dtype(table.index):
        return _rows(table, f"Effect of each arm on the {name}, with 95% intervals", shown.axis_of_changes)
    table, colour = table.sort_index(), style.PALETTE[2]
    layers = [
        style.band(table.index, table["low"], table["high"], colour),
        style.line(table.index, table["mean"], colour),
    ]
    layers += [style.dots(table.index, table["mean"], colour), style.rule(0)]
    title = f"Effect on the {name} by dose, with 95% intervals"
    return style.figure(layers, title, capitalised(result.dose), shown.axis_of_changes)


def intervals(
    table: pd.DataFrame,
    title: str = "Effects, with 95% intervals",
    label: str = "Change caused by the intervention, in the measure's own units",
) -> Any:
    """Any table with `mean`, `low` and `high`, such as `effect.by_group()` or `effect.spillover()`.

    Parameters
    ----------
    table
        A row for each interval.
    title, label
        The figure's title, and what its axis shows.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> effect = wb.counterfactual(study, wb.interventions.Payment(0.2, at=5), replicates=4)
    >>> figure = wb.plots.intervals(effect.summary())
    """
    if not isinstance(table, pd.DataFrame) or not set(_ENDS) <= set(table.columns):
        raise WorkbenchError(
            "This draws a table with mean, low and high. For an effect over time, use wb.plots.effect."
        )
    return _rows(table, title, label)


def _rows(table: pd.DataFrame, title: str, label: str) -> Any:
    rows, colour = list(range(len(table), 0, -1)), style.PALETTE[2]
    layers = [
        style.strokes(table["low"], rows, table["high"], rows, colour, line_width=2),
        style.dots(table["mean"], rows, colour, size=9),
        style.rule(0, vertical=True),
    ]
    return style.figure(layers, title, label, "", **style.rows(table.index, around=table[["low", "high"]]))

"""A planted story: its course in each group, and the family tree of its wordings."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.run import one_replicate, require, study_of
from workbench.errors import WorkbenchError, check_known
from workbench.metrics import stories
from workbench.metrics.measure import measure
from workbench.metrics.personal import OF_STORIES, stories_for
from workbench.plots import style
from workbench.words import capitalised

_MOST_WORDINGS, _LONGEST_LABEL = 16, 130


def story(run: xr.Dataset, name: str | None = None, kind: str = "belief", *, rule: Any = None) -> Any:
    """A story's course in each group. Bands hold 90% of the replicates.

    Parameters
    ----------
    run
        One in which it was planted.
    name
        The story's; by default, the first one's.
    kind
        "belief", "reach" or "shares".
    rule
        A time to mark with a line.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> rumour = wb.interventions.Plant("rumour", "The ballots were burned.")
    >>> run = wb.simulate(wb.study("public-square", {"scenario.interventions": [rumour], "simulator.steps": 5}))
    >>> figure = wb.plots.story(run, "rumour", "reach")
    """
    name = _chosen(run, name)
    check_known("measure of a story", [kind], OF_STORIES)
    layers, top = [], 0.01
    for group, colour in style.colours(list(run["group_name"].values)).items():
        values = measure(run, [metric := f"{kind}:{name}:{group}"])[metric]
        layers += style.spread(values, colour, group)
        top = max(top, values.max().item())
    title = f"{OF_STORIES[kind].format(f'“{name}”')}, by group"
    unit = "Per person" if kind == "shares" else "Share of the group"
    layers += style.marking(rule)
    look = {"ylim": (0, 1.08 * top), **style.percent("y", when=kind != "shares")}
    study, responses = study_of(run), []
    for plan in study.scenario.interventions:
        if getattr(plan, "story", None) == name and (step := plan.start_step(study.clock)) in run["step"]:
            layers.append(style.rule(run["time"].sel(step=step).values[()], vertical=True))
            responses.append(f"At an upright line: {plan.in_words(study)}.")
    words = [f"The story: “{stories_for(run)[name]}”"] if study.model.uses_language else []
    across = style.footnoted(style.time_label(run), " ".join([*words, *responses]))
    return style.figure(layers, capitalised(title), across, unit, **look)


def wordings(run: xr.Dataset, name: str | None = None, *, replicate: int = 0, rule: Any = None) -> Any:
    """A story's family tree. Each wording hangs from a dot on its parent, and is thicker the more remember it.

    Parameters
    ----------
    run
        One in which it was planted.
    name
        The story's; by default, the first one's.
    replicate
        Which of the run's replicates.
    rule
        A time to mark with a line.

    Returns
    -------
    holoviews.Overlay
        A figure of up to 16 wordings: the most remembered, with their ancestors.

    Examples
    --------
    >>> import workbench as wb
    >>> rumour = wb.interventions.Plant("rumour", "The ballots were burned.")
    >>> run = wb.simulate(wb.study("public-square", {"scenario.interventions": [rumour], "simulator.steps": 5}))
    >>> figure = wb.plots.wordings(run)
    """
    name, one = _chosen(run, name), one_replicate(run, replicate)
    table = stories.wordings(one)
    table = table[table["story"] == name].set_index("wording")
    if table.empty:
        raise WorkbenchError(f"No one told {name!r} in this run. Pass the arm in which it was planted.")
    order = list(_descendants(table.loc[_most_remembered(table)], 0))
    rows, times = {wording: len(order) - place for place, wording in enumerate(order)}, one["time"].to_pandas()
    children = table.loc[order[1:]]
    born = times[children["born"]].to_numpy()
    layers = [style.strokes(born, children["parent"].map(rows), born, children.index.map(rows), "#999999")]
    for wording, row in rows.items():
        held = stories.carriers(one, replicate, name, wording)
        half = np.where(held > 0, 0.03 + 0.42 * np.sqrt(held / max(table["peak"].max(), 1)), 0)
        layers.append(style.band(times, row - half, row + half, style.PALETTE[4 if wording else 1], alpha=0.8))
    layers.append(style.dots(born, children["parent"].map(rows), style.INK, hollow=True))
    ticks = [(row, style.short(table["text"][wording], _LONGEST_LABEL)) for wording, row in rows.items()]
    part = f" ({len(order)} of {len(table)})" if len(order) < len(table) else ""
    look = {"yticks": ticks, "ylim": (0.4, len(order) + 0.6), "height": 140 + 30 * len(order)}
    key = "The original is on top. Each retelling hangs from a dot on its source, and is thicker when more remember it."
    across = style.footnoted(style.time_label(run), key)
    return style.figure([*layers, *style.marking(rule)], f"Wordings of “{name}”{part}", across, "", **look)


def _chosen(run: xr.Dataset, name: str | None) -> str:
    require(run, "A story's figure")
    if not (known := stories_for(run)):
        raise WorkbenchError("No story was planted in this run. See wb.interventions.Plant.")
    name = next(iter(known)) if name is None else name
    check_known("story", [name], known)
    return name


def _most_remembered(table: pd.DataFrame) -> list[int]:
    kept = {0}
    for wording in table.sort_values("peak", ascending=False, kind="stable").index:
        line = set()
        while wording not in kept:
            line.add(wording)
            wording = table["parent"][wording]
        if len(kept | line) <= _MOST_WORDINGS:
            kept |= line
    return sorted(kept)


def _descendants(table: pd.DataFrame, wording: int) -> Iterator[int]:
    yield wording
    for child in table[table["parent"] == wording].sort_values("born", kind="stable").index:
        yield from _descendants(table, child)

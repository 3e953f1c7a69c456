"""Figures of polls and pretests."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.plots import style

_SPREAD = 0.6  # Of the space between rows, that a row's groups take up.


def prediction(result: Poll | Pretest, question: str | None = None, *, by: str | None = None) -> Any:
    """A poll's shares or a pretest's effects, with their 90% intervals. Real answers are hollow dots.

    Parameters
    ----------
    result
        From `wb.ask` or `wb.pretest`.
    question
        Of a poll, which one. By default, the first.
    by
        The column whose groups to show. By default a poll shows the respondents' groups, and a pretest everyone.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> police = wb.Question("How much do you trust the police?", ["not at all", "a little", "a lot"])
    >>> figure = wb.plots.prediction(wb.ask(wb.respondents("us-adults"), {"police": police}))
    """
    if isinstance(result, Poll):
        name = next(iter(result.questions)) if question is None else question
        table = result.table(name, by or "group").drop(columns="answered", errors="ignore") * 100
        label = "Share of the group (%)" if result.has_level(name) else "Difference from everyone (percentage points)"
        title = f"Predicted: {style.short(result.questions[name].text, 80)}"
        return _dots(table.rename(columns={"difference": "predicted"}), title, label)
    if not isinstance(result, Pretest):
        raise WorkbenchError(f"This draws a poll or a pretest, and got a {type(result).__name__}.")
    table = result.summary(by) if by else pd.concat({"everyone": result.summary()})
    control = next(iter(result.conditions))
    table = table.drop(index=control, level=1).drop(columns="mean").rename(columns={"effect": "predicted"})
    label = f'Points of the scale, toward "{style.short(result.question.ends[1])}"'
    return _dots(table, f"Predicted effects, against {style.short(control)}", label)


def _dots(table: pd.DataFrame, title: str, label: str) -> Any:
    """From a table by group and row."""
    groups, names = table.index.unique(0), table.index.unique(1)
    layers = [style.rule(0, vertical=True)]
    for number, (group, colour) in enumerate(style.colours(list(groups)).items()):
        own = table.loc[group]
        places = np.arange(len(names), 0, -1) + _SPREAD * (0.5 - (number + 0.5) / len(groups))
        layers.append(style.strokes(own["low"], places, own["high"], places, colour, line_width=2))
        layers.append(style.dots(own["predicted"], places, colour, group if len(groups) > 1 else "", size=9))
        if "real" in own:
            layers.append(style.dots(own["real"], places, style.INK, "" if number else "real answers", hollow=True))
    options = style.rows([style.short(name) for name in names], around=table)
    height = 130 + len(names) * min(16 + 14 * len(groups), 120)
    return style.figure(layers, title, f"{label}, with 90% intervals", "", **options | {"height": height})

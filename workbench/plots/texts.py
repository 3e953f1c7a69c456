"""What was said."""

import itertools
import textwrap
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.plots import style


def narratives(found: xr.Dataset, *, rule: Any = None) -> Any:
    """Each narrative's share of the talk: stacked if they were found, and as lines if they were followed.

    Parameters
    ----------
    found
        From `wb.narratives`.
    rule
        A time to mark with a line.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> import pandas as pd
    >>> texts = ["Taxes are too high.", "Cut taxes now.", "Our schools need money.", "Fund the schools."]
    >>> posts = pd.DataFrame({"time": [1, 2, 1, 2], "group": ["right", "right", "left", "left"], "text": texts})
    >>> figure = wb.plots.narratives(wb.narratives(posts, count=2))
    """
    if found.attrs.get("followed"):
        return _followed(found, rule)
    shares = _pooled(found, "prevalence")
    layers, floor = [], np.zeros(len(shares))
    for narrative, colour in zip(found["narrative"].values, itertools.cycle(style.THEMES)):
        top = floor + shares.sel(narrative=narrative).values
        words = style.plain(f"{narrative}: {found.get('sentence', found['keywords']).sel(narrative=narrative).item()}")
        label = textwrap.shorten(words, 42, placeholder="…")
        layers.append(style.band(shares["time"], floor, top, colour, 0.85, label))
        floor = top
    return style.figure(
        [*layers[::-1], *style.marking(rule)],
        "The main narratives",
        style.time_label(found),
        "Share of texts",
        ylim=(0, 1),
        **style.percent("y"),
    )


def _pooled(found: xr.Dataset, name: str) -> xr.DataArray:
    shares = found[name]
    if "replicate" in shares.dims:
        shares = (shares * found["n"]).sum("replicate") / found["n"].sum("replicate")
    return shares.dropna(shares.dims[0])


def _followed(found: xr.Dataset, rule: Any) -> Any:
    dashes = {"support": "solid", "rebuttal": "dashed"} if "support" in found else {"prevalence": "solid"}
    layers = []
    for narrative, colour in style.colours(list(found["narrative"].values)).items():
        for name, dash in dashes.items():
            shares = _pooled(found, name).sel(narrative=narrative)
            label = f"{narrative}: {name}" if "support" in found else narrative
            layers.append(style.line(shares["time"], shares, colour, label, line_dash=dash))
    layers += [style.rule(0), *style.marking(rule)]
    return style.figure(
        layers, "The narratives followed", style.time_label(found), "Share of texts", **style.percent("y")
    )


def partisan_words(table: pd.DataFrame, count: int = 8) -> Any:
    """The words most typical of each group. Takes what `workbench.measures.partisan_words` returns.

    Parameters
    ----------
    table
        From `wb.measures.partisan_words`.
    count
        How many words to show for each group.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> import pandas as pd
    >>> texts = ["Taxes are too high.", "Cut taxes now.", "Our schools need money.", "Fund the schools."]
    >>> posts = pd.DataFrame({"time": [1, 2, 1, 2], "group": ["right", "right", "left", "left"], "text": texts})
    >>> figure = wb.plots.partisan_words(wb.measures.partisan_words(posts, ("left", "right")))
    """
    shown = table if len(table) <= 2 * count else pd.concat([table.head(count), table.tail(count)])
    rows, layers = np.arange(len(shown), 0, -1), [style.rule(0, vertical=True)]
    for (group, colour), side in zip(
        style.colours(list(table.columns[:2])).items(), (shown["z"] < 0, shown["z"] >= 0), strict=True
    ):
        layers.append(style.dots(shown["z"][side], rows[side], colour, group))
    return style.figure(
        layers,
        "The words that set the groups apart",
        "z-score of the log-odds",
        "",
        **style.rows(shown.index, around=shown["z"]),
    )

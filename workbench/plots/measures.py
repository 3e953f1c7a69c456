"""Opinions, and any measure of them, over time."""

from typing import Any

import xarray as xr

from workbench.metrics import named
from workbench.metrics.polarization import polarization
from workbench.plots import style


def opinions(data: xr.Dataset) -> Any:
    """Each group's mean opinion in a run or a history."""
    means = polarization(data, measures=["mean"])["group_mean"]
    colours = style.colours(list(means["group"].values))
    layers = [
        layer for group, colour in colours.items() for layer in style.spread(means.sel(group=group), colour, group)
    ]
    ticks = style.scale_ticks(data)
    limits = (ticks[0][0], ticks[-1][0])
    return style.figure(layers, "Mean opinion of each group", style.time_label(data), "", yticks=ticks, ylim=limits)


def measure(run: xr.Dataset, name: str = "group_gap", *, history: xr.Dataset | None = None) -> Any:
    """One measure over time, with the same measure of a survey history beside it if one is given."""
    values = named.measure(run, [name])[name]
    layers = style.spread(values, style.PALETTE[0], "simulated" if history is not None else "")
    if history is not None:
        real = polarization(history, measures=[name])[name]
        layers.append(style.dots(real["time"], real, style.INK, "survey"))
    return style.figure(layers, values.attrs.get("long_name", name), style.time_label(run), name.replace("_", " "))

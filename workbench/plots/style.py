"""One look for every figure."""

import functools
import json
import sys
from collections.abc import Sequence
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
import xarray as xr

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A7A7A", "#000000")
PARTIES = {"Democrat": "#0072B2", "Independent": "#7A7A7A", "Republican": "#D55E00"}
INK = "#333333"


@functools.cache
def _load_in_notebook() -> None:
    """Put the plotting library into the notebook itself, so that figures show with no connection."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and not getattr(hv.extension, "_loaded", False):
        hv.extension("bokeh", inline=True, logo=False)


def colours(names: Sequence[Any]) -> dict[Any, str]:
    if all(name in PARTIES for name in names):
        return {name: PARTIES[name] for name in names}
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(names)}


def plain(text: Any) -> str:
    """Text that Bokeh will not read as TeX, nor HoloViews as a template."""
    return str(text).replace("$$", "$ $").replace("\\", "\u29f5").replace("{", "(").replace("}", ")")


def line(x: Any, y: Any, colour: str, label: str = "", **options: Any) -> Any:
    curve = hv.Curve((np.asarray(x), np.asarray(y)), "x", "y", label=plain(label))
    return curve.opts(color=colour, line_width=2, backend="bokeh", **options)


def band(x: Any, low: Any, high: Any, colour: str, alpha: float = 0.18) -> Any:
    area = hv.Area((np.asarray(x), np.asarray(low), np.asarray(high)), "x", ["y", "y2"])
    return area.opts(color=colour, alpha=alpha, line_alpha=0, backend="bokeh")


def dots(x: Any, y: Any, colour: str, label: str = "", *, hollow: bool = False) -> Any:
    points = hv.Scatter((np.asarray(x), np.asarray(y)), "x", "y", label=plain(label))
    return points.opts(line_color=colour, fill_color="white" if hollow else colour, size=6, backend="bokeh")


def rule(value: Any, *, vertical: bool = False) -> Any:
    return (hv.VLine if vertical else hv.HLine)(value).opts(
        color=INK, line_width=1, line_dash="dotted", backend="bokeh"
    )


def figure(layers: Sequence[Any], title: str, xlabel: str, ylabel: str, **options: Any) -> Any:
    _load_in_notebook()
    defaults = {
        "responsive": True,
        "height": 340,
        "legend_position": "right",
        "legend_opts": {"border_line_alpha": 0},
        "show_grid": True,
        "gridstyle": {"grid_line_color": "#EEEEEE"},
        "toolbar": "above",
        "active_tools": [],
        "shared_axes": False,
        "backend_opts": {"plot.toolbar.autohide": True, "plot.toolbar.logo": None},
        "fontsize": {"title": "12pt", "labels": "10pt", "ticks": "9pt", "legend": "9pt"},
    }
    labels = {"title": plain(title), "xlabel": plain(xlabel), "ylabel": plain(ylabel)}
    return hv.Overlay(list(layers)).opts(backend="bokeh", **labels, **(defaults | options))


def time_label(data: xr.Dataset) -> str:
    simulator = json.loads(data.attrs.get("study", "{}")).get("simulator")
    if data["time"].dtype.kind == "M":
        return "Date"
    if simulator is None:
        return "Time"
    return f"{simulator['time_unit'].capitalize()}{'s from the start' if simulator['start'] == 0 else ''}"


def scale_ticks(data: xr.Dataset | xr.DataArray) -> list[tuple[float, str]]:
    labels = data.coords.get("label", data["answer"]).values
    return [(float(code), plain(label)) for code, label in zip(data["answer"].values, labels, strict=True)]


def spread(values: xr.DataArray, colour: str, label: str = "") -> list[Any]:
    """A line over time. With replicates it is their mean, in a band that holds 90% of them."""
    if "replicate" not in values.dims:
        return [line(values["time"], values, colour, label)]
    layers = [line(values["time"], values.mean("replicate"), colour, label)]
    if values.sizes["replicate"] > 1:
        low, high = values.quantile([0.05, 0.95], "replicate", skipna=False)
        layers.insert(0, band(values["time"], low, high, colour))
    return layers


def rows(names: Sequence[Any], *, around: Any) -> dict[str, Any]:
    """Options for a figure with a named row for each item, the first on top, and zero in view."""
    values = np.append(np.nan_to_num(np.ravel(around)), 0)
    margin = np.ptp(values) * 0.05 or 1
    ticks = [(len(names) - index, plain(name)) for index, name in enumerate(names)]
    limits = {"ylim": (0.4, len(names) + 0.6), "xlim": (values.min() - margin, values.max() + margin)}
    return {"yticks": ticks, "height": 120 + 26 * len(names), **limits}

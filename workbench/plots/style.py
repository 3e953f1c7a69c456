"""One look for every figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import NumeralTickFormatter

from workbench.engine.run import study_of
from workbench.engine.study import Study
from workbench.plots import notebook
from workbench.plots.drawing import INK
from workbench.plots.layers import Layer, PlainFigure, assembled
from workbench.worlds.base import described

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A7A7A", "#000000")
PARTIES = {"Democrat": "#0072B2", "Independent": "#7A7A7A", "Republican": "#D55E00"}
# The same colours in another order, for whatever is drawn beside groups and is not one; then paler.
THEMES = ("#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#F0E442", "#7A7A7A", "#80CEB9", "#F2CF80", "#E5BCD3")


def colours(names: Sequence[Any]) -> dict[Any, str]:
    if all(name in PARTIES for name in names):
        return {name: PARTIES[name] for name in names}
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(names)}


def plain(text: Any) -> str:
    """Text that Bokeh will not read as TeX, nor HoloViews as a template."""
    return str(text).replace("$$", "$ $").replace("\\", "\u29f5").replace("{", "(").replace("}", ")")


def short(text: Any, length: int = 32) -> str:
    """Plain text that leaves room for the plot beside it."""
    text = plain(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _layer(kind: str, columns: Sequence[Any], label: str, **look: Any) -> Layer:
    return Layer(kind, list(map(np.asarray, columns)), short(label, 44), look)


def line(x: Any, y: Any, colour: str, label: str = "", **options: Any) -> Any:
    return _layer("line", (x, y), label, **{"color": colour, "line_width": 2} | options)


def band(x: Any, low: Any, high: Any, colour: str, alpha: float = 0.18, label: str = "") -> Any:
    return _layer("band", (x, low, high), label, color=colour, alpha=alpha, line_alpha=0)


def dots(x: Any, y: Any, colour: str, label: str = "", *, hollow: bool = False, **options: Any) -> Any:
    look = {"line_color": colour, "fill_color": "white" if hollow else colour, "size": 6}
    return _layer("dots", (x, y), label, **look | options)


def boxes(left: Any, bottom: Any, right: Any, top: Any, colour: str, label: str = "") -> Any:
    return _layer("boxes", (left, bottom, right, top), label, color=colour, line_alpha=0, show_legend=True)


def strokes(x0: Any, y0: Any, x1: Any, y1: Any, colour: str, label: str = "", **options: Any) -> Any:
    return _layer("strokes", (x0, y0, x1, y1), label, color=colour, show_legend=True, **options)


def words(x: Any, y: Any, texts: Any, *, size: int, bold: bool = False) -> Any:
    look = {"text_color": INK, "text_font_size": f"{size}pt", "text_font_style": "bold" if bold else "normal"}
    return _layer("words", (x, y, [short(text, 20) for text in texts]), "", **look)


def rule(value: Any, *, vertical: bool = False) -> Any:
    return _layer("upright" if vertical else "level", ([value],), "", color=INK, line_width=1, line_dash="dotted")


def marking(time: Any) -> list[Any]:
    return [] if time is None else [rule(time, vertical=True)]


def footnoted(xlabel: str, note: str) -> str:
    """HoloViews has no footnotes, so one is a second line of the x label, from which `Drawing` takes it."""
    return f"{xlabel}\n{note}" if note else xlabel


def figure(layers: Sequence[Any], title: str, xlabel: str, ylabel: str, **options: Any) -> Any:
    notebook.show_as_pictures()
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
        "backend_opts": {"plot.toolbar.autohide": True, "plot.toolbar.logo": None, "plot.output_backend": "canvas"},
        "fontsize": {"title": "12pt", "labels": "10pt", "ticks": "9pt", "legend": "9pt"},
    }
    labels = {"title": plain(title), "xlabel": plain(xlabel), "ylabel": plain(ylabel)}
    return assembled(PlainFigure(layers, labels | defaults | options))


def percent(axis: str, *, when: bool = True) -> dict[str, Any]:
    """Options for an axis of shares."""
    return {f"{axis}formatter": NumeralTickFormatter(format="0%")} if when else {}


def time_label(data: xr.Dataset, study: Study | None = None) -> str:
    study = study or (study_of(data) if "study" in data.attrs else None)
    if data["time"].dtype.kind == "M":
        return "Date"
    if study is None:
        return "Time"
    unit = study.simulator.time_unit.capitalize()
    if not described(study).timed:
        return "Step"
    return f"{unit}s from the start" if study.simulator.start == 0 else unit


def scale_ticks(data: xr.Dataset | xr.DataArray) -> list[tuple[float, str]]:
    labels = data.coords.get("label", data["answer"]).values
    ticks = [(float(code), short(label)) for code, label in zip(data["answer"].values, labels, strict=True)]
    return ticks if len(ticks) <= 12 else [ticks[round(row)] for row in np.linspace(0, len(ticks) - 1, 6)]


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

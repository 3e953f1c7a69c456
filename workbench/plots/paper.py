"""Any of the workbench's figures as a PNG, SVG or PDF file, fit for a paper.

Bokeh needs a browser to make images, so the same layers are drawn again with Matplotlib.
"""

import io
import os
from pathlib import Path
from typing import Any

import holoviews as hv
import numpy as np

from workbench.errors import WorkbenchError, suggest
from workbench.files.atomic import replacing
from workbench.plots.style import INK

FORMATS = ("png", "svg", "pdf")
_PIXELS_PER_INCH, _DPI = 100, 300


def save(figure: Any, path: str | os.PathLike[str], *, width: float = 6.5, title: bool = True) -> None:
    """Write a figure from `workbench.plots` as .png (300 dpi), .svg or .pdf.

    Parameters
    ----------
    figure
        From any function of `wb.plots`.
    path
        The file to write. Its ending chooses the format.
    width
        In inches. The default fills a page's text block.
    title
        False leaves the title to your caption.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.plots.save(wb.plots.opinions(wb.history("gss-ideology")), "ideology.svg")
    """
    content = image(figure, Path(path).suffix.lower().lstrip("."), width=width, title=title)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def image(figure: Any, kind: str, *, width: float = 6.5, title: bool = True) -> bytes:
    from matplotlib.figure import Figure

    if kind not in FORMATS:
        raise WorkbenchError(f"Cannot save a figure as {kind!r}. {suggest(kind, FORMATS)}")
    if not isinstance(figure, hv.Overlay) or not 2 <= width <= 30:
        raise WorkbenchError("Pass one figure from wb.plots, and a width from 2 to 30 inches.")
    options = _options(figure, "plot")
    canvas = Figure(figsize=(width, options.get("height", 340) / _PIXELS_PER_INCH), layout="constrained")
    axes = canvas.subplots()
    labelled = {layer.label: mark for layer in figure if (mark := _draw(axes, layer)) is not None and layer.label}
    _dress(axes, options)
    if title:
        canvas.suptitle(_literal(options.get("title", "")), x=0.01, ha="left", size=11, weight="bold", wrap=True)
    if labelled:
        names = list(map(_literal, labelled))
        columns = max(1, int(width * 13 / (max(map(len, names)) + 7)))
        canvas.legend(labelled.values(), names, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)
    out = io.BytesIO()
    canvas.savefig(out, format=kind, dpi=_DPI)
    return out.getvalue()


def _options(element: Any, group: str) -> dict[str, Any]:
    return dict(hv.Store.lookup_options("bokeh", element, group).kwargs)


def _literal(text: str) -> str:
    return str(text).replace("$", r"\$")


def _draw(axes: Any, layer: Any) -> Any:
    look = _options(layer, "style")
    colour = {"color": look.get("color"), "alpha": look.get("alpha")}
    stroke = {"linewidth": 0.7 * look.get("line_width", 1), "linestyle": look.get("line_dash", "solid"), **colour}
    if isinstance(layer, hv.VLine | hv.HLine):
        (axes.axvline if isinstance(layer, hv.VLine) else axes.axhline)(layer.data, **stroke)
        return None
    columns = [layer.dimension_values(dimension) for dimension in layer.dimensions()]
    if isinstance(layer, hv.Labels):
        font = {"size": 0.85 * int(look["text_font_size"][:-2]), "weight": look["text_font_style"], "color": INK}
        for x, y, text in zip(*columns, strict=True):
            axes.text(x, y, _literal(text), ha="center", va="center", **font)
        return None
    if isinstance(layer, hv.Area):
        return axes.fill_between(*columns, linewidth=0, **colour)
    if isinstance(layer, hv.Curve):
        return axes.plot(*columns, **stroke)[0]
    if isinstance(layer, hv.Scatter):
        fill = look["fill_color"] if look.get("fill_alpha", 1) else "none"
        return axes.scatter(
            *columns, (0.6 * look["size"]) ** 2, facecolors=fill, edgecolors=look["line_color"], zorder=3
        )
    if isinstance(layer, hv.Rectangles):
        left, bottom, right, top = np.nan_to_num(columns)
        return axes.bar(left, top - bottom, right - left, bottom, align="edge", **colour) if len(left) else None
    if isinstance(layer, hv.Segments):
        x0, y0, x1, y1 = columns
        gaps = np.full(len(layer), np.nan)
        return axes.plot(np.column_stack([x0, x1, x1]).ravel(), np.column_stack([y0, y1, gaps]).ravel(), **stroke)[0]
    raise WorkbenchError(f"A {type(layer).__name__} is not a layer of wb.plots. Save it with holoviews.save.")


def _dress(axes: Any, options: dict[str, Any]) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    if isinstance(locator := axes.xaxis.get_major_locator(), AutoDateLocator):
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # Whole dates would run into each other.
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8, color=INK)
    axes.set_axisbelow(True)
    if options.get("show_grid"):
        axes.grid(color="#EEEEEE")
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        axis.set_label_text(_literal(options.get(f"{name}label", "")), size=9)
        if ticks := options.get(f"{name}ticks"):
            axis.set_ticks([place for place, _ in ticks], [_literal(text) for _, text in ticks])
        if f"{name}lim" in options:
            axes.set(**{f"{name}lim": options[f"{name}lim"]})
    if options.get("xaxis", True) is None:
        axes.set_axis_off()

"""Any of the workbench's figures as a PNG, SVG or PDF file, fit for a paper."""

import functools
import io
import os
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError, suggest
from workbench.files.ownership import exporting
from workbench.plots.drawing import INK, TYPEFACES, Drawing, Mark

FORMATS = ("png", "svg", "pdf")
_PIXELS_PER_INCH, _LETTERS_PER_INCH = 100, 17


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
    content = image(Drawing.of(figure), Path(path).suffix.lower().lstrip("."), width=width, title=title)
    with exporting(path) as temporary:
        temporary.write_bytes(content)


def image(drawing: Drawing, kind: str, *, width: float = 6.5, title: bool = True, dpi: int = 300) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    if kind not in FORMATS:
        raise WorkbenchError(f"Cannot save a figure as {kind!r}. {suggest(kind, FORMATS)}")
    if not 2 <= width <= 30:
        raise WorkbenchError("Give a width from 2 to 30 inches.")
    # Journals refuse the Type 3 fonts that Matplotlib embeds by default.
    with matplotlib.rc_context({"font.family": _typefaces(), "pdf.fonttype": 42, "text.parse_math": False}):
        canvas = Figure(figsize=(width, drawing.height / _PIXELS_PER_INCH), layout="constrained")
        axes = canvas.subplots()
        drawn = {mark: _draw(axes, mark) for mark in drawing.marks}
        _dress(axes, drawing, int(width * _LETTERS_PER_INCH))
        if title:
            canvas.suptitle(drawing.title, x=0.01, ha="left", size=11, weight="bold", color=INK, wrap=True)
        if key := {mark.label: drawn[mark] for mark in drawing.key if drawn[mark] is not None}:
            columns = max(1, int(width * 13 / (max(map(len, key)) + 7)))
            canvas.legend(key.values(), key, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)
        out = io.BytesIO()
        canvas.savefig(out, format=kind, dpi=dpi)
    return out.getvalue()


@functools.cache
def _typefaces() -> list[str]:
    from matplotlib.font_manager import get_font_names

    return [name for name in TYPEFACES if name in get_font_names()]


def _draw(axes: Any, mark: Mark) -> Any:
    colour = {"color": mark.colour, "alpha": mark.alpha}
    stroke = {"linewidth": 0.7 * mark.size, "linestyle": mark.dash, **colour}
    match mark.kind:
        case "upright":
            return axes.axvline(mark.xs[0][0], **stroke)
        case "level":
            return axes.axhline(mark.ys[0][0], **stroke)
        case "band":
            return axes.fill_between(*mark.xs, *mark.ys, linewidth=0, **colour)
        case "line":
            return axes.plot(*mark.xs, *mark.ys, **stroke)[0]
        case "dots":
            fill = mark.colour if mark.fill == "solid" else mark.fill
            area = (0.6 * mark.size) ** 2
            return axes.scatter(*mark.xs, *mark.ys, area, facecolors=fill, edgecolors=mark.colour, zorder=3)
        case "boxes":
            left, right, bottom, top = np.nan_to_num([*mark.xs, *mark.ys])
            return axes.bar(left, top - bottom, right - left, bottom, align="edge", **colour) if len(left) else None
        case "strokes":
            gaps = np.full(len(mark.xs[0]), np.nan)
            return axes.plot(*(np.column_stack([*ends, gaps]).ravel() for ends in (mark.xs, mark.ys)), **stroke)[0]
    for x, y, text in zip(*mark.xs, *mark.ys, mark.texts, strict=True):
        axes.text(x, y, text, ha="center", va="center", size=0.64 * mark.size, weight=mark.fill, color=INK)
    return None


def _dress(axes: Any, drawing: Drawing, letters: int) -> None:
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(labelsize=8, color=INK, left=False)
    axes.set_axisbelow(True)
    axes.grid(axis="y", color="#E8E8E8")
    for axis, own in ((axes.xaxis, drawing.x), (axes.yaxis, drawing.y)):
        axis.set_ticks(
            [place for place, _ in own.ticks], [textwrap.fill(text, letters * 2 // 3) for _, text in own.ticks]
        )
    axes.set(xlim=(drawing.x.low, drawing.x.high), ylim=(drawing.y.low, drawing.y.high))
    axes.set_xlabel("\n".join([drawing.x.label, *textwrap.wrap(drawing.note, letters - 25)]), size=9)
    axes.set_ylabel(textwrap.fill(drawing.y.label, drawing.height // 9), size=9)
    for place, mark in drawing.direct_labels:
        axes.text(1.01, place, mark.label, transform=axes.transAxes, va="center", size=8, color=mark.colour)
    if not drawing.has_axes:
        axes.set_axis_off()

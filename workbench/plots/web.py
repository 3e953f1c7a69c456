"""A figure as HTML. Its marks stretch to any width while its words keep their size, and it needs no script."""

import colorsys
import functools

import numpy as np
from markupsafe import Markup
from matplotlib.colors import to_hex, to_rgb

from workbench.plots.drawing import Drawing, Mark

_SIDE = 2000
_DASHES = {"dotted": "1 4", "dashed": "6 4"}
_PATH = Markup('<path class="{}" d="{}" style="{}"/>')


def as_html(drawing: Drawing, *, tools: Markup | str = "", tap: str = "") -> Markup:
    """`tools` stand beside the title. `tap` is the id of the control that hears of clicks in the figure."""
    x, y = drawing.x, drawing.y
    shapes = Markup("").join(_shape(mark, drawing) for mark in drawing.marks)
    words = [_words(mark, drawing) for mark in drawing.marks]
    left = right = 0
    if drawing.has_axes:
        grid = "".join(f"M0 {_SIDE * (1 - y.share(place)):.0f}h{_SIDE}" for place, _ in y.ticks)
        shapes = _PATH.format("grid", grid, "") + shapes
        words += [_placed("x-tick", text, x.share(place), 0) for place, text in x.ticks]
        words += [_placed("y-tick", text, 0, y.share(place)) for place, text in y.ticks]
        left = max((len(text) for _, text in y.ticks), default=0) + 2
        right = max((len(mark.label) for _, mark in drawing.direct_labels), default=1) + 1
        words += [_placed("end", mark.label, 1, place, _text_colour(mark)) for place, mark in drawing.direct_labels]
    return Markup(
        '<figure class="chart" aria-label="{title}"><figcaption><b>{title}</b>{tools}</figcaption>'
        '<div class="unit">{ylabel}</div><div class="key">{key}</div>'
        '<div class="frame" style="--left:{left}ch;--right:{right}ch">'
        '<div class="area" style="height:{height}px" data-tap="{tap}" data-x="{x.low} {x.high}" '
        'data-y="{y.low} {y.high}"><svg viewBox="0 0 {side} {side}" preserveAspectRatio="none" aria-hidden="true">'
        '{shapes}</svg>{words}</div><div class="x-label">{x.label}</div></div><div class="quiet">{note}</div></figure>'
    ).format(
        title=drawing.title,
        tools=tools,
        ylabel=y.label.removeprefix(drawing.title).strip(" ()") if y.label.startswith(drawing.title) else y.label,
        key=Markup("").join(map(_key_entry, drawing.key)),
        left=left,
        right=right,
        height=drawing.height - (100 if drawing.has_axes else 50),
        tap=tap,
        x=x,
        y=y,
        side=_SIDE,
        shapes=shapes,
        words=Markup("").join(words),
        note=drawing.note,
    )


@functools.cache
def themed(colour: str) -> str:
    """The colour, and what stands for it on a dark page: pale tints darken, and the rest stay bright enough."""
    hue, light, saturation = colorsys.rgb_to_hls(*to_rgb(colour))
    if saturation < 0.1 or light > 0.8:
        light, saturation = min(1.1 - light, 0.92), saturation / 2
    else:
        light, saturation = max(light, 0.55), min(saturation, 0.75)
    return f"light-dark({colour},{to_hex(colorsys.hls_to_rgb(hue, light, saturation))})"


def _text_colour(mark: Mark) -> str:
    return f"color:color-mix(in srgb,{themed(mark.colour)} 75%,var(--ink))"


def _placed(kind: str, text: str, across: float, up: float, look: str = "") -> Markup:
    place = f"left:{100 * across:.2f}%;top:{100 * (1 - up):.2f}%;{look}"
    return Markup('<span class="{0}" style="{1}" title="{2}">{2}</span>').format(kind, place, text)


def _words(mark: Mark, drawing: Drawing) -> Markup:
    """Rings are here too, since a stretched picture would make ovals of them."""
    if mark.kind != "words" and mark.fill != "none":
        return Markup("")
    places = zip(drawing.x.share(mark.xs[0]), drawing.y.share(mark.ys[0]), strict=True)
    if mark.kind == "dots":
        return Markup("").join(_placed("ring", "", *place) for place in places)
    look = f"--size:{mark.size:.0f}px;font-weight:{mark.fill}"
    return Markup("").join(_placed("word", text, *place, look) for place, text in zip(places, mark.texts, strict=True))


def _shape(mark: Mark, drawing: Drawing) -> Markup:
    if mark.kind == "words" or mark.fill == "none":
        return Markup("")
    xs = [_SIDE * drawing.x.share(values) for values in mark.xs]
    ys = [_SIDE * (1 - drawing.y.share(values)) for values in mark.ys]
    table = np.column_stack([*xs, *ys])
    known = np.isfinite(table).all(axis=1)
    rows = table[known].round().astype(int).tolist()
    if mark.kind in ("line", "band"):
        breaks = np.flatnonzero(np.diff(np.flatnonzero(known)) > 1) + 1
        stretches = [rows[start:end] for start, end in zip([0, *breaks], [*breaks, len(rows)], strict=True)]
        path = "".join(map(_outline, filter(None, stretches)))
    else:
        pattern = {
            "upright": f"M{{0}} 0v{_SIDE}",
            "level": f"M0 {{0}}h{_SIDE}",
            "dots": "M{0} {1}h0",
            "strokes": "M{0} {2}L{1} {3}",
            "boxes": "M{0} {2}H{1}V{3}H{0}z",
        }[mark.kind]
        path = "".join(pattern.format(*row) for row in rows)
    colour = f"{themed(mark.colour)};opacity:{mark.alpha}"
    if mark.kind in ("band", "boxes"):
        return _PATH.format(mark.kind, path, f"fill:{colour}")
    look = f"stroke:{colour};stroke-width:{mark.size};stroke-dasharray:{_DASHES.get(mark.dash, 'none')}"
    shape = _PATH.format(mark.kind, path, look)
    if mark.fill == "white":
        shape += _PATH.format("hole", path, f"stroke-width:{mark.size - 2.5}")
    return shape


def _outline(rows: list[list[int]]) -> str:
    """Along a line; or along a band's one edge and back along the other."""
    back = [f"{row[0]} {row[2]}" for row in reversed(rows) if len(row) > 2]
    return "M" + "L".join([*(f"{row[0]} {row[1]}" for row in rows), *back])


def _key_entry(mark: Mark) -> Markup:
    look = f"--colour:{themed(mark.colour)};--dash:{mark.dash}"
    return Markup('<span><i class="{} {}" style="{}"></i>{}</span>').format(mark.kind, mark.fill, look, mark.label)

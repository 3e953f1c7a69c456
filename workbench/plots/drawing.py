"""A figure taken apart into marks, ticks and labels, so that pages and papers draw the same thing."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib import dates, ticker

from workbench.plots.layers import Layer, PlainFigure, taken_apart

INK = "#333333"
TYPEFACES = ("Helvetica", "Arial", "Liberation Sans", "DejaVu Sans")
_LONGEST_DIRECT_LABEL, _LABEL_PIXELS = 22, 15


@dataclass(frozen=True, eq=False)
class Mark:
    """`size` is a line's width, a dot's diameter or a word's height, in pixels."""

    kind: str
    xs: list[np.ndarray]
    ys: list[np.ndarray]
    colour: str = INK
    label: str = ""
    alpha: float = 1
    size: float = 1
    dash: str = "solid"
    fill: str = "solid"
    texts: tuple[str, ...] = ()


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def share(self, values: Any) -> Any:
        """How far along it some values lie."""
        return (values - self.low) / (self.high - self.low)


@dataclass(frozen=True, eq=False)
class Drawing:
    title: str
    note: str
    height: int
    x: Axis
    y: Axis
    marks: list[Mark]
    has_axes: bool
    direct_labels: list[tuple[float, Mark]]
    """Beside where their lines end, each with its share of the height."""
    key: list[Mark]
    """The other marks that have labels."""

    @classmethod
    def of(cls, figure: Any) -> Self:
        layers, options = figure if isinstance(figure, PlainFigure) else taken_apart(figure)
        marks, has_dates = list(map(_mark, layers)), any(layer.columns[0].dtype.kind == "M" for layer in layers)
        xlabel, _, note = options.get("xlabel", "").partition("\n")
        x = _axis("x", xlabel, [values for mark in marks for values in mark.xs], options, has_dates)
        y = _axis("y", options.get("ylabel", ""), [values for mark in marks for values in mark.ys], options, False)
        height, has_axes = options.get("height", 340), options.get("xaxis", True) is not None
        direct = _direct_labels(marks, y, _LABEL_PIXELS / (height - 110))
        named = {mark.label for _, mark in direct}
        key = list({mark.label: mark for mark in marks if mark.label and mark.label not in named}.values())
        return cls(options.get("title", ""), " ".join(note.split()), height, x, y, marks, has_axes, direct, key)

    def marking(self, time: Any) -> Self:
        return replace(self, marks=[*self.marks, Mark("upright", [_numbers([time])], [], dash="dotted")])


def _numbers(values: Any) -> np.ndarray:
    values = np.asarray(values)
    return dates.date2num(values) if values.dtype.kind == "M" else values.astype(float)


def _mark(layer: Layer) -> Mark:
    kind, look, columns = layer.kind, layer.look, list(layer.columns)
    colour = str(look.get("line_color" if kind == "dots" else "color"))
    size, fill, texts = look.get("line_width", 1), "solid", tuple[str, ...]()
    if kind == "words":
        size, fill = int(look["text_font_size"].removesuffix("pt")) * 4 / 3, look["text_font_style"]
        texts = tuple(map(str, columns.pop()))
    if kind == "dots":
        size = look.get("size", 6)
        fill = "none" if not look.get("fill_alpha", 1) else "white" if look.get("fill_color") == "white" else "solid"
    columns = list(map(_numbers, columns))
    across = 0 if kind == "level" else 1
    xs, ys = (columns[::2], columns[1::2]) if kind in ("boxes", "strokes") else (columns[:across], columns[across:])
    colour, dash = colour if colour.startswith("#") else INK, look.get("line_dash", "solid")
    return Mark(kind, xs, ys, colour, layer.label, look.get("alpha", 1), size, dash, fill, texts)


def _axis(name: str, label: str, columns: list[np.ndarray], options: dict[str, Any], has_dates: bool) -> Axis:
    values = np.concatenate([np.empty(0), *columns])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    margin = (high - low) * (0.015 if name == "x" else 0.08) or max(abs(high) / 10, 0.5)
    low, high = _numbers(options.get(f"{name}lim", (low - margin, high + margin)))
    if not low < high:
        low, high = np.nan_to_num(low) - 0.5, np.nan_to_num(low) + 0.5
    if given := options.get(f"{name}ticks"):
        return Axis(label, low, high, [(float(place), str(text)) for place, text in given])
    if has_dates:
        locator = dates.AutoDateLocator(minticks=3, maxticks=6)
        places = locator.tick_values(*dates.num2date([low, high]))
        texts = dates.ConciseDateFormatter(locator).format_ticks(places)
    else:
        pattern = getattr(options.get(f"{name}formatter"), "format", "")
        is_whole = not pattern and bool((values == values.round()).all())
        places = ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1).tick_values(low, high)
        texts = [_tick(place, pattern) for place in places]
    ticks = [(float(place), text) for place, text in zip(places, texts, strict=True) if low <= place <= high]
    return Axis(label, low, high, ticks)


def _tick(value: float, pattern: str) -> str:
    if pattern:
        return f"{round(100 * value, 8):zg}%"
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{round(value, 10):zg}"


def _direct_labels(marks: list[Mark], y: Axis, gap: float) -> list[tuple[float, Mark]]:
    """A label goes to the end of its own line, or of the solid line that has its dots' colour."""
    lines = [mark for mark in marks if mark.kind == "line" and np.isfinite(mark.ys[0]).sum() > 1]
    found = []
    for mark in (mark for mark in marks if mark.label and mark.kind in ("line", "dots")):
        alike = [line for line in lines if (line.colour, line.dash) == (mark.colour, "solid")]
        own = [mark] if mark in lines else alike if mark.kind == "dots" and mark.fill == "solid" else []
        if own:
            heights = own[-1].ys[0]
            found.append((float(np.clip(y.share(heights[np.isfinite(heights)][-1]), 0, 1)), mark))
    if len(found) * gap > 1 or any(len(mark.label) > _LONGEST_DIRECT_LABEL for _, mark in found):
        return []
    found.sort(key=lambda pair: pair[0])
    steps = gap * np.arange(len(found))
    places = np.maximum.accumulate(np.array([place for place, _ in found]) - steps)
    places = np.minimum(places, 1 - gap * (len(found) - 1)) + steps
    return [(float(place), mark) for place, (_, mark) in zip(places, found, strict=True)]

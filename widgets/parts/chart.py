"""A place for a figure that changes often.

Rendering an overlay anew, or through a DynamicMap, costs 10 ms or more for each layer. So while a figure keeps
its layers, only their data are sent.
"""

from collections.abc import Callable
from typing import Any

import holoviews as hv
import numpy as np
import panel as pn
import param
from bokeh.events import Tap

from workbench.plots.style import overlay

BELOW = {
    "legend_position": "bottom",
    "legend_opts": {
        "border_line_alpha": 0,
        "location": "top_left",
        "margin": 0,
        "padding": 2,
        "spacing": 6,
        "glyph_height": 12,
        "label_height": 12,
    },
}
BELOW_IN_TWO = {**BELOW, "legend_cols": 2}
_FREE_TO_CHANGE = ("title", "xlim", "ylim", "hooks")


class Chart:
    def __init__(self, name: str, height: int = 320, *, on_tap: Callable[[float, float], None] | None = None) -> None:
        self.name = name
        self.figure: Any = None
        self.height, self._on_tap = height, on_tap
        self._shape: Any = None
        self.pane = pn.Column(sizing_mode="stretch_width")

    @property
    def _plots(self) -> list[Any]:
        """One for each place that it is on show."""
        return [plot for drawing in self.pane for plot, _ in drawing._plots.values()]

    def show(self, figure: Any, **options: Any) -> None:
        if figure is None:
            self.figure = self._shape = None
            self.pane.objects = []
            return
        hooks = [self._listen] if self._on_tap else []
        before = list(self.figure or ())
        settings = hv.Store.lookup_options("bokeh", figure, "plot").kwargs | options
        self.figure = figure = overlay(list(figure), settings := settings | {"height": self.height, "hooks": hooks})
        fixed = {name: value for name, value in settings.items() if name not in _FREE_TO_CHANGE}
        shape = (repr(fixed), [(type(layer), layer.label) for layer in figure])
        if shape != self._shape or any(len(plot.subplots) != len(figure) for plot in self._plots):
            drawing = pn.pane.HoloViews(figure, sizing_mode="stretch_width", height=self.height, linked_axes=False)
            self._shape, self.pane.objects = shape, [drawing]
            return
        with param.discard_events(self.pane[0]):
            self.pane[0].object = figure
        for plot in self._plots:
            _refill(plot, figure, before, settings)

    def move_rule(self, place: Any) -> None:
        """Move the figure's vertical line, and nothing else."""
        for layer in self.figure or ():
            if isinstance(layer, hv.VLine):
                layer.data = place
        for plot in self._plots:
            for layer in plot.subplots.values():
                if isinstance(layer.current_frame, hv.VLine):
                    layer.handles["glyph"].location = _coordinate(place)

    def _listen(self, plot: Any, element: Any) -> None:
        plot.state.on_event(Tap, lambda event: self._on_tap(event.x, event.y))  # type: ignore[misc]


def _refill(plot: Any, figure: Any, before: list[Any], settings: dict[str, Any]) -> None:
    for drawn, layer, old in zip(plot.subplots.values(), figure, before, strict=True):
        if layer is old:
            continue
        if isinstance(layer, hv.VLine | hv.HLine):
            drawn.handles["glyph"].location = _coordinate(layer.data)
            continue
        source = drawn.handles["source"]
        data = {name: np.asarray(values) for name, values in drawn.get_data(layer, {}, {})[0].items()}
        if not all(_same(values, np.asarray(source.data.get(name, ()))) for name, values in data.items()):
            source.data = data
    plot.state.title.text = settings["title"]
    for index, axis in enumerate("xy"):
        start, end = map(_coordinate, settings.get(f"{axis}lim") or _extent(figure, index))
        getattr(plot.state, f"{axis}_range").update(start=start, end=end, reset_start=start, reset_end=end)


def _same(new: np.ndarray, old: np.ndarray) -> bool:
    return np.array_equal(new, old, equal_nan=new.dtype.kind == old.dtype.kind == "f")


def _extent(figure: Any, axis: int) -> tuple[float, float]:
    shows_zero = axis == 1 and any(isinstance(layer, hv.HLine) for layer in figure)
    values = [np.zeros(1)] if shows_zero else []
    for layer in figure:
        if not isinstance(layer, hv.VLine | hv.HLine):
            values += [_coordinate(column) for name, column in layer.data.items() if name.startswith("xy"[axis])]
    finite = np.concatenate(values)
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
    margin = (high - low) * (0.08 if axis else 0.02) or 0.5
    return low - margin, high + margin


def _coordinate(value: Any) -> Any:
    """Bokeh counts dates in milliseconds."""
    value = np.asarray(value)
    number = value.astype("datetime64[ms]").astype(float) if value.dtype.kind == "M" else value.astype(float)
    return number if number.ndim else float(number)


def side_by_side(*parts: Any) -> Any:
    return pn.Row(*(getattr(part, "pane", part) for part in parts), sizing_mode="stretch_width")

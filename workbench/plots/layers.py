"""A figure's layers as plain data, and as HoloViews elements.

An element takes a hundred times longer to make than its data, so a view that redraws at each move does without them.
"""

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np

from workbench.errors import WorkbenchError

_ELEMENTS = {
    "upright": hv.VLine,
    "level": hv.HLine,
    "words": hv.Labels,
    "band": hv.Area,
    "line": hv.Curve,
    "dots": hv.Scatter,
    "boxes": hv.Rectangles,
    "strokes": hv.Segments,
}
_DIMENSIONS: dict[str, dict[str, Any]] = {
    "line": {"kdims": "x", "vdims": ["y"]},
    "dots": {"kdims": "x", "vdims": ["y"]},
    "band": {"kdims": "x", "vdims": ["y", "y2"]},
    "words": {"vdims": "text"},
}
_stays_plain: ContextVar[bool] = ContextVar("stays_plain", default=False)


class Layer(NamedTuple):
    """`look` holds Bokeh's style options."""

    kind: str
    columns: Sequence[np.ndarray]
    label: str
    look: dict[str, Any]


class PlainFigure(NamedTuple):
    layers: Sequence[Layer]
    options: dict[str, Any]


def assembled(figure: PlainFigure) -> Any:
    """A HoloViews overlay, unless `plain_figure` is asking."""
    if _stays_plain.get():
        return figure
    # The options are set while it is empty, since HoloViews would go through every layer's own.
    return hv.Overlay([]).opts(backend="bokeh", **figure.options).clone(list(map(_element, figure.layers)), link=False)


def plain_figure(make: Callable[..., Any], *arguments: Any, **options: Any) -> PlainFigure:
    """What a function of `wb.plots` would draw."""
    token = _stays_plain.set(True)
    try:
        return make(*arguments, **options)
    finally:
        _stays_plain.reset(token)


def taken_apart(figure: Any) -> PlainFigure:
    if not isinstance(figure, hv.Overlay):
        raise WorkbenchError("Pass one figure from wb.plots.")
    return PlainFigure(list(map(_layer, figure)), _options(figure, "plot"))


def _element(layer: Layer) -> Any:
    if layer.kind in ("upright", "level"):
        return _ELEMENTS[layer.kind](layer.columns[0][0]).opts(backend="bokeh", **layer.look)
    return _blank(layer.kind, **layer.look).clone(tuple(layer.columns), label=layer.label, link=False)


@functools.lru_cache(maxsize=512)
def _blank(kind: str, **look: Any) -> Any:
    """Setting options costs several times what an element does."""
    return _ELEMENTS[kind]([], datatype=["dictionary"], **_DIMENSIONS.get(kind, {})).opts(backend="bokeh", **look)


def _layer(element: Any) -> Layer:
    kind = next((kind for kind, made in _ELEMENTS.items() if isinstance(element, made)), None)
    if kind is None:
        raise WorkbenchError(f"A {type(element).__name__} is not a layer of wb.plots. Save it with holoviews.save.")
    if kind in ("upright", "level"):
        columns = [np.asarray([element.data])]
    else:
        columns = [element.dimension_values(dimension) for dimension in element.dimensions()]
    return Layer(kind, columns, element.label, _options(element, "style"))


def _options(element: Any, group: str) -> dict[str, Any]:
    return dict(hv.Store.lookup_options("bokeh", element, group).kwargs)

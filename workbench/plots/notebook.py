"""Figures in a notebook are pictures, which show wherever it is opened and keep it small."""

import base64
import functools
from typing import Any

import holoviews as hv

from workbench.errors import WorkbenchError
from workbench.plots.drawing import Drawing
from workbench.plots.paper import image
from workbench.progress import notebook_shell

_INCHES, _DPI, _PIXELS = 7.5, 130, 750


def picture(drawing: Drawing) -> str:
    """A PNG in base 64."""
    return base64.b64encode(image(drawing, "png", width=_INCHES, dpi=_DPI)).decode()


@functools.cache
def show_as_pictures() -> None:
    if (shell := notebook_shell()) is not None:
        for kind in (hv.Overlay, hv.Layout):
            shell.display_formatter.mimebundle_formatter.for_type(kind, _shown)


def _shown(figure: Any) -> Any:
    """HoloViews shows it if the user has switched HoloViews on, or has joined figures in its ways."""
    if not getattr(hv.extension, "_loaded", False):
        try:
            drawing = Drawing.of(figure)
            return {"image/png": picture(drawing), "text/plain": drawing.title}, {"image/png": {"width": _PIXELS}}
        except WorkbenchError:
            hv.extension("bokeh", inline=True, logo=False)
    return figure._repr_mimebundle_()

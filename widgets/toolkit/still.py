"""The still copy of a widget: a second output, which is what a notebook shows when no kernel is there."""

import functools
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from IPython import get_ipython
from IPython.display import display
from markupsafe import Markup

from widgets.toolkit.screen import Page

# Where a widget cannot come alive, JupyterLab would put "model not found" above the copy.
_HIDE_THE_DEAD = Markup(
    "<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .wb-still):not(:has(.wb-live, .wb-still, .widget-box)) "
    "{ display: none }</style>"
)


class Still:
    def __init__(self, draw: Callable[[], Markup]) -> None:
        self._draw, self._html = draw, Markup("")
        self.name, self.version, self.is_shown = f"wb-still-{uuid.uuid4().hex}", 0, False

    def show_under(self, widget: Any) -> None:
        live = {"model_id": widget.model_id, "version_major": 2, "version_minor": 1}
        display({"application/vnd.jupyter.widget-view+json": live, "text/plain": ""}, raw=True)
        self.show()

    def show(self) -> None:
        self.is_shown = True
        self._redraw()
        display(self._output(), raw=True, display_id=self.name)

    def update(self) -> None:
        if self.is_shown and self._redraw():
            display(self._output(), raw=True, display_id=self.name, update=True)

    def _redraw(self) -> bool:
        with Page(is_still=True).being_drawn():
            html = self._draw()
        has_changed, self._html = html != self._html, html
        self.version += has_changed
        return has_changed

    def _output(self) -> dict[str, str]:
        box = Markup('<div class="wb-still {} version-{}">{}{}</div>')
        html = box.format(self.name, self.version, _HIDE_THE_DEAD, self._html)
        return {"text/html": str(html), "text/plain": self._html.replace(Markup("><"), Markup("> <")).striptags()}


@functools.cache
def follow_layouts() -> None:
    """A widget inside an ipywidgets layout is never asked to display itself, so its copy is added after the cell."""
    if (shell := get_ipython()) is not None:
        shell.events.register("post_run_cell", _show_nested)


def _show_nested(outcome: Any) -> None:
    from ipywidgets import Box

    def stills_in(box: Any) -> Iterator[Still]:
        for child in box.children:
            if isinstance(still := getattr(child, "_still", None), Still):
                yield still
            elif isinstance(child, Box):
                yield from stills_in(child)

    if isinstance(getattr(outcome, "result", None), Box):
        for still in stills_in(outcome.result):
            still.show()

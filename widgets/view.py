"""What the views share: a console, the code, downloads, and a place in a notebook."""

import io
from collections.abc import Callable, Mapping
from typing import Any

import holoviews as hv
import panel as pn
import param
from panel.reactive import ReactiveHTML

from widgets.parts import text
from widgets.parts.chart import Chart
from widgets.parts.console import Console
from widgets.parts.job import in_plain_words
from workbench.errors import WorkbenchError
from workbench.plots.paper import image


class View:
    """Subclasses build `_layout`, list their `_charts`, and say what their `code` is."""

    def __init__(self) -> None:
        self._console = Console(self._refresh)
        self._charts: list[Chart] = []
        self._layout: Any = None
        self._on_change: Callable[[], None] = lambda: None
        self._code = text.pane(visible=False)
        self._show_code = pn.widgets.Toggle(label="Show code", width=100)
        self._figure = pn.widgets.Select(width=190, visible=False)
        self._downloads = [
            pn.widgets.FileDownload(
                label=kind.upper(),
                filename=f"figure.{kind}",
                callback=lambda kind=kind: self._image(kind),
                width=70,
                visible=False,
            )
            for kind in ("png", "svg")
        ]
        self._console.watch(self._show_code, lambda: None)

    @property
    def code(self) -> str:
        """Python that gives this view's result without it."""
        raise NotImplementedError

    def stop(self) -> None:
        """Press Stop."""
        self._console.stop()

    def _address(self) -> dict[str, str]:
        """What is on show, for the dashboard's URL."""
        raise NotImplementedError

    def _go_to(self, address: Mapping[str, str]) -> None:
        """Show that again. It comes from a visitor, so nothing in it can be trusted."""
        raise NotImplementedError

    def _framed(self, title: str, purpose: str, *parts: Any) -> Any:
        heading = text.pane(text.tag("h2", title) + text.quiet(purpose))
        footer = pn.Row(self._show_code, pn.HSpacer(), self._figure, *self._downloads, sizing_mode="stretch_width")
        # White whatever JupyterLab's theme is, since the figures are.
        look = {"background": "white", "color": "#222"}
        return pn.Column(heading, *parts, footer, self._code, sizing_mode="stretch_width", styles=look)

    def _refresh(self) -> None:
        self._update_footer()
        self._on_change()
        if self._layout is not None and self._console.visit is None:
            pn.io.push_notebook(self._layout)

    def _update_footer(self) -> None:
        self._code.visible = self._show_code.value
        if self._code.visible:
            try:
                self._code.object = str(text.tag("pre", self.code))
            except WorkbenchError as error:
                self._code.object = str(text.quiet(in_plain_words(error, self._console.visit)))
        names = [chart.name for chart in self._charts if chart.figure is not None]
        self._figure.param.update(
            options=names, value=self._figure.value if self._figure.value in names else next(iter(names), None)
        )
        for control in (self._figure, *self._downloads):
            control.visible = bool(self._figure.options)

    def _image(self, kind: str) -> io.BytesIO:
        chart = next(chart for chart in self._charts if chart.name == self._figure.value)
        return io.BytesIO(image(chart.figure, kind))

    def _ipython_display_(self) -> None:
        show_in_notebook(self._layout)


class Greeter(ReactiveHTML):
    """Tells the kernel each time that a browser draws it."""

    greeting = param.String(default="")
    heard = param.String(default="")
    _template = '<span id="nothing"></span>'
    # It repeats itself, since a reloaded page is drawn before it has found its kernel.
    _scripts = {
        "render": """
            const drawing = String(Date.now());
            let tries = 0;
            const timer = setInterval(() => {
                if (data.heard.startsWith(drawing) || ++tries > 60) { clearInterval(timer); return; }
                data.greeting = drawing + " " + tries;
            }, 1000);
        """
    }


def show_in_notebook(layout: Any) -> None:
    from IPython.display import display

    # Inline and with every view, so that it works with no connection and after reloading the page.
    pn.config.inline = True
    hv.extension("bokeh", inline=True, logo=False)
    greeter = Greeter(height=0, margin=0)
    frame = pn.Column(layout, greeter, sizing_mode="stretch_width")
    drawings: list[str] = []

    def bring_up_to_date(event: Any) -> None:
        drawings.append(event.new.partition(" ")[0])
        greeter.heard = event.new
        # A reloaded page shows the view as it first was, with controls that no longer say what would run.
        if drawings[-1] != drawings[0]:
            frame.objects = [greeter]
            frame.objects = [layout, greeter]

    greeter.param.watch(bring_up_to_date, "greeting")
    display(frame)

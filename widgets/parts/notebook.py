"""Show a view in a notebook."""

from typing import Any

import holoviews as hv
import panel as pn
import param
from panel.reactive import ReactiveHTML


class Greeter(ReactiveHTML):
    """Tells the kernel each time that a browser draws it."""

    drawn_at = param.Number(default=0)
    _template = '<span id="nothing"></span>'
    _scripts = {"render": "setTimeout(() => data.drawn_at = Date.now(), 500)"}


def show_in_notebook(layout: Any) -> None:
    from IPython.display import display

    # Inline and with every view, so that it works with no connection and after reloading the page.
    pn.config.inline = True
    hv.extension("bokeh", inline=True, logo=False)
    greeter = Greeter(height=0, margin=0)
    frame = pn.Column(layout, greeter, sizing_mode="stretch_width")

    def bring_up_to_date(event: Any) -> None:
        # A reloaded page shows the view as it first was, with controls that no longer say what would run.
        if event.old:
            frame.objects = [greeter]
            frame.objects = [layout, greeter]

    greeter.param.watch(bring_up_to_date, "drawn_at")
    display(frame)

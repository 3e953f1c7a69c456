"""Show a view in a notebook."""

from typing import Any

import holoviews as hv
import panel as pn
import param
from panel.reactive import ReactiveHTML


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

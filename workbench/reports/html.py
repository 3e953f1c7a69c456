"""Fill a template into one HTML page that needs no connection."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from bokeh.embed import components
from bokeh.resources import Resources


def offline_page(template: str, figures: Mapping[str, Any], **values: Any) -> str:
    """`figures` are Bokeh's, by the names under which the template places them. All text is escaped."""
    script, frames = components(dict(figures)) if figures else ("", {})
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    # Only the inline part: once Panel is imported, the full list points at files on its server.
    bokeh = Resources(mode="inline", components=["bokeh", "bokeh-gl"]).js_raw if figures else []
    return environment.get_template(template).render(bokeh=bokeh, script=script, figures=frames, **values)

"""Fill a template into one HTML page that needs no connection."""

from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from workbench.reports.pieces import LOOK


def offline_page(template: str, **values: Any) -> str:
    """All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template(template).render(look=Markup(LOOK), **values)

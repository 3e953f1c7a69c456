"""One offline HTML page of a result, for someone without Python."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup

from workbench.engine.clock import moment_label
from workbench.engine.report import Course, Figure, Report
from workbench.errors import WorkbenchError
from workbench.files import markup
from workbench.files.spreadsheet import as_csv
from workbench.plots import style
from workbench.plots.paper import image
from workbench.plots.web import as_html, themed
from workbench.reports import pieces
from workbench.reports.latex import MAX_ROWS, as_latex

MAX_BYTES = 10_000_000


def as_page(report: Report, links: Mapping[str, str] | None = None) -> str:
    """All text is escaped. `links` are the addresses of other pages, by their labels."""
    if report.private:
        raise WorkbenchError(report.private)
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        report=report,
        look=Markup(pieces.LOOK),
        links=links or {},
        figures=list(map(_figure, report.figures)),
        tables=[_table(title, part) for title, part in {**report.tables, **report.appendix}.items()],
        settings=markup.table(report.settings),
        downloads=[
            _link(f"Download the {name} as CSV", f"{name}.csv", as_csv(rows).encode("utf-8-sig"))
            for name, rows in report.numbers.items()
        ],
        course=report.course and _course(report.course),
        threads=pieces.threads_in_columns(report.threads, personas=False),
    )
    if (size := len(page.encode())) > MAX_BYTES:
        raise WorkbenchError(
            f"The page would be {size / 1e6:.0f} MB, and the limit is {MAX_BYTES / 1e6:.0f}. Export fewer arms or "
            "groups, such as one effect of a comparison."
        )
    return page


def _link(label: str, name: str, content: bytes) -> Markup:
    link = Markup('<a download="{}" href="data:application/octet-stream;base64,{}">{}</a>')
    return link.format(name, base64.b64encode(content).decode(), label)


def _figure(figure: Figure) -> Markup:
    drawing = pieces.drawn(figure)
    link = _link("SVG", f"{pieces.file_name(drawing.title)}.svg", image(drawing, "svg"))
    return as_html(drawing, tools=markup.tag("span", link, "tools"))


def _table(title: str, table: pd.DataFrame | Sequence[str]) -> Markup:
    if not isinstance(table, pd.DataFrame):
        return markup.tag("h4", title) + markup.bullets(table)
    name = pieces.file_name(title)
    links = _link("CSV", f"{name}.csv", as_csv(markup.without_index(table)).encode("utf-8-sig"))
    if len(table) <= MAX_ROWS:
        links += _link("LaTeX", f"{name}.tex", as_latex(table).encode())
    head = markup.tag("div", markup.tag("h4", title) + markup.tag("span", links, "tools"), "head")
    return head + markup.table(table)


def _course(given: Course) -> dict[str, Any]:
    course = given.values
    labels = {dim: list(map(str, course[dim].values)) for dim in ("arm", "row", "column")}
    return labels | {
        "times": list(map(moment_label, course["time"].values)),
        "colours": list(map(themed, style.colours(labels["column"]).values())),
        "values": _listed(course),
        "marks": None if given.marks is None else _listed(given.marks),
    }


def _listed(values: xr.DataArray) -> list[Any]:
    return np.where(np.isfinite(values), values.values.astype(float).round(4), None).tolist()  # type: ignore[call-overload]

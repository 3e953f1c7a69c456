"""One offline HTML page of a result, for someone without Python."""

import base64
import os
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup

from workbench.engine.clock import moment_label
from workbench.errors import WorkbenchError
from workbench.files import markup
from workbench.files.ownership import export_text
from workbench.files.spreadsheet import as_csv
from workbench.metrics.incivility import threads
from workbench.plots import style
from workbench.plots.drawing import Drawing
from workbench.plots.paper import image
from workbench.plots.web import as_html, themed
from workbench.reports import pieces
from workbench.reports.contents import Contents, contents_of
from workbench.reports.html import offline_page
from workbench.reports.latex import as_latex

MAX_BYTES = 10_000_000
_MOST_THREADS = 20


def write_page(result: Any, path: str | os.PathLike[str], by: str | None = None) -> None:
    contents = contents_of(result, by)
    page = offline_page(
        "result.html",
        contents=contents,
        trust=pieces.trust(contents.trust, contents.notes),
        figures=list(map(_figure, contents.figures)),
        tables=[_table(title, table) for title, table in contents.tables.items()],
        settings=markup.table(contents.settings),
        download=_link("Download the data as CSV", "data.csv", as_csv(contents.data).encode("utf-8-sig")),
        course=_course(contents),
        threads=_threads(contents.threads_of),
    )
    if (size := len(page.encode())) > MAX_BYTES:
        raise WorkbenchError(
            f"The page would be {size / 1e6:.0f} MB, and the limit is {MAX_BYTES / 1e6:.0f}. Export fewer arms or "
            "groups, such as one effect of a comparison."
        )
    export_text(path, page)


def _link(label: str, name: str, content: bytes) -> Markup:
    link = Markup('<a download="{}" href="data:application/octet-stream;base64,{}">{}</a>')
    return link.format(name, base64.b64encode(content).decode(), label)


def _figure(figure: Any) -> Markup:
    drawing = Drawing.of(figure)
    link = _link("SVG", f"{pieces.file_name(drawing.title)}.svg", image(drawing, "svg"))
    return as_html(drawing, tools=markup.tag("span", link, "tools"))


def _table(title: str, table: pd.DataFrame) -> Markup:
    name = pieces.file_name(title)
    links = _link("CSV", f"{name}.csv", as_csv(table.reset_index()).encode("utf-8-sig"))
    links += _link("LaTeX", f"{name}.tex", as_latex(table).encode())
    head = markup.tag("div", markup.tag("h4", title) + markup.tag("span", links, "tools"), "head")
    return head + markup.table(table)


def _course(contents: Contents) -> dict[str, Any] | None:
    if (course := contents.course) is None:
        return None
    labels = {dim: list(map(str, course[dim].values)) for dim in ("arm", "row", "column")}
    return labels | {
        "times": list(map(moment_label, course["time"].values)),
        "colours": list(map(themed, style.colours(labels["column"]).values())),
        "values": _listed(course),
        "marks": None if contents.reference is None else _listed(contents.reference),
    }


def _listed(values: xr.DataArray) -> list[Any]:
    return np.where(np.isfinite(values), values.values.astype(float).round(4), None).tolist()  # type: ignore[call-overload]


def _threads(run: xr.Dataset | None) -> Markup:
    if run is None:
        return Markup("")
    each = [posts for _, posts in threads(run.isel(replicate=[0])).groupby("thread")]
    shown = (markup.tag("div", pieces.thread(posts, personas=False), "thread") for posts in each[:_MOST_THREADS])
    count = (
        f"The first {min(len(each), _MOST_THREADS)} of {len(each)} threads, with no intervention. A model wrote them."
    )
    return markup.joined(markup.quiet(count), *shown)

"""Results as files, for pandas, R, Stata, spreadsheets and Gephi."""

import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from workbench.engine.result import Result, result_of
from workbench.errors import WorkbenchError, suggest
from workbench.experiments.rows import graph
from workbench.files.markup import without_index
from workbench.files.ownership import export_text, exporting
from workbench.files.spreadsheet import as_csv
from workbench.plots.paper import FORMATS, save
from workbench.progress import caution
from workbench.reports.latex import as_latex
from workbench.reports.markdown import as_markdown
from workbench.reports.pages import as_page

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_STATA_LETTERS = 32
_SUFFIXES = (".csv", ".tex", ".parquet", ".dta", ".graphml", ".html", ".md")


def table(result: Any, part: str | None = None) -> pd.DataFrame:
    """A result with one observation in each row.

    Parameters
    ----------
    result
        Any result, a history, or what a measure returned.
    part
        Of a run, effect or comparison: "opinions" (the default; in other worlds, each agent's state), "events",
        "ties" or "probes". Of a fit: "posterior" (the default), "forecast" or "scores". Of a poll or a
        pretest: the column to group by. Of another dataset: one variable; by default those over the most dimensions.

    Returns
    -------
    pandas.DataFrame
        The table.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> len(wb.export.table(run))  # 300 agents at each of steps 0 to 30.
    9300
    """
    return without_index(result) if isinstance(result, pd.DataFrame) else result_of(result).tidy(part)


def write(result: Any, path: str | os.PathLike[str], part: str | None = None) -> None:
    """Write `table(result, part)` as .csv, .tex, .parquet or .dta, or a run's or graph's network as .graphml.

    As .html, any result's report becomes one offline page, with no one's own answers, and as .md a text without
    figures. An audit's is a paper's validation appendix. A figure becomes a .pdf, .svg or .png. In CSV, text that a
    spreadsheet would run as a formula gets an apostrophe before it. A file that the workbench did not write, or that
    was edited since, is never replaced.

    Parameters
    ----------
    result, part
        As in `wb.export.table`.
    path
        The file to write. Its ending chooses the format.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> wb.export.write(run, "events.csv", part="events")
    """
    if not isinstance(path, str | os.PathLike):
        raise WorkbenchError('The result comes first, and then the file: wb.export.write(result, "name.csv").')
    suffix = Path(path).suffix.lower()
    if suffix[1:] in FORMATS and not isinstance(result, Result):
        save(result, path)
        return
    if suffix not in _SUFFIXES:
        raise WorkbenchError(f"Cannot export to {suffix!r}. {suggest(suffix, _SUFFIXES)} For netCDF, use wb.save.")
    if suffix in (".html", ".md"):
        report = result_of(result).report_on(part)
        export_text(path, as_page(report) if suffix == ".html" else as_markdown(report))
        return
    with exporting(path) as temporary:
        if suffix == ".graphml":
            nx.write_graphml(_for_xml(result if isinstance(result, nx.Graph) else graph(result)), temporary)
        elif suffix == ".csv":
            # The byte-order mark makes Excel read it as UTF-8.
            temporary.write_bytes(as_csv(table(result, part)).encode("utf-8-sig"))
        elif suffix == ".tex":
            temporary.write_text(as_latex(table(result, part)), encoding="utf-8")
        elif suffix == ".parquet":
            table(result, part).to_parquet(temporary, index=False)
        else:
            _for_stata(table(result, part)).to_stata(temporary, write_index=False, version=118)


def _for_stata(tidy: pd.DataFrame) -> pd.DataFrame:
    """With names that Stata allows, no NUL or missing value in its text, and infinite numbers as missing."""
    texts = {
        name: column.fillna("").astype(str).str.replace("\0", " ")
        for name, column in tidy.items()
        if column.dtype.kind in "OT"
    }
    # Stata's times have no zone, so they are written as the clock showed them.
    times = {name: column.dt.tz_localize(None) for name, column in tidy.items() if column.dtype.kind == "M"}
    tidy = pd.DataFrame({name: (texts | times).get(name, column) for name, column in tidy.items()})
    if np.isinf(tidy.select_dtypes("floating")).any(axis=None):
        caution("Stata has no infinite numbers, so those are written as missing.")
        tidy = tidy.replace([np.inf, -np.inf], np.nan)
    return tidy.set_axis(_stata_names(tidy.columns), axis=1)


def _stata_names(columns: Iterable[Any]) -> list[str]:
    """Each keeps its start, which says what is measured, and is numbered if that is not enough to tell it apart."""
    names: list[str] = []
    for column in columns:
        whole = re.sub(r"\W+", "_", str(column)).strip("_")
        endings = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
        tries = (whole[: _STATA_LETTERS - len(ending)] + ending for ending in endings)
        names.append(next(name for name in tries if name not in names))
    return names


def _for_xml(network: nx.Graph) -> nx.Graph:
    """XML cannot hold most control characters, nor a few others, and GraphML's readers differ on infinity."""

    def cleaned(value: Any) -> Any:
        return _NOT_XML.sub(" ", value) if isinstance(value, str) else value

    network = nx.relabel_nodes(network, cleaned)
    for attributes in (network.graph, *network.nodes.values(), *network.edges.values()):
        for name, value in list(attributes.items()):
            del attributes[name]
            if not (isinstance(value, float | np.floating) and np.isinf(value)):
                attributes[cleaned(name)] = cleaned(value)
    return network

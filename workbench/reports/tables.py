"""Results as tidy tables and graphs, for pandas, R, Stata, spreadsheets and Gephi."""

import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.fit import Fit
from workbench.engine.run import check_holds, require, step_or_last, table_of
from workbench.errors import WorkbenchError, check_known, suggest
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect
from workbench.files.histories import history_table
from workbench.files.ownership import export_text, exporting
from workbench.files.spreadsheet import as_csv
from workbench.metrics.probes import probes
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.plots.paper import FORMATS, save
from workbench.progress import caution
from workbench.reports import predictions
from workbench.reports.appendix import appendix
from workbench.reports.latex import as_latex
from workbench.reports.pages import write_page
from workbench.reports.storage import arm_label
from workbench.validation.audit import Audit
from workbench.validation.audition import Audition
from workbench.validation.benchmark import Benchmark

_RUN_PARTS = ("opinions", "events", "ties", "probes")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_STATA_LETTERS = 32
_SUFFIXES = (".csv", ".tex", ".parquet", ".dta", ".graphml", ".html")


def table(result: Any, part: str | None = None) -> pd.DataFrame:
    """A result with one observation in each row.

    Parameters
    ----------
    result
        A run, effect, comparison, fit, history, sweep, poll, pretest, or any result of a measure.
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
    if isinstance(result, Effect | Comparison):
        arms = {"treated": result.treated} if isinstance(result, Effect) else result.arms
        runs = {"control": result.control} | {arm_label(name): run for name, run in arms.items()}
        return pd.concat([table(run, part).assign(arm=name) for name, run in runs.items()], ignore_index=True)
    if isinstance(result, Poll | Pretest):
        return predictions.tidy(result, part)
    if isinstance(result, Audit | Audition | Benchmark):
        return table(result.table)
    if isinstance(result, Fit):
        return table(getattr(result, _chosen(part, ("posterior", "forecast", "scores"))))
    if isinstance(result, pd.DataFrame):
        return result.reset_index(drop=not any(result.index.names))
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "value")
    if not isinstance(result, xr.Dataset):
        raise WorkbenchError(f"A {type(result).__name__} has no table. Pass a run, an effect, a fit or a dataset.")
    if result.attrs.get("kind") == "run" and "group_share" in result:
        return _of_run(result, _chosen(part, _RUN_PARTS))
    if result.attrs.get("kind") == "history" and part is None:
        return history_table(result)
    if part is not None:
        return _tidy(result[[_chosen(part, list(map(str, result.data_vars)))]])
    dims = set(_widest(result.drop_vars("group_mean", errors="ignore")))
    return _tidy(result[[name for name, variable in result.data_vars.items() if set(variable.dims) <= dims]])


def graph(run: xr.Dataset, *, replicate: int = 0, step: int | None = None) -> nx.DiGraph:
    """Who follows whom at the end of a step (by default the last), with each agent's group, persona and opinion.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    replicate
        Which of the run's replicates.
    step
        Which step; by default, the last.

    Returns
    -------
    networkx.DiGraph
        An edge leads from a follower to the account that they follow.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> len(wb.export.graph(run))
    300
    """
    require(run, "The network", "tie_source")
    check_holds(run, replicate=replicate)
    step = step_or_last(run, step)
    now = run.sel({dim: value for dim, value in (("replicate", replicate), ("step", step)) if dim in run.dims})
    people = _of_run(now, "opinions").set_index("agent")
    people = people[
        ["current_group", "persona", "opinion"] if "current_group" in people else ["group", "persona", "name"]
    ]
    result = nx.DiGraph()
    result.add_nodes_from(people.rename(columns={"current_group": "group"}).to_dict("index").items())
    ties = table_of(now, "tie")
    ties = ties[
        (ties["first"] <= step) & (step <= ties["last"]) & ties["source"].isin(result) & ties["target"].isin(result)
    ]
    result.add_edges_from(ties[["source", "target"]].to_numpy().tolist())
    return result


def write(result: Any, path: str | os.PathLike[str], part: str | None = None) -> None:
    """Write `table(result, part)` as .csv, .tex, .parquet or .dta, or a run's or graph's network as .graphml.

    As .html, a run, effect, comparison, fit, poll or pretest becomes one offline page, with no one's own answers.
    An audit becomes a paper's validation appendix, as .html or .md. A figure becomes a .pdf, .svg or .png.
    In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it. A file that the workbench did
    not write, or that was edited since, is never replaced.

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
    suffix = Path(path).suffix.lower()
    if suffix[1:] in FORMATS and not isinstance(result, Audit):
        save(result, path)
        return
    if isinstance(result, Audit) and suffix in (".html", ".md"):
        export_text(path, appendix(result, suffix))
        return
    if isinstance(result, Audit) and suffix not in _SUFFIXES:
        raise WorkbenchError(
            f"Cannot export an audit to {suffix!r}. Use .html or .md for its appendix, or .csv for its table."
        )
    if suffix not in _SUFFIXES:
        raise WorkbenchError(f"Cannot export to {suffix!r}. {suggest(suffix, _SUFFIXES)} For netCDF, use wb.save.")
    if suffix == ".html":
        write_page(result, path, part)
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


def _chosen(part: str | None, parts: Any) -> str:
    check_known("part", [part or parts[0]], parts)
    return part or parts[0]


def _widest(data: xr.Dataset) -> list[Any]:
    """The dimensions of the variable that has the most."""
    dims = [list(variable.dims) for variable in data.data_vars.values()]
    return max(dims, key=len) if dims else []


def _tidy(data: xr.Dataset) -> pd.DataFrame:
    if not data.dims:
        return pd.DataFrame([{name: values.values.item() for name, values in data.variables.items()}])
    return data.to_dataframe(_widest(data)).reset_index()


def _of_run(run: xr.Dataset, part: str) -> pd.DataFrame:
    if part == "probes":
        return probes(run)
    if part != "opinions":
        require(run, f"The table of {part}", "action" if part == "events" else "tie_source")
        return table_of(run, part.removesuffix("s")).reset_index(drop=True)
    require(run, "The table of opinions", "opinion" if "expected_share" in run else "group")
    run = _with_a_column_for_each_story(run)
    people = _tidy(run[[name for name, variable in run.data_vars.items() if "agent" in variable.dims]])
    if "place_name" in run.coords and "place" in people:
        return people.assign(place=np.append(run["place_name"].values, "home")[people["place"]])
    if "membership" not in people:
        return people
    current = np.where(people["bot"], people["group"], run["group_name"].values[people.pop("membership")])
    return people.assign(current_group=current)


def _with_a_column_for_each_story(run: xr.Dataset) -> xr.Dataset:
    if "story" not in run.dims:
        return run
    columns = {
        f"{str(name).removeprefix('story_')}:{story}": values.sel(story=story, drop=True)
        for name, values in run.data_vars.items()
        if "story" in values.dims
        for story in run["story"].values
    }
    return run.drop_dims("story").assign(columns)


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

"""Dated texts in one shape, whether agents wrote them or people did."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.run import require, table_of
from workbench.errors import WorkbenchError, suggest


@dataclass(frozen=True)
class Corpus:
    """A table of `text`, `group`, `author`, `time`, and `cell`: the row's flat index into `grid`."""

    table: pd.DataFrame
    grid: xr.DataArray
    """Over (replicate, step) for a run, or over time for a table."""

    def over_grid(self, values: np.ndarray, *dims: str, **attrs: Any) -> xr.DataArray:
        shaped = values.reshape(*self.grid.shape, *values.shape[1:])
        return xr.DataArray(shaped, self.grid.coords, (*self.grid.dims, *dims), attrs=attrs)


def corpus_of(data: xr.Dataset | pd.DataFrame, *, reposts: bool) -> Corpus:
    corpus = _of_table(data) if isinstance(data, pd.DataFrame) else _of_run(data, reposts)
    table = corpus.table[corpus.table["text"].str.strip() != ""]
    if table.empty:
        raise WorkbenchError(
            "There is no text to measure. Only the distilled and live minds post words, so set model.mind to one."
        )
    return Corpus(table.reset_index(drop=True), corpus.grid)


def _of_run(run: xr.Dataset, reposts: bool) -> Corpus:
    require(run, "Measuring text", "text")
    events = table_of(run, "event")
    events = events[events["action"].isin(["post", "reply", "repost"] if reposts else ["post", "reply"])]
    grid = run["group_share"].isel(group_name=0, drop=True).reset_coords(drop=True)
    grid = grid.assign_coords(time=run["time"]) if "time" in run.coords else grid
    replicate, step = (
        pd.Index(np.atleast_1d(run[dim].values)).get_indexer(events[dim]) for dim in ("replicate", "step")
    )
    table = events.assign(
        author=events["agent"],
        group=pd.Series(run["group"].values, run["agent"].values).reindex(events["agent"]).to_numpy(),
        time=np.atleast_1d(run["time"].values)[step],
        cell=replicate * run["step"].size + step,
    )
    return Corpus(table, grid)


def _of_table(table: pd.DataFrame) -> Corpus:
    for column in {"time", "text"} - set(table.columns):
        raise WorkbenchError(
            f"A table of texts needs a column {column!r}. {suggest(column, table.columns)} Rename yours."
        )
    table = table.dropna(subset=["time", "text"])
    cell, times = pd.factorize(table["time"], sort=True)
    table = table.assign(
        text=table["text"].astype(str),
        group=table["group"].fillna("unknown").astype(str) if "group" in table else "everyone",
        author=table["author"] if "author" in table else np.arange(len(table)),
        cell=cell,
    )
    return Corpus(table, xr.DataArray(np.zeros(len(times)), {"time": np.asarray(times)}))

"""Dated texts in one shape, whether agents wrote them or people did."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.run import require, table_of, trait_of
from workbench.errors import Setting, WorkbenchError
from workbench.files.posts import read_posts
from workbench.language.embeddings import DEFAULT_EMBEDDER, embedder_for

SPOKEN = ["post", "reply", "say"]
_ANSWERED = [*SPOKEN, "broadcast", "meet"]


@dataclass(frozen=True)
class Corpus:
    """A table of `text`, `group`, `author`, `time`, and `cell`: the row's flat index into `grid`."""

    table: pd.DataFrame
    grid: xr.DataArray
    """Over (replicate, step) for a run, or over time for a table."""

    def over_grid(self, values: np.ndarray, *dims: str, **attrs: Any) -> xr.DataArray:
        shaped = values.reshape(self.grid.shape + values.shape[1:])
        return xr.DataArray(shaped, self.grid.coords, (*self.grid.dims, *dims), attrs=attrs)


def corpus_of(data: xr.Dataset | pd.DataFrame, *, reposts: bool) -> Corpus:
    if isinstance(data, str | os.PathLike):
        raise WorkbenchError("This takes a run, or a DataFrame of texts. For a file of posts, pass pd.read_csv(path).")
    corpus = _of_table(data) if isinstance(data, pd.DataFrame) else _of_run(data, reposts)
    table = corpus.table[corpus.table["text"].str.strip() != ""]
    if table.empty:
        raise WorkbenchError(
            "There is no text to measure. It takes agents that post, reply or say things, and use a language model "
            f"({Setting('model.mind', 'distilled')} or live)."
        )
    return Corpus(table.reset_index(drop=True), corpus.grid)


def _of_run(run: xr.Dataset, reposts: bool) -> Corpus:
    require(run, "Measuring text", "text")
    events = table_of(run, "event")
    events = events[events["action"].isin([*SPOKEN, "repost"] if reposts else SPOKEN)]
    grid = run["group_share"].isel(group_name=0, drop=True).reset_coords(drop=True)
    grid = grid.assign_coords(time=run["time"]) if "time" in run.coords else grid
    replicate, step = (
        pd.Index(np.atleast_1d(run[dim].values)).get_indexer(events[dim]) for dim in ("replicate", "step")
    )
    table = events.assign(
        author=events["agent"],
        parent_text=_parent_texts(run, events),
        group=trait_of(run, "group", events),
        time=np.atleast_1d(run["time"].values)[step],
        cell=replicate * run["step"].size + step,
    )
    return Corpus(table, grid)


def _parent_texts(run: xr.Dataset, events: pd.DataFrame) -> list[str]:
    rows = np.isin(run["post"].values, events["parent"][events["parent"] >= 0])
    rows[rows] = np.isin(run["action"].values[rows], _ANSWERED)  # Other actions may number other things.
    replicate, post, text = (run[name].values[rows].tolist() for name in ("event_replicate", "post", "text"))
    texts = {(r, p): words for r, p, words in zip(replicate, post, text, strict=True) if words}
    return [texts.get(key, "") for key in zip(events["replicate"], events["parent"], strict=True)]


def evaluation_of(data: xr.Dataset | pd.DataFrame) -> dict[str, Any]:
    return json.loads(data.attrs.get("study", "{}")).get("evaluation", {})


def embedder_of(data: xr.Dataset | pd.DataFrame, embedder: str | None, texts: Sequence[str]) -> str:
    return embedder or embedder_for(texts, evaluation_of(data).get("embedder", DEFAULT_EMBEDDER))


def _of_table(given: pd.DataFrame) -> Corpus:
    table = read_posts(given)
    cell, times = pd.factorize(table["time"], sort=True)
    return Corpus(table.assign(cell=cell), xr.DataArray(np.zeros(len(times)), {"time": np.asarray(times)}))

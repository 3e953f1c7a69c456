"""One replicate of a run, indexed so that any step or agent is quick to show. Visitors share these."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import workbench as wb
from workbench.engine.run import one_replicate, table_of
from workbench.metrics.polarization import answer_shares
from workbench.plots.people import NetworkMap

_KEPT = 8


class RunReader:
    def __init__(self, run: xr.Dataset, replicate: int) -> None:
        self.whole, self.replicate = run, replicate
        self.run = one_replicate(run, replicate)
        self.has_events = "action" in run
        self.has_words = self.has_events and any(run["text"].values[run["action"].values == "post"])

    @cached_property
    def shares(self) -> xr.DataArray:
        return answer_shares(self.run)

    @cached_property
    def network(self) -> NetworkMap | None:
        return NetworkMap(self.whole, self.replicate) if "tie_source" in self.whole else None

    @cached_property
    def narratives(self) -> xr.Dataset | None:
        return wb.narratives(self.run) if self.has_words else None

    @cached_property
    def events(self) -> pd.DataFrame:
        return table_of(self.run, "event").astype({"action": "category"})

    @cached_property
    def _posts(self) -> pd.DataFrame:
        events = self.events
        posts = events[events["action"].isin(["post", "reply", "broadcast"])].iloc[::-1]
        return posts.assign(wording=pd.Categorical(posts["text"]))

    def posts(self, step: int, search: str) -> pd.DataFrame:
        """Those written by this step that hold these letters, newest first."""
        posts, wordings = self._posts, self._posts["wording"].cat
        matching = np.array([search.casefold() in words.casefold() for words in wordings.categories], bool)
        return posts[(posts["step"] <= step) & matching[wordings.codes]]

    def read_by(self, agent: int, step: int) -> pd.DataFrame:
        events = self.events
        return events[(events["agent"] == agent) & (events["step"] == step) & (events["action"] == "read")]

    def described(self, posts: pd.DataFrame, author: str) -> list[tuple[str, str]]:
        """Each post's byline and words."""
        groups = dict(zip(self.run["agent"].values.tolist(), self.run["group"].values, strict=True))
        rows = posts[["step", author, "value", "text"]].itertuples(index=False)
        return [
            (
                f"Step {step} · {f'agent {who} ({groups[who]})' if who >= 0 else 'the platform'} · {self.label(value)}",
                words,
            )
            for step, who, value, words in rows
        ]

    def label(self, opinion: Any) -> str:
        if np.isnan(opinion):
            return ""
        return str(self.run["label"].values[np.abs(self.run["answer"].values - opinion).argmin()])


_readers: list[RunReader] = []
_lock = threading.Lock()


def reader_of(run: xr.Dataset, replicate: int) -> RunReader:
    with _lock:
        known = [reader for reader in _readers if reader.whole is run and reader.replicate == replicate]
        reader = known[0] if known else RunReader(run, replicate)
        _readers[:] = [reader, *(other for other in _readers if other is not reader)][:_KEPT]
        return reader

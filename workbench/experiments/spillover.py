"""How far an intervention reached: who read it, and how its effect falls off with distance from its targets."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.sparse import csgraph

from workbench.engine.run import require, table_of

DISTANCES = ("targeted", "1", "2", "3 or more", "unreachable")


def change_by_distance(
    control: xr.Dataset, treated: xr.Dataset, targeted: np.ndarray, *, start: int, step: int
) -> xr.Dataset:
    """The mean change in opinion, and the number of people, over (replicate, distance).

    Distance is how many follows lead from a person to the nearest target, in the network as it stood at `start`.
    """
    require(control, "Spillover", "tie_source", "opinion")
    ties, size = table_of(control, "tie"), control.sizes["agent"]
    ties = ties[(ties["first"] <= start) & (start <= ties["last"])]
    change = (treated["opinion"] - control["opinion"]).isel(step=step).reindex(agent=control["agent"]).values
    targeted = np.pad(targeted, ((0, 0), (0, size - targeted.shape[1])))  # Bots come last.
    means, counts = np.full((2, len(change), len(DISTANCES)), np.nan)
    for row, replicate in enumerate(control["replicate"].values):
        own, hops = ties[ties["replicate"] == replicate], np.full(size, np.inf)
        if targeted[row].any():
            reaches = sparse.csr_array((np.ones(len(own)), (own["target"], own["source"])), (size, size))
            hops = csgraph.dijkstra(reaches, indices=np.flatnonzero(targeted[row]), min_only=True, unweighted=True)
        present = np.isfinite(change[row])
        ring = np.where(np.isinf(hops), 4, np.minimum(hops, 3)).astype(int)[present]
        counts[row] = np.bincount(ring, minlength=len(DISTANCES))
        means[row] = np.bincount(ring, change[row, present], len(DISTANCES)) / np.where(
            counts[row], counts[row], np.nan
        )
    dims = ("replicate", "distance")
    return xr.Dataset({"change": (dims, means), "people": (dims, counts)}, {"distance": list(DISTANCES)})


def share_who_read(control: xr.Dataset, treated: xr.Dataset) -> float:
    """Of the posts that were planted in the treated arm alone: broadcasts, a partner's words, and those of bots."""
    if "action" not in treated or "tie_source" not in treated:
        return np.nan
    keys = ["replicate", "step", "agent", "action", "text"]
    ours, theirs = (_planted(run) for run in (treated, control))
    planted = ours[~ours.set_index(keys).index.isin(theirs.set_index(keys).index)]
    if planted.empty:
        return np.nan
    events = table_of(treated, "event")
    reads = events[events["action"] == "read"].merge(planted[["replicate", "post"]])
    readers = len(reads.drop_duplicates(["replicate", "agent"]))
    return readers / treated["replicate"].size / int((~treated["bot"]).sum())


def _planted(run: xr.Dataset) -> pd.DataFrame:
    events, bots = table_of(run, "event"), run["agent"].values[run["bot"].values]
    by_bots = (events["action"] == "post") & events["agent"].isin(bots)
    return events[events["action"].isin(["broadcast", "meet"]) | by_bots]

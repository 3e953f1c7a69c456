"""How an effect falls off with distance from the people it was aimed at."""

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.sparse import csgraph

from workbench.engine.run import require, table_of

DISTANCES = ("targeted", "1", "2", "3 or more", "unreachable")


def change_by_distance(control: xr.Dataset, treated: xr.Dataset, *, start: int, step: int) -> xr.Dataset:
    """The mean change in opinion, and the number of people, over (replicate, distance).

    Distance is how many follows lead from a person to the nearest target, in the network as it stood at `start`.
    """
    require(control, "Spillover", "tie_source", "opinion")
    ties, size = table_of(control, "tie"), control.sizes["agent"]
    ties = ties[(ties["first"] <= start) & (start <= ties["last"])]
    change = (treated["opinion"] - control["opinion"]).isel(step=step).values
    targeted = treated["targeted"].values[:, :size] & ~control["targeted"].values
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

"""How far posts travel by reposting."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.run import require, table_of


def tree_shape(root: int, edges: Iterable[tuple[int, int]]) -> tuple[int, int, float]:
    """Size, depth and structural virality, from (parent, child) pairs in which parents come first.

    A child counts once, at its first appearance, and one whose parent is unknown hangs from the root.
    """
    parent, depth = {}, {root: 0}
    for above, node in edges:
        if node not in depth:
            parent[node] = above if above in depth else root
            depth[node] = depth[parent[node]] + 1
    size, below, distances = len(depth), dict.fromkeys(depth, 1), 0
    for node in reversed(parent):
        # The edge above a node lies on the path between each node below it and each other node.
        distances += below[node] * (size - below[node])
        below[parent[node]] += below[node]
    return size, max(depth.values()), 2 * distances / (size * (size - 1)) if size > 1 else np.nan


def cascades(run: xr.Dataset) -> pd.DataFrame:
    """How far each post travelled by reposting.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.

    Returns
    -------
    pandas.DataFrame
        A row for each post: its `size` (author and reposters), `depth` and structural `virality`.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> bool(wb.measures.cascades(run)["size"].max() > 1)
    True
    """
    require(run, "Measuring cascades", "action")
    events = table_of(run, "event")
    edges: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for replicate, post, via, agent in (
        events.loc[events["action"] == "repost", ["replicate", "post", "other", "agent"]].to_numpy().tolist()
    ):
        edges.setdefault((replicate, post), []).append((via, agent))
    posts = events.loc[
        events["action"].isin(["post", "reply", "broadcast"]), ["replicate", "post", "step", "agent", "text"]
    ]
    shapes = [
        tree_shape(agent, edges.get((replicate, post), ()))
        for replicate, post, agent in posts[["replicate", "post", "agent"]].to_numpy().tolist()
    ]
    return posts.reset_index(drop=True).join(pd.DataFrame(shapes, columns=["size", "depth", "virality"]))

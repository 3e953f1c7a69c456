"""Network measures of a run at each step, or of a networkx graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.run import require, table_of
from workbench.errors import WorkbenchError, check_known
from workbench.metrics import ties
from workbench.metrics.ties import Ties
from workbench.progress import progress

OF_TIES: dict[str, Any] = {
    measure.__name__: measure
    for measure in (
        ties.ei_index,
        ties.ei_shuffled,
        ties.modularity,
        ties.assortativity,
        ties.opinion_assortativity,
        ties.controversy,
        ties.polarization_disagreement,
        ties.follower_gini,
    )
}
OF_ATTENTION = {
    "attention_gini": ("read", "Inequality of being read so far, among people"),
    "repost_gini": ("repost", "Inequality of reposts so far, among posts"),
}
_UNDEFINED = "NaN where there are no ties, opinions, reads or reposts, only one group, or everyone agrees."


def network(data: Any, *, measures: Sequence[str] | None = None) -> xr.Dataset:
    """Measure how ties follow groups and opinions, and how unequal attention is.

    Parameters
    ----------
    data
        A run, whose bots are left out; or a networkx graph whose nodes have `group`, and optionally `opinion`.
    measures
        The names wanted; by default, all.

    Returns
    -------
    xarray.Dataset
        Each measure, over (replicate, step) for a run.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> bool(wb.measures.network(run, measures=["ei_index"])["ei_index"].max() < 0)  # Most ties stay within a group.
    True
    """
    known = [*OF_TIES, *(OF_ATTENTION if isinstance(data, xr.Dataset) else ())]
    wanted = known if measures is None else [measures] if isinstance(measures, str) else list(measures)
    check_known("network measure", wanted, known)
    if hasattr(data, "edges"):
        graph = _of_graph(data)
        result = xr.Dataset({name: OF_TIES[name](graph) for name in wanted})
    else:
        require(data, "Measuring the network", "tie_source", "action")
        if "membership" not in data:
            raise WorkbenchError(
                "This run's ties are acquaintance. Measure them with wb.measures.network(wb.export.graph(run))."
            )
        result = _of_run(data, wanted)
    for name in wanted:
        result[name].attrs["long_name"] = OF_TIES[name].__doc__ if name in OF_TIES else OF_ATTENTION[name][1]
        if result[name].isnull().any():
            result[name].attrs["undefined"] = _UNDEFINED
    return result


def _of_graph(graph: Any) -> Ties:
    nodes = pd.DataFrame([attributes for _, attributes in graph.nodes(data=True)]).reindex(columns=["group", "opinion"])
    if nodes["group"].isna().any():
        raise WorkbenchError("Every node needs a `group`. Set it with networkx.set_node_attributes.")
    index = {node: position for position, node in enumerate(graph)}
    edges = np.array([(index[a], index[b]) for a, b in graph.edges() if a != b], int).reshape(-1, 2)
    edges = edges if graph.is_directed() else np.concatenate([edges, edges[:, ::-1]])
    return Ties(edges[:, 0], edges[:, 1], pd.factorize(nodes["group"])[0], nodes["opinion"].to_numpy(float))


def _of_run(run: xr.Dataset, wanted: list[str]) -> xr.Dataset:
    people = run[["opinion", "membership"]].isel(agent=~run["bot"].values)
    selected = [dim for dim in ("replicate", "step") if dim not in people.dims]
    people = people.expand_dims(selected).transpose("replicate", "step", "agent")
    agents, steps = pd.Index(people["agent"].values), people["step"].values
    table = table_of(run, "tie")
    table = table.assign(**{end: agents.get_indexer(table[end]) for end in ("source", "target")})
    table = table[(table["source"] >= 0) & (table["target"] >= 0)]
    values = {name: np.full(people["opinion"].shape[:2], np.nan) for name in wanted}
    with progress("Measuring networks", people.sizes["replicate"]) as advance:
        for row, replicate in enumerate(people["replicate"].values):
            source, target, first, last = (
                table.loc[table["replicate"] == replicate, ["source", "target", "first", "last"]].to_numpy().T
            )
            for column, step in enumerate(steps if set(wanted) & set(OF_TIES) else ()):
                standing = (first <= step) & (step <= last)
                group, opinion = (people[name].values[row, column] for name in ("membership", "opinion"))
                now = Ties(source[standing], target[standing], group.astype(int), opinion.astype(float))
                for name in set(wanted) & set(OF_TIES):
                    values[name][row, column] = OF_TIES[name](now)
            for name in set(wanted) & set(OF_ATTENTION):
                values[name][row] = _attention(run, replicate, steps, OF_ATTENTION[name][0], agents)
            advance(1)
    coords = people["opinion"].isel(agent=0, drop=True).coords
    return xr.Dataset({name: (("replicate", "step"), v) for name, v in values.items()}, coords).squeeze(selected)


def _attention(run: xr.Dataset, replicate: int, steps: np.ndarray, action: str, agents: pd.Index) -> np.ndarray:
    """The Gini of what each person or post has received by each step, in one pass over the events.

    If m[k] of n have received over k, out of a total t, it is 1 - sum(m[k]²) / (n t). Each event adds 1 to one m[k].
    """
    own = run["event_replicate"].values == replicate
    actions, when, post, other = (run[name].values[own] for name in ("action", "event_step", "post", "other"))
    written = (actions == "post") | (actions == "reply")
    subject, among = (other, agents.to_numpy()) if action == "read" else (post, post[written])
    counted = (actions == action) & np.isin(subject, among)
    earlier = pd.Series(subject[counted]).groupby(subject[counted]).cumcount()
    squares = np.append(0, np.cumsum(2 * earlier.groupby(earlier).cumcount().to_numpy() + 1))
    total = np.searchsorted(when[counted], steps, "right")
    n = len(among) if action == "read" else np.searchsorted(when[written], steps, "right")
    return 1 - squares[total] / np.where(total > 0, n * total, np.nan)

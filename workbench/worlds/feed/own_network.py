"""Put a study on the user's own network."""

from collections import Counter
from typing import Any

import pandas as pd

from workbench.engine import loop
from workbench.engine.scenario import resolved_groups
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.files.edges import read_network


def on_network(study: Study, edges: Any, nodes: Any = None, *, directed: bool | None = None) -> Study:
    """A copy of the study whose agents are the nodes of your network.

    Parameters
    ----------
    study
        A study of the feed world.
    edges
        A networkx graph, or a file or DataFrame with the columns `source` and `target`: the source follows
        the target.
    nodes
        A file or DataFrame with the column `node`, and `group` or `opinion` (in the topic's units) or both.
        A graph's nodes carry these as attributes.
    directed
        Whether ties go one way. By default a graph's own choice, and True for a table.

    Returns
    -------
    Study
        With your network, and as many agents as it has nodes.

    Examples
    --------
    >>> import workbench as wb
    >>> import networkx as nx
    >>> wb.on_network(wb.study("echo-chamber"), nx.karate_club_graph()).scenario.agents
    34
    """
    if hasattr(edges, "edges"):
        directed = edges.is_directed() if directed is None else directed
        if nodes is None:
            rows = [{**attributes, "node": str(node)} for node, attributes in edges.nodes(data=True)]
            nodes = pd.DataFrame(rows)
        edges = pd.DataFrame([(str(a), str(b)) for a, b in edges.edges()], columns=["source", "target"])
    graph = read_network(edges, nodes, directed=directed is not False)
    if len(graph["names"]) < 2:
        raise WorkbenchError("The network has fewer than two nodes. Check the columns `source` and `target`.")
    overrides: dict[str, Any] = {"environment.graph": graph, "scenario.agents": len(graph["names"])}
    if graph["groups"] is not None:
        known = resolved_groups(study.scenario)
        overrides["scenario.groups"] = {
            name: (known[name].model_dump() if name in known else {}) | {"size": size}
            for name, size in Counter(graph["groups"]).items()
        }
    loop.check(changed := study.replace(overrides))
    return changed

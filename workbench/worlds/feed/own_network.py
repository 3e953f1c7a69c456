"""Put a study on the user's own network."""

from collections import Counter
from typing import Any

from workbench.engine import loop
from workbench.engine.scenario import resolved_groups
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, suggest
from workbench.files.edges import read_network
from workbench.files.surveys.cells import key


def on_network(study: Study, edges: Any, nodes: Any = None, *, directed: bool | None = None) -> Study:
    """A copy of the study whose agents are the nodes of your network.

    Parameters
    ----------
    study
        A study of the feed world.
    edges
        A networkx graph; a GraphML, GEXF or GML file; or a file or DataFrame with the columns `source` and `target`
        (or `from` and `to`). The source follows the target.
    nodes
        A file or DataFrame with the column `node`, and `group` or `opinion` (in the topic's units) or both.
        A graph's nodes carry these as attributes.
    directed
        Whether ties go one way. By default a graph's own choice. A table's do, unless its `type` says Undirected.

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
    graph = read_network(edges, nodes, directed=directed)
    if len(graph["names"]) < 2:
        raise WorkbenchError("The network has fewer than two nodes. Check the columns `source` and `target`.")
    overrides: dict[str, Any] = {"environment.graph": graph, "scenario.agents": len(graph["names"])}
    if graph["groups"] is not None:
        known = resolved_groups(study.scenario)
        spelling = {key(name): name for name in known}
        renamed = {name: name if name in known else spelling.get(key(name), name) for name in set(graph["groups"])}
        graph["groups"] = [renamed[name] for name in graph["groups"]]
        strangers = sorted(set(renamed.values()) - set(known))
        if strangers and graph["opinions"] is None and any(group.start for group in known.values()):
            raise WorkbenchError(
                f"The study has no group {strangers[0]!r}, so nothing says what its nodes think at the start. "
                f"{suggest(strangers[0], known)} Or give the nodes an `opinion`, or the study that group's `start`."
            )
        overrides["scenario.groups"] = {
            name: (known[name].model_dump() if name in known else {}) | {"size": size}
            for name, size in Counter(graph["groups"]).items()
        }
    loop.check(changed := study.replace(overrides))
    return changed

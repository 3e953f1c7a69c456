"""Edge lists and node tables."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.places import locate
from workbench.files.surveys.cells import NO_VALUE, at, identifiers, key, mapped, spelled_alike, without_point
from workbench.files.surveys.grids import read_table
from workbench.files.surveys.table import Table
from workbench.progress import announce, caution
from workbench.words import counted

MAX_TIES = 1_000_000
_GRAPH_FORMATS = (".graphml", ".gexf", ".gml")
# Ours first, then igraph's and Gephi's.
_END_HEADINGS = (("source", "target"), ("from", "to"))
_NODE_HEADINGS = ("node", "id", "name")


def read_network(edges: Any, nodes: Any, *, directed: bool | None) -> dict[str, Any]:
    """Nodes numbered in the order of the node table, or else of first appearance. Self-ties and repeats are dropped."""
    if isinstance(edges, str | os.PathLike) and Path(edges).suffix.lower() in _GRAPH_FORMATS:
        edges = _read_graph(locate(edges, "networks", ".csv"))
    if hasattr(edges, "edges"):
        directed = edges.is_directed() if directed is None else directed
        edges, nodes = _edge_table(edges), _node_table(edges) if nodes is None else nodes
    table = _read(edges, [*(name for pair in _END_HEADINGS for name in pair), "type"])
    headings = next((pair for pair in _END_HEADINGS if pair[0] in table), _END_HEADINGS[0])
    ends = [table.column(name, "the headings 'source' and 'target', or 'from' and 'to'") for name in headings]
    _filled(table, headings[0])
    people = None if nodes is None else _read(nodes, [*_NODE_HEADINGS, "group", "opinion"])
    listed = None if people is None else _listed_nodes(people)
    names, (sources, targets) = _numbered(_without_placeholders(ends, listed), listed)
    _warn_of_case(names)

    both_ways = pd.Series(directed is False, sources.index)
    if directed is None and "type" in table:
        both_ways = mapped(table.columns["type"], key).isin(["undirected", "mutual"])
    is_tie = (sources >= 0) & (targets >= 0) & (sources != targets)
    ties = set(zip(sources[is_tie].tolist(), targets[is_tie].tolist(), strict=True))
    ties |= set(zip(targets[is_tie & both_ways].tolist(), sources[is_tie & both_ways].tolist(), strict=True))
    groups = spelled_alike(_filled(people, "group"))[0].tolist() if people and "group" in people else None
    opinions = _opinions(_filled(people, "opinion")) if people and "opinion" in people else None
    return {"ties": sorted(ties), "groups": groups, "opinions": opinions, "names": names}


def _read_graph(path: Path) -> Any:
    import networkx as nx

    kind = path.suffix.lower()[1:]
    try:
        return getattr(nx, f"read_{kind}")(path)
    except (nx.NetworkXException, SyntaxError, ValueError, LookupError) as error:
        raise WorkbenchError(
            f"networkx.read_{kind} cannot read {path.name} ({error}). Save it again, or as a CSV of source and target."
        ) from None


def _edge_table(graph: Any) -> pd.DataFrame:
    if (count := graph.number_of_edges()) > MAX_TIES:
        raise WorkbenchError(f"The network has {count:,} ties and the limit is {MAX_TIES:,}. Use a part of it.")
    return pd.DataFrame([(str(a), str(b)) for a, b in graph.edges()], columns=["source", "target"])


def _node_table(graph: Any) -> pd.DataFrame:
    table = pd.DataFrame([{**attributes, "node": str(node)} for node, attributes in graph.nodes(data=True)])
    return table[[name for name in table if key(name) in ("node", "group", "opinion")]]


def _read(source: Any, columns: list[str]) -> Table:
    place = source if isinstance(source, pd.DataFrame) else locate(source, "networks", ".csv")
    table = read_table(place, columns, limit=MAX_TIES if "source" in columns else None)
    for note in table.notes:
        announce(f"{'The network' if isinstance(source, pd.DataFrame) else source}: {note}")
    return table


def _filled(table: Table, name: str) -> pd.Series:
    column = table.column(name, f"the heading {name!r}")
    if (column == "").any():
        raise WorkbenchError(f"Row {column.index[column == ''][0]} has no {name}. Fill it in, or remove the row.")
    return column


def _listed_nodes(people: Table) -> pd.Series:
    column = mapped(_filled(people, next((name for name in _NODE_HEADINGS if name in people), "node")), without_point)
    if column.duplicated().any():
        raise WorkbenchError(f"{at(column, column[column.duplicated()].iloc[0])}, and so has a later row. Keep one.")
    return column


def _without_placeholders(ends: list[pd.Series], listed: pd.Series | None) -> list[pd.Series]:
    """Blank where NA or the like stands for no one. It is a name if the node table has it, or else both columns do."""
    found = [{cell for cell in end.unique() if cell and cell.casefold() in NO_VALUE} for end in ends]
    real = found[0] & found[1] if listed is None else set(listed)
    if listed is None and real:
        caution(f"The network has a node named {min(real)!r}. If that stands for no one, leave those cells empty.")
    ends = [end.mask(end.isin(list(cells - real)), "") for end, cells in zip(ends, found, strict=True)]
    if (alone := (ends[0] == "") | (ends[1] == "")).any():
        caution(
            f"Took {counted(alone.sum(), 'row')} with one end blank or NA, from row {alone.idxmax()}, for nodes "
            "without a tie. If NA is a node's name, list it in a node table."
        )
    return ends


def _numbered(ends: list[pd.Series], listed: pd.Series | None) -> tuple[list[str], list[pd.Series]]:
    """The nodes' names, and the number of the node at each end: -1 where it is blank."""
    ids = [identifiers(end) for end in ends]
    if listed is None:
        first = pd.DataFrame({"id": pd.concat(ids), "name": pd.concat(ends)}).sort_index(kind="stable")
        first = first[first["id"] != ""].drop_duplicates("id")
        names, known = [without_point(name) for name in first["name"]], first["id"].tolist()
    else:
        names, known = listed.tolist(), identifiers(listed).tolist()
    by_id = {"": -1} | {name: number for number, name in enumerate(known)}
    # A node table may list both 01 and 1, and then they are two nodes.
    by_name = {} if len(by_id) > len(names) else {name: number for number, name in enumerate(names)}
    numbers = [end.map(by_name).fillna(each.map(by_id)) for end, each in zip(ends, ids, strict=True)]
    for end, found in zip(ends, numbers, strict=True):
        if found.isna().any():
            raise WorkbenchError(f"{at(end, end[found.isna()].iloc[0])}, which the node table lacks. Add it there.")
    return names, [found.astype(int) for found in numbers]


def _warn_of_case(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.casefold(), name)) != name:
            caution(f"The nodes {other!r} and {name!r} differ only in case. If they are one, spell them alike.")
            return


def _opinions(given: pd.Series) -> list[float]:
    values = pd.to_numeric(given.str.replace(",", ".").str.replace("\u2212", "-"), errors="coerce")
    if values.isna().any():
        raise WorkbenchError(f"{at(given, given[values.isna()].iloc[0])}. Give a number on the topic's scale.")
    return values.tolist()

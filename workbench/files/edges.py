"""Edge lists and node tables."""

from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.places import locate
from workbench.files.surveys.cells import at, key, mapped
from workbench.files.surveys.grids import read_table
from workbench.files.surveys.table import Table
from workbench.progress import caution

MAX_TIES = 1_000_000


def read_network(edges: Any, nodes: Any, *, directed: bool) -> dict[str, Any]:
    """Nodes numbered in the order of the node table, or else of first appearance. Self-ties and repeats are dropped."""
    table = _read(edges, ["source", "target"])
    ends = [_filled(table, name) for name in ("source", "target")]
    if len(ends[0]) > MAX_TIES:
        raise WorkbenchError(f"The network has {len(ends[0]):,} ties and the limit is {MAX_TIES:,}. Use a part of it.")
    groups = opinions = None
    if nodes is None:
        names = list(dict.fromkeys(name for pair in zip(*ends, strict=True) for name in pair))
    else:
        people = _read(nodes, ["node", "group", "opinion"])
        column = _filled(people, "node")
        if column.duplicated().any():
            raise WorkbenchError(
                f"{at(column, column[column.duplicated()].iloc[0])}, and so has a later row. Keep one."
            )
        names = column.tolist()
        if "group" in people:
            given = _filled(people, "group")
            spelling = {key(name): name for name in reversed(given.unique())}
            groups = mapped(given, lambda name: spelling[key(name)]).tolist()
        if "opinion" in people:
            given = _filled(people, "opinion")
            values = pd.to_numeric(given.str.replace(",", ".").str.replace("\u2212", "-"), errors="coerce")
            if values.isna().any():
                raise WorkbenchError(f"{at(given, given[values.isna()].iloc[0])}. Give a number on the topic's scale.")
            opinions = values.tolist()
    index = {name: number for number, name in enumerate(names)}
    for end in ends:
        if not (known := end.isin(list(index))).all():
            raise WorkbenchError(f"{at(end, end[~known].iloc[0])}, which the node table lacks. Add it there.")
    ties = {(index[a], index[b]) for a, b in zip(*ends, strict=True) if a != b}
    ties |= set() if directed else {(b, a) for a, b in ties}
    return {"ties": sorted(ties), "groups": groups, "opinions": opinions, "names": names}


def _read(source: Any, columns: list[str]) -> Table:
    table = read_table(source if isinstance(source, pd.DataFrame) else locate(source, "networks", ".csv"), columns)
    for note in table.notes:
        caution(f"{source}: {note}")
    return table


def _filled(table: Table, name: str) -> pd.Series:
    column = table.column(name, f"the heading {name!r}")
    if (column == "").any():
        raise WorkbenchError(f"Row {column.index[column == ''][0]} has no {name}. Fill it in, or remove the row.")
    return column

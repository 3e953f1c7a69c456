"""The wanted columns of a file, as text, whatever its format."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from workbench.errors import Setting, WorkbenchError, suggest
from workbench.files.surveys.cells import clean, key, mapped

MAX_ROWS = 5_000_000


@dataclass
class Table:
    """Columns are keyed by `cells.key` of their names, and indexed by row number."""

    names: list[str]
    """Every column of the file."""
    columns: dict[str, pd.Series]
    notes: list[str] = field(default_factory=list)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """Value labels, by column and code."""
    declared_missing: dict[str, set[str]] = field(default_factory=dict)

    def __contains__(self, name: object) -> bool:
        return name is not None and key(name) in self.columns

    def column(self, name: Any, option: str | Setting) -> pd.Series:
        if name not in self:
            raise WorkbenchError(
                f"There is no column {name!r}. {suggest(name, filter(None, self.names))} Name it with {option}."
            )
        return self.columns[key(name)]

    def worded(self, name: Any, option: str | Setting) -> pd.Series:
        """The column with labels in place of codes, and blank where a value is declared missing."""
        labels, missing = self.labels.get(key(name), {}), self.declared_missing.get(key(name), set())
        repeated = {label for label in labels.values() if list(labels.values()).count(label) > 1}
        labels = {code: f"{label} ({code})" if label in repeated else label for code, label in labels.items()}
        return mapped(self.column(name, option), lambda cell: "" if cell in missing else labels.get(cell, cell))

    def drop(self, rows: pd.Series, why: str) -> None:
        if rows.any():
            self.notes.append(f"Dropped {rows.sum():,} {'row' if rows.sum() == 1 else 'rows'}: {why}.")
            self.columns = {name: column[~rows] for name, column in self.columns.items()}


def check_rows(count: int, limit: int) -> None:
    if count > limit:
        raise WorkbenchError(
            f"The table has over {limit:,} rows, which is the limit. Use a part of it, or aggregate it first."
        )


def positions(names: Sequence[str], wanted: Collection[str | None]) -> dict[str, int]:
    keys = [key(name) for name in names]
    for name in filter(None, wanted):
        if keys.count(name) > 1:
            raise WorkbenchError(
                f"There are {keys.count(name)} columns named {names[keys.index(name)]!r}. Rename all but one."
            )
    return {name: index for index, name in enumerate(keys) if name in wanted}


def table_from(names: Sequence[str], columns: dict[str, Iterable[Any]], rows: Sequence[int]) -> Table:
    titles = {key(name): name for name in names}
    series = {name: pd.Series(list(values), rows, dtype=object, name=titles[name]) for name, values in columns.items()}
    return Table(
        list(names), {name: mapped(column.where(column.notna(), ""), clean) for name, column in series.items()}
    )

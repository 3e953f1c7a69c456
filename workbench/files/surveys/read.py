"""From a user's file to a history."""

import re
from pathlib import Path

import pandas as pd
import xarray as xr

from workbench.errors import WorkbenchError
from workbench.files.histories import as_history
from workbench.files.surveys import respondents, shares
from workbench.files.surveys.cells import NO_VALUE, clean, key, mapped
from workbench.files.surveys.grids import read_table
from workbench.files.surveys.options import Options
from workbench.files.surveys.table import Table
from workbench.files.surveys.times import times

MAX_GROUPS = 50
MAX_CELLS = 2_000_000
_USUAL_COLUMNS = ("time", "group", "answer", "share", "n", "n_eff", "label", "count")


def read_history(source: Path | pd.DataFrame, options: Options) -> xr.Dataset:
    named = [options.time, options.group, options.answer, options.share, options.n, options.weight, options.id]
    maybe_wide = [*options.scale, *options.missing] if options.answer is None else []
    table = read_table(source, [*_USUAL_COLUMNS, *named, *maybe_wide], sheet=options.sheet, encoding=options.encoding)
    wide = options.answer is None and "answer" not in table and bool(options.scale)
    if not wide and options.answer is None and "answer" not in table:
        raise WorkbenchError(
            f"There is no column 'answer' among {', '.join(filter(None, table.names[:25]))}. Name it with --answer, or "
            "if each answer has a column, list those in order with --scale."
        )
    first = table.column(options.scale[0], "--scale") if wide else table.column(options.answer or "answer", "--answer")
    by_person = options.weight is not None or options.id is not None
    summarised = (
        wide
        or options.share
        or options.n is not None
        or (not by_person and any(c in table for c in ("share", "n", "count")))
    )
    if summarised and by_person:
        raise WorkbenchError("--weight and --id are for files with a row for each respondent. Leave them out here.")
    if first.empty:
        raise WorkbenchError("The file has column names but no rows of data.")

    cells = _cells(table, options, summarised=bool(summarised))
    extra: dict[str, xr.DataArray] = {}
    if summarised:
        rows, scale = shares.read(table, cells, options, wide=wide)
    else:
        rows, scale, extra = respondents.read(table, cells, options)
    if rows.empty:
        raise WorkbenchError(f"No answers are left. {' '.join(table.notes)} Check the columns and --missing.")
    if rows["time"].nunique() * rows["group"].nunique() * len(scale.codes) > MAX_CELLS:
        raise WorkbenchError(
            f"There are {rows['time'].nunique():,} waves, too many. Check --time, or pool with --period."
        )
    history = as_history(
        rows,
        answers=scale.codes,
        labels=scale.labels,
        name=source.stem if isinstance(source, Path) else "history",
        question="The survey's question" if wide else str(first.name),
        answers_were="codes" if scale.codes_are_the_files else "labels",
        notes="\n".join(table.notes),
    )
    return history.assign(extra)


def _cells(table: Table, options: Options, *, summarised: bool) -> pd.DataFrame:
    """The time and group of each row that has both."""
    index = next(iter(table.columns.values())).index
    constant = options.time not in table and re.fullmatch(r"\d[\d.-]*", clean(options.time))
    if constant:
        table.columns["\0time"] = pd.Series(clean(options.time), index, dtype=object, name="--time")
    else:
        table.columns["\0time"] = table.column(options.time or "time", "--time (or give the survey's year there)")
    if options.group is None and "group" not in table:
        table.notes.append("No --group was named, so everyone is in one group.")
        table.columns["\0group"] = pd.Series("everyone", index, dtype=object)
    else:
        table.columns["\0group"] = table.worded(options.group or "group", "--group")

    def is_total(name: str) -> pd.Series:
        return mapped(table.columns[name], key).isin(shares.TOTALS)

    table.drop(is_total("\0time"), "a total")
    if summarised:
        for name in ("\0time", "\0group"):  # Merged cells leave a label in their first row only.
            column = table.columns[name]
            if (column == "").any():
                table.notes.append(f"Filled blank cells of {column.name!r} from the row above.")
                table.columns[name] = column.mask(column == "").ffill().fillna("")
        if not is_total("\0group").all():
            table.drop(is_total("\0group"), "a total of the groups")
    table.drop(mapped(table.columns["\0time"], key).isin(NO_VALUE), "no time")
    table.drop(table.columns["\0group"] == "", "no group")
    for name in sorted(set(table.columns["\0group"]) & set(map(clean, options.missing))):
        table.notes.append(f"Kept the group {name!r}: --missing applies to answers only. Select groups with .sel().")
    if table.columns["\0time"].empty:
        raise WorkbenchError(f"No rows are left. {' '.join(table.notes)} Check --time and --group.")
    return pd.DataFrame({"time": times(table.columns["\0time"], options), "group": _groups(table)})


def _groups(table: Table) -> pd.Series:
    column = table.columns["\0group"]
    spellings: dict[str, list[str]] = {}
    for name in column.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        spellings.setdefault(key(name), []).append(name)
    if len(spellings) > MAX_GROUPS:
        raise WorkbenchError(
            f"{column.name!r} has {len(spellings):,} groups and the limit is {MAX_GROUPS}. Check --group."
        )
    table.notes += [
        f"Took {' and '.join(map(repr, names))} for one group." for names in spellings.values() if names[1:]
    ]
    return mapped(column, lambda name: spellings[key(name)][0])

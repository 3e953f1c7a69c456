"""A table of dated texts, as people's own exports have it."""

import datetime as dt
import html

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError, suggest
from workbench.files.surveys.cells import NO_VALUE, clean, key, mapped, spelled_alike
from workbench.files.surveys.dates import parsed_dates
from workbench.files.surveys.options import Options
from workbench.files.surveys.times import number_in, times
from workbench.progress import announce
from workbench.words import counted

NO_GROUP = "unknown"
_COLUMNS = ("time", "text", "group", "author", "parent_text")
_PLACEHOLDERS = {"[deleted]", "[removed]", "[removed by reddit]", "[ removed by reddit ]", "<media omitted>"}
_FEWEST_AT_A_TIME = 5


def read_posts(given: pd.DataFrame) -> pd.DataFrame:
    """With every one of `time`, `text`, `group`, `author` and `parent_text`. It says what it left out or pooled."""
    table = _with_usual_headings(given).dropna(subset=["time", "text"]).reset_index(drop=True)
    table = table.assign(text=table["text"].astype(str).map(html.unescape))
    is_gone = table["text"].str.strip().str.casefold().isin(_PLACEHOLDERS)
    if is_gone.any():
        announce(f"Left out {counted(is_gone.sum(), 'post')} that only said {table['text'][is_gone].iloc[0].strip()}.")
    table = table[~is_gone & (table["text"].str.strip() != "")]
    if table.empty:
        raise WorkbenchError("The table has no texts. It needs rows that have both a time and a text.")
    own_rows = pd.Series([f"\0row {row}" for row in table.index], table.index)
    authors = _names(table["author"]) if "author" in table else own_rows
    return table.assign(
        time=_moments(table["time"]),
        group=spelled_alike(_names(table["group"]))[0].replace("", NO_GROUP) if "group" in table else "everyone",
        author=authors.where(authors != "", own_rows),  # Each unsigned post is its own speaker.
        parent_text=table["parent_text"].astype(object).fillna("").astype(str) if "parent_text" in table else "",
    )


def _with_usual_headings(table: pd.DataFrame) -> pd.DataFrame:
    found = {}
    for name in _COLUMNS:
        alike = [column for column in table.columns if key(column) == name]
        if name not in alike and len(alike) > 1:
            raise WorkbenchError(f"The columns {alike[0]!r} and {alike[1]!r} could both be {name!r}. Rename one.")
        if alike:
            found[name] = table[name if name in alike else alike[0]]
        elif name in ("time", "text"):
            raise WorkbenchError(
                f"A table of texts needs a column {name!r}. {suggest(name, table.columns)} Rename yours."
            )
    return pd.DataFrame(found)


def _names(column: pd.Series) -> pd.Series:
    names = mapped(column.astype(object).fillna(""), clean)
    return names.mask(names.str.casefold().isin(_PLACEHOLDERS | NO_VALUE - {"na"}), "")


def _moments(column: pd.Series) -> pd.Series:
    """Numbers, or dates with no zone. Times that are nearly all different are pooled by day."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    elif column.dtype.kind not in "iufM":
        column = _from_text(column.astype(object))
    if column.dtype.kind != "M":
        return column
    column = column.dt.tz_localize(None).astype("datetime64[ns]")
    days = column.dt.normalize()
    if (days == column).all() or len(column) >= _FEWEST_AT_A_TIME * column.nunique():
        return column
    announce("Pooled the posts by day. For another period, round the column `time` first.")
    return days


def _from_text(column: pd.Series) -> pd.Series:
    if all(isinstance(cell, dt.date) for cell in column):
        return pd.to_datetime(column, utc=len({getattr(cell, "tzinfo", None) for cell in column}) > 1)
    cells = mapped(column, clean).rename("time")
    try:
        if all(number_in(cell) is not None for cell in cells.unique()):
            return times(cells, Options(), [])
        iso = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        return iso if iso.notna().all() else parsed_dates(cells, None, [])
    except WorkbenchError as error:
        problem = str(error).partition(" Say with")[0]
        remedy = 'Convert the column first, as in pd.to_datetime(posts["time"], dayfirst=True).'
        raise WorkbenchError(f"{problem} {remedy}") from None


def until(times: pd.Series, last: object) -> np.ndarray:
    """Which of the times are no later than one that the user wrote."""
    try:
        return (times <= (pd.Timestamp(str(last)) if times.dtype.kind == "M" else last)).to_numpy()
    except (TypeError, ValueError):
        raise WorkbenchError(f"train_until={last!r} is not a time like the others, such as {times.iloc[0]}.") from None

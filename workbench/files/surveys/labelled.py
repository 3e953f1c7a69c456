"""SPSS and Stata files. Codes, labels and kinds of missing are kept apart."""

import re
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from workbench.errors import Setting, WorkbenchError
from workbench.files.surveys.cells import at, clean, key, mapped
from workbench.files.surveys.exports import drop_previews, status_column
from workbench.files.surveys.table import Table, check_rows, positions, table_from

_STATA_TAG = b"<stata_dta>"
_SPSS_START, _STATA_START = date(1582, 10, 14), date(1960, 1, 1)
_SPSS_DATE = re.compile(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*")
_SPSS_DURATION = re.compile(r"[DM]?TIME[\d.]*")
# %ty holds the year itself, and %tb and %tg count steps of no fixed length, so these stay numbers.
_STATA_DATE = re.compile(r"%-?(?:t([cCdwmqh])|d).*")
_STATA_CLOCK = re.compile(r"%-?t[cC][Hh][HhMmSsAa:._]*")
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}
_SECONDS_A_DAY = 86_400


def kind_of(path: Path, encoding: str | None) -> str | None:
    """Which of "sav" and "dta" the file is, if either."""
    import pyreadstat

    # pyreadstat cannot be asked about Stata: it takes some CSVs for old Stata files, and works on them for minutes.
    with path.open("rb") as file:
        if path.suffix.lower() == ".dta" or file.read(len(_STATA_TAG)) == _STATA_TAG:
            return "dta"
    try:
        pyreadstat.read_sav(str(path), metadataonly=True, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        return "sav" if path.suffix.lower() in (".sav", ".zsav") else None
    return "sav"


def read(path: Path, kind: str, wanted: set[str], encoding: str | None, limit: int) -> Table:
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{kind}")
    try:
        about = reader(str(path), metadataonly=True, encoding=encoding)[1]
        check_rows(about.number_rows or 0, limit)
        names, labelled = about.column_names, {key(name): each for name, each in about.variable_value_labels.items()}
        status = status_column(names, labelled.get("status", {}).values())
        used = [names[place] for place in positions(names, {*wanted, status}).values()]
        if not used:
            return Table(names, {})
        frame, about = reader(
            str(path), usecols=used, user_missing=True, encoding=encoding, disable_datetime_conversion=True
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise WorkbenchError(
            f"{path.name} cannot be read ({error}). Save it again from SPSS or Stata, or name its "
            f"{Setting('encoding')}."
        ) from None
    table = table_from(names, {key(name): frame[name] for name in used}, range(1, len(frame) + 1))
    for name in used:
        labels = about.variable_value_labels.get(name, {})
        table.labels[key(name)] = {clean(code): clean(label) for code, label in labels.items()}
        codes = [*frame[name].dropna().unique(), *labels]
        missing = [code for code in codes if _is_missing(code, name, about, kind)]
        table.declared_missing[key(name)] = set(map(clean, missing))
        _write_out_dates(table, key(name), about.original_variable_types.get(name) or "")
    drop_previews(table, status, wanted)
    return table


def _is_missing(code: Any, name: str, about: Any, kind: str) -> bool:
    if kind == "dta":  # Stata's .a to .z arrive as letters among the numbers.
        return isinstance(code, str) and about.readstat_variable_types[name] != "string"
    ranges = about.missing_ranges.get(name, [])
    return any(
        isinstance(code, str) == isinstance(span["lo"], str) and span["lo"] <= code <= span["hi"] for span in ranges
    )


def _write_out_dates(table: Table, name: str, layout: str) -> None:
    """Both programs store a date as a number, and only its display format says what that counts."""
    column = table.columns[name]

    def written(cell: str) -> str:
        if not cell or cell in table.declared_missing[name]:
            return cell
        try:
            return _moment(float(cell), layout)
        except (OverflowError, ValueError):
            raise WorkbenchError(
                f"{at(column, cell)}, which is no date in its format {layout}. Correct the value or the format."
            ) from None

    if any(pattern.fullmatch(layout) for pattern in (_SPSS_DATE, _SPSS_DURATION, _STATA_DATE)):
        table.columns[name] = mapped(column, written)


def _moment(count: float, layout: str) -> str:
    if _SPSS_DURATION.fullmatch(layout):
        return str(timedelta(seconds=count)).zfill(len("00:00:00"))
    if _STATA_CLOCK.fullmatch(layout):
        return str(timedelta(seconds=count / 1000 % _SECONDS_A_DAY)).zfill(len("00:00:00"))
    if (stata := _STATA_DATE.fullmatch(layout)) is None:
        return str(_SPSS_START + timedelta(days=count // _SECONDS_A_DAY))
    unit = (stata[1] or "d").lower()
    if unit == "w":  # Every year has 52 weeks, the first from 1 January.
        years, weeks = divmod(int(count), 52)
        return str(date(_STATA_START.year + years, 1, 1) + timedelta(weeks=weeks))
    if unit in _MONTHS_IN:
        years, months = divmod(int(count) * _MONTHS_IN[unit], 12)
        return str(date(_STATA_START.year + years, months + 1, 1))
    days = count if unit == "d" else count / (1000 * _SECONDS_A_DAY)
    return str(_STATA_START + timedelta(days=days // 1))

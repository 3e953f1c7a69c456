"""The time column: years, wave numbers or dates."""

import re

import pandas as pd
from dateutil import parser

from workbench.errors import WorkbenchError
from workbench.files.surveys.cells import at, mapped
from workbench.files.surveys.options import Options

_NUMERIC_DATE = re.compile(r"(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d{2})(?!\d).*")
_YEAR_WITH_SEPARATOR = re.compile(r"([12])[,. '\u2019](\d{3})([.,]0+)?")
_NUMBER = re.compile(r"'?([+-]?\d+([.,]\d+)?(e\+?\d+)?)", re.IGNORECASE)
_WAVE = re.compile(r"(?:wave|round|welle|w|t) ?(\d+)", re.IGNORECASE)
_QUARTER = re.compile(r"(?P<year>\d{4})[ -]?q(?P<quarter>[1-4])|q(?P<q>[1-4])[ -]?(?P<y>\d{4})", re.IGNORECASE)
_EXCEL_DAYS = (20_000, 60_000)


def times(column: pd.Series, options: Options) -> pd.Series:
    """Numbers, or dates pooled to the start of their day or of `options.period`."""
    spans = [re.fullmatch(r"(\d{4})[-/\u2013](\d\d)?(\d\d)", cell) for cell in column.unique()]
    if len(spans) > 1 and all(span and int(span[3]) == (int(span[1]) + 1) % 100 for span in spans):
        column = column.str[:4]  # Seasons, such as 2001-02 and 2003-04, not months.
    values = mapped(column, _number)
    if values.notna().all():
        values = values.astype(float)
        dates = _numbers_as_dates(column, values, options.dates)
        if dates is None:
            if options.period:
                raise WorkbenchError(f"--period pools dates, and {column.name!r} holds numbers. Leave it out.")
            return values.astype(int) if (values % 1 == 0).all() else values
    else:
        if values.notna().any():
            odd = column[values.isna() if values.isna().mean() <= 0.5 else values.notna()].iloc[0]
            raise WorkbenchError(f"{at(column, odd)}, unlike the other times. Use numbers or dates throughout.")
        day_first = _day_first(column, options.dates)
        dates = pd.to_datetime(mapped(column, lambda cell: _date(column, cell, day_first)))
    period = (options.period or "day")[0].upper()
    return dates.dt.to_period(period).dt.start_time.astype("datetime64[ns]")


def _number(cell: str) -> float | None:
    if year := _YEAR_WITH_SEPARATOR.fullmatch(cell):
        return float(year[1] + year[2])
    found = _NUMBER.fullmatch(cell) or _WAVE.fullmatch(cell)
    return float(found[1].replace(",", ".")) if found else None


def _numbers_as_dates(column: pd.Series, values: pd.Series, dates: str | None) -> pd.Series | None:
    if dates == "number":
        return None
    if values.between(*_EXCEL_DAYS).all() and dates == "excel":
        return pd.to_datetime(values, unit="D", origin="1899-12-30")
    if values.between(*_EXCEL_DAYS).any() or dates == "excel":
        raise WorkbenchError(
            f"{at(column, column.iloc[0])}. Are these Excel's day numbers? Say with --dates excel or --dates number."
        )
    for layout, size in (("%Y%m%d", 10**4), ("%Y%m", 10**2)):
        if values.between(1800 * size, 2200 * size).all():
            parsed = pd.to_datetime(values.astype(int).astype(str), format=layout, errors="coerce")
            return parsed if parsed.notna().all() else None
    return None


def _day_first(column: pd.Series, dates: str | None) -> bool:
    if dates in ("day-first", "month-first"):
        return dates == "day-first"
    parts = {cell: (int(m[1]), int(m[2])) for cell in column.unique() if (m := _NUMERIC_DATE.fullmatch(cell))}
    if any(first > 12 for first, _ in parts.values()):
        return True
    unclear = [cell for cell, (first, second) in parts.items() if first != second]
    if unclear and not any(second > 12 for _, second in parts.values()):
        raise WorkbenchError(
            f"{at(column, unclear[0])}. Which is the month? Say with --dates day-first or --dates month-first."
        )
    return False


def _date(column: pd.Series, cell: str, day_first: bool) -> pd.Timestamp:
    try:
        if quarter := _QUARTER.fullmatch(cell):
            return pd.Timestamp(
                int(quarter["year"] or quarter["y"]), 3 * int(quarter["quarter"] or quarter["q"]) - 2, 1
            )
        numeric = _NUMERIC_DATE.fullmatch(cell)
        # With no year in the text, the default shows through, and that is an error.
        moment = parser.parse(
            cell, default=pd.Timestamp(1700, 1, 1), dayfirst=bool(numeric) and day_first, ignoretz=True
        )
        if not 1800 <= moment.year <= 2200 or (numeric and moment.month != int(numeric[2 if day_first else 1])):
            raise ValueError(cell)
        return pd.Timestamp(moment)
    except (ValueError, OverflowError):
        raise WorkbenchError(
            f"{at(column, cell)}, which is not a time, or not in the order of the others. Write a year, a wave "
            "number, or a date such as 2024-03-01."
        ) from None

"""Dates as people write them."""

import re

import pandas as pd
from dateutil import parser

from workbench.errors import Setting, WorkbenchError
from workbench.files.surveys.cells import at, mapped

YEARS = (1800, 2200)
_NUMERIC_DATE = re.compile(r"(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d{2})(?!\d).*")
_QUARTER = re.compile(r"(?P<year>\d{4})[ -]?q(?P<quarter>[1-4])|q(?P<q>[1-4])[ -]?(?P<y>\d{4})", re.IGNORECASE)
_CLOCK = re.compile(r"[T ]\d{1,2}(:\d\d| ?[ap]m\b).*", re.IGNORECASE)
_PART = re.compile(r"\d+|(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*", re.IGNORECASE)
_RANGE_WITHOUT_A_YEAR = re.compile(
    r"[a-z]+\.? \d\d? ?[-\u2013] ?\d\d?|\d\d? ?[-\u2013] ?\d\d? [a-z]+\.?", re.IGNORECASE
)
# For each shape of range (day or other small number, Month, Year), which of its parts make up the last day.
_LAST_DAYS = {
    "MddY": (0, 2, 3),
    "MMY": (1, 2),
    "MYMY": (2, 3),
    **dict.fromkeys(["ddMY", "MdMdY", "dMdMY", "MdYMdY", "dMYdMY", "dMddMd"], (-3, -2, -1)),
    **dict.fromkeys(["YddYdd", "ddYddY", "ddddY", "dddddd"], (-3, -2, -1)),
}
_WHOLE_DATES = ("Ydd", "ddY", "MdY", "dMY", "YMd")


def parsed_dates(column: pd.Series, order: str | None, notes: list[str]) -> pd.Series:
    """Each cell's date. `order` is the option `dates`."""
    texts = {cell: _last_day(column, cell) for cell in column.unique()}
    if ranges := [cell for cell, text in texts.items() if text != cell]:
        notes.append(f"Dated each range of days, such as {ranges[0]!r}, by its end.")
    day_first = _day_first(column, texts, order)
    return pd.to_datetime(mapped(column, lambda cell: _date(column, cell, texts[cell], day_first)))


def _last_day(column: pd.Series, cell: str) -> str:
    """The end of a range such as "Jan 5-10, 2024", which is where its year stands. Other text is returned as it is."""
    parts = _PART.findall(_CLOCK.sub("", cell))
    shape = "".join("M" if not part.isdigit() else "Y" if len(part) == 4 else "d" for part in parts)
    is_date_and_clock = shape == "dddddd" and len(re.findall(r"[-\u2013]| to ", cell)) != 1
    if shape in _LAST_DAYS and not is_date_and_clock:
        return (" " if "M" in shape else "/").join(parts[index] for index in _LAST_DAYS[shape])
    if (len(shape) > 3 and not shape.startswith(_WHOLE_DATES)) or _RANGE_WITHOUT_A_YEAR.fullmatch(cell):
        raise WorkbenchError(
            f"{at(column, cell)}, which looks like a range of days, but its end is unclear. Write one date, such as "
            "2024-01-10, or a range such as Jan 5-10, 2024."
        )
    return cell


def _day_first(column: pd.Series, texts: dict[str, str], order: str | None) -> bool:
    if order in ("day-first", "month-first"):
        return order == "day-first"
    parts = {cell: (int(m[1]), int(m[2])) for cell, text in texts.items() if (m := _NUMERIC_DATE.fullmatch(text))}
    if any(first > 12 for first, _ in parts.values()):
        return True
    unclear = [cell for cell, (first, second) in parts.items() if first != second]
    if unclear and not any(second > 12 for _, second in parts.values()):
        raise WorkbenchError(
            f"{at(column, unclear[0])}. Which is the month? Say with {Setting('dates', 'day-first')} or "
            f"{Setting('dates', 'month-first')}."
        )
    return False


def _date(column: pd.Series, cell: str, text: str, day_first: bool) -> pd.Timestamp:
    try:
        if quarter := _QUARTER.fullmatch(text):
            return pd.Timestamp(
                int(quarter["year"] or quarter["y"]), 3 * int(quarter["quarter"] or quarter["q"]) - 2, 1
            )
        numeric = _NUMERIC_DATE.fullmatch(text)
        # With no year in the text, the default shows through, and that is an error.
        moment = parser.parse(
            text, default=pd.Timestamp(1700, 1, 1), dayfirst=bool(numeric) and day_first, ignoretz=True
        )
        if not YEARS[0] <= moment.year <= YEARS[1] or (numeric and moment.month != int(numeric[2 if day_first else 1])):
            raise ValueError(text)
        if moment.year > pd.Timestamp.now().year and str(moment.year) not in text:
            moment = moment.replace(year=moment.year - 100)  # A two-digit year: no survey is from the future.
        return pd.Timestamp(moment)
    except (ValueError, OverflowError):
        raise WorkbenchError(
            f"{at(column, cell)}, which is not a time, or not in the order of the others. Write a year, a wave "
            "number, or a date such as 2024-03-01."
        ) from None

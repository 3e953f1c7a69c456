"""What Qualtrics and SurveyMonkey add to a table: further header rows, and responses that are no one's."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from workbench.files.surveys.cells import clean, key, mapped
from workbench.files.surveys.table import Table

Row = Sequence[Any]
_QUALTRICS_WORDING = {"responseid", "response id", "start date", "recorded date"}
_QUALTRICS_COLUMNS = {"startdate", "enddate", "recordeddate", "responseid", "distributionchannel"}
_SURVEYMONKEY_PLAIN = {"", "response", "open-ended response"}
# Qualtrics adds 1 (preview), 2 (test) or 8 (spam) to the code of how a response came, such as 4 (imported).
_NOT_REAL_BITS = 1 | 2 | 8


class Header(NamedTuple):
    names: list[str]
    depth: int = 1
    """How many rows it takes."""
    program: str | None = None
    status: str | None = None
    """The column in which Qualtrics marks previews, tests and spam."""


def header_at(head: Sequence[Row], index: int) -> Header:
    """The header, if it starts at this row."""
    names = [clean(cell) for cell in head[index]]
    second, third = ([clean(cell) for cell in row] for row in [*head[index + 1 : index + 3], (), ()][:2])
    is_worded = _QUALTRICS_WORDING & set(map(key, second)) and {"v1", "startdate", "responseid"} & set(map(key, names))
    if any(cell.startswith('{"ImportId"') for cell in third) and any(names):
        return Header(names, 3, "Qualtrics", "status")
    if is_worded or any(cell.startswith('{"ImportId"') for cell in second):
        # The older export calls its own columns V1 to V10, and names them in the second row.
        older = (key(name) for name, wording in zip(names, second, strict=False) if wording == "Status")
        return Header(names, 2, "Qualtrics", next(older, "status"))
    if _is_surveymonkey(names, second):
        questions = pd.Series(names).replace("", None).ffill().tolist()
        pairs = itertools.zip_longest(questions, second, fillvalue="")
        return Header(
            [q if key(part) in _SURVEYMONKEY_PLAIN else f"{q} - {part}" for q, part in pairs], 2, "SurveyMonkey"
        )
    return Header(names, status=status_column(names))


def _is_surveymonkey(names: list[str], second: list[str]) -> bool:
    if not (names and any(second)) or second[0]:
        return False
    if key(names[0]) == "respondent_id":  # Many other files begin so, and may lack their first id.
        is_worded = any(cell and key(cell) in _SURVEYMONKEY_PLAIN for cell in second)
        return is_worded or "" in names or "collector_id" in names
    return key(names[0]).replace(" ", "") == "respondentid"


def status_column(names: Sequence[str], labels: Iterable[str] = ()) -> str | None:
    """Qualtrics's, in an export with one header row, such as its SPSS file. `labels` are those of that column."""
    is_qualtrics = len(_QUALTRICS_COLUMNS & set(map(key, names))) > 2 or "survey preview" in map(key, labels)
    return "status" if is_qualtrics else None


def drop_previews(table: Table, status: str | None, wanted: set[str]) -> None:
    def is_not_real(cell: str) -> bool:
        code = key(cell)
        if code.isdecimal() and len(code) < 3:
            return bool(int(code) & _NOT_REAL_BITS)
        return code == "survey test" or code.endswith(("preview", "spam"))

    if status is not None and status in table:
        # In an SPSS file the codes can be any, and their labels say what they are.
        labels = table.labels.get(status, {})
        words = labels if any(map(is_not_real, labels.values())) else {}
        is_dropped = mapped(table.columns[status], lambda cell: is_not_real(str(words.get(cell, cell))))
        table.drop(is_dropped.astype(bool), "previews, tests and spam")
        if status not in wanted:
            del table.columns[status]

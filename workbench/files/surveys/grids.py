"""Read the wanted columns of any table. In text and workbooks, the header is found among titles and notes."""

import csv
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError, check_known
from workbench.files.surveys import labelled
from workbench.files.surveys.cells import clean, key
from workbench.files.surveys.table import MAX_ROWS, Table, positions, table_from
from workbench.files.text import encoding_of

_HEAD = 40
_DELIMITERS = ",;\t|"
_QUALTRICS_WORDING = {"responseid", "response id", "start date", "recorded date"}
_SURVEYMONKEY_PLAIN = {"", "response", "open-ended response"}
Row = Sequence[Any]


def read_text(path: Path, wanted: set[str], encoding: str | None) -> Table:
    used = encoding or encoding_of(path)

    def rows(delimiter: str, *, strict: bool = False) -> Iterator[Row]:
        with path.open(encoding=used, newline="") as file:
            reader = csv.reader(_lines(file), delimiter=delimiter, skipinitialspace=True, strict=strict)
            try:
                yield from reader
            except csv.Error as error:
                if strict:
                    raise WorkbenchError(
                        f"{path.name} cannot be read near line {reader.line_num} ({error}). Look for a stray or "
                        "unclosed quotation mark at or before it."
                    ) from None

    try:
        heads = {delimiter: list(itertools.islice(rows(delimiter), _HEAD)) for delimiter in _DELIMITERS}
        delimiter = max(heads, key=lambda delimiter: _header(heads[delimiter], wanted)[1])
        table = _table(rows(delimiter, strict=True), wanted, ragged_is_error=True)
    except (UnicodeError, LookupError) as error:
        raise WorkbenchError(f"{path.name} is not {used} text ({error}). Name its encoding with --encoding.") from None
    if encoding is None and not used.startswith(("utf", "ascii")):
        table.notes.append(f"Read the text as {used}. If letters look wrong, name the encoding with --encoding.")
    return table


def _lines(file: Iterable[str]) -> Iterator[str]:
    """Without a byte-order mark, or the spaces after a last closing quote that a strict reader refuses."""
    for line in file:
        line = line.removeprefix("\ufeff")
        yield line.rstrip() + "\n" if line.rstrip(" \r\n").endswith('"') else line


def read_workbook(path: Path, wanted: set[str], sheet: str | None) -> Table:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {page.title: page for page in book.worksheets}
            for page in sheets.values():
                page.reset_dimensions()  # Some programs record a wrong size.
            chosen = sheets[_choose_sheet(sheets, wanted, sheet)]
            return _table(chosen.iter_rows(values_only=True), wanted, ragged_is_error=False)
    except (zipfile.BadZipFile, KeyError, SyntaxError, OSError) as error:
        raise WorkbenchError(
            f"{path.name} is not a whole xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from None


def _choose_sheet(sheets: dict[str, Any], wanted: set[str], sheet: str | None) -> str:
    if sheet is not None:
        check_known("sheet", [sheet], sheets)
        return sheet
    visible = {name: page for name, page in sheets.items() if page.sheet_state == "visible"} or sheets
    fits = {
        name: _header(list(itertools.islice(page.iter_rows(values_only=True), _HEAD)), wanted)[1][0]
        for name, page in visible.items()
    }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]]:
        raise WorkbenchError(
            f"The sheets {', '.join(map(repr, best))} all have these columns. Choose one with --sheet."
        )
    return best[0]


def _header(head: Sequence[Row], wanted: set[str]) -> tuple[int, tuple[int, int]]:
    """The first row that names the most wanted columns, or else the fullest, with how well it fits."""
    fits = []
    for index in range(len(head)):
        names = _names(head, index)[0]
        matches = len(wanted & {key(name) for name in names})
        fits.append((matches, 0 if matches else sum(map(bool, names))))
    return (fits.index(max(fits)), max(fits)) if fits else (0, (0, 0))


def _names(head: Sequence[Row], index: int) -> tuple[list[str], int, str | None]:
    """Column names if the header starts at this row, how many rows it takes, and which program wrote it."""
    names = [clean(cell) for cell in head[index]]
    second, third = ([clean(cell) for cell in row] for row in [*head[index + 1 : index + 3], (), ()][:2])
    if any(cell.startswith('{"ImportId"') for cell in third) and any(names):
        return names, 3, "Qualtrics"
    if any(cell.startswith('{"ImportId"') for cell in second):
        return names, 2, "Qualtrics"
    if _QUALTRICS_WORDING & {cell.casefold() for cell in second} and {"v1", "startdate", "responseid"} & set(
        map(key, names)
    ):
        return names, 2, "Qualtrics"
    if names and key(names[0]).replace(" ", "") == "respondentid" and second and not second[0] and any(second):
        questions = pd.Series(names).replace("", None).ffill().tolist()
        pairs = itertools.zip_longest(questions, second, fillvalue="")
        return [q if key(part) in _SURVEYMONKEY_PLAIN else f"{q} - {part}" for q, part in pairs], 2, "SurveyMonkey"
    return names, 1, None


def _table(rows: Iterator[Row], wanted: set[str], *, ragged_is_error: bool) -> Table:
    head = list(itertools.islice(rows, _HEAD))
    if not any(clean(cell) for row in head for cell in row):
        raise WorkbenchError("The file is empty. It needs a row of column names, and rows of data below.")
    start = _header(head, wanted)[0]
    names, depth, program = _names(head, start)
    places = positions(names, wanted | ({"status"} if program == "Qualtrics" else set()))
    width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    kept: list[list[Any]] = []
    numbers = []
    lone = []
    header = [head[start][place] if place < len(head[start]) else "" for place in places.values()]
    repeats = 0
    for number, row in enumerate(itertools.chain(head[start + depth :], rows), start + depth + 1):
        filled = list(itertools.islice((cell for cell in row if cell is not None and str(cell).strip(" \t\x1a")), 2))
        cells = [row[place] if place < len(row) else "" for place in places.values()]
        if not filled:
            continue
        if cells == header and len(header) > 1:
            repeats += 1
            continue
        is_note = width > 1 and (len(filled) == 1 or str(filled[0]).startswith("#")) and _is_prose(filled[0])
        if ragged_is_error and not is_note and len(row) > len(names) and any(map(clean, row[len(names) :])):
            raise WorkbenchError(
                f"Row {number} has {len(row)} cells and the header has {len(names)}. Put quotation marks around any "
                "value that holds the separator."
            )
        if len(kept) == MAX_ROWS:
            raise WorkbenchError(f"The file has over {MAX_ROWS:,} rows. Aggregate it to shares first.")
        kept.append(cells)
        numbers.append(number)
        lone.append(is_note)
    table = table_from(names, {name: [cells[i] for cells in kept] for i, name in enumerate(places)}, numbers)
    if program:
        table.notes.append(f"Read {depth} header rows, as {program} writes them.")
    if repeats:
        table.notes.append(f"Skipped {repeats} repeats of the header.")
    _drop_asides(table, lone, program)
    return table


def _is_prose(cell: Any) -> bool:
    return (
        isinstance(cell, str)
        and re.search(r"[^\W\d]\S* +\S|\S +[^\W\d]|:$|^[#*]|^[Nn]otes?$", cell.strip()) is not None
    )


def _drop_asides(table: Table, lone: list[bool], program: str | None) -> None:
    if not table.columns:
        return
    table.drop(pd.Series(lone, next(iter(table.columns.values())).index, dtype=bool), "a note, not data")
    if program == "Qualtrics" and "status" in table:
        table.drop(table.columns["status"].isin(["Survey Preview", "Survey Test", "Spam"]), "previews, tests and spam")


def read_table(
    source: Path | pd.DataFrame, wanted: Iterable[Any], *, sheet: str | None = None, encoding: str | None = None
) -> Table:
    keys = {key(name) for name in wanted if name is not None}
    if isinstance(source, pd.DataFrame):
        names = [clean(name) for name in source.columns]
        found = {name: source.iloc[:, index] for name, index in positions(names, keys).items()}
        return table_from(names, dict(found), range(1, len(source) + 1))
    with source.open("rb") as file:
        start = file.read(16)
    if start.startswith((b"$FL2", b"$FL3")):
        return labelled.read(source, "sav", keys, encoding)
    if start.startswith(b"<stata_dta>") or source.suffix.lower() == ".dta":
        return labelled.read(source, "dta", keys, encoding)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(source, keys, sheet)
    if start.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF", b"PAR1", b"\x89")):
        raise WorkbenchError(
            f"{source.name} is in a format that is not read here. Unpack it, or save it as xlsx or CSV."
        )
    return read_text(source, keys, encoding)

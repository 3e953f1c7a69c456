"""CSV that a spreadsheet shows as text, whoever wrote the text."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run.

    Examples
    --------
    >>> inert("=1+1"), inert("-2"), inert("fine")
    ("'=1+1", '-2', 'fine')
    """
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def as_csv(table: pd.DataFrame) -> str:
    texts = {name: column.astype(object).map(inert) for name, column in table.items() if column.dtype.kind in "OT"}
    safe = table.copy()
    for name, column in texts.items():
        safe[name] = column
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\r\n").replace("\r\n", "\n")

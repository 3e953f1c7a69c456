"""What the user says about a survey file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from workbench.errors import WorkbenchError, suggest

NO_WEIGHT = "none"
CHOICES = {
    "unit": ("share", "percent", "count", "respondent"),
    "decimal": (".", ","),
    "dates": ("day-first", "month-first", "excel", "number"),
    "period": ("day", "week", "month", "quarter", "year"),
}


@contextmanager
def in_python() -> Iterator[None]:
    """For functions that have no command."""
    try:
        yield
    except WorkbenchError as error:
        raise WorkbenchError(as_arguments(str(error))) from None


def as_arguments(message: str) -> str:
    """A message with Python's arguments in place of a command's options.

    Examples
    --------
    >>> as_arguments("Pass --weight none, or --decimal , or --birth-year.")
    'Pass weight=False, or decimal="," or birth_year=.'
    """
    message = re.sub(r"--decimal ([.,])", r'decimal="\1"', message.replace(f"--weight {NO_WEIGHT}", "weight=False"))
    message = re.sub(r"--(weight|dates|period) (?!and |or )([\w-]+)", r'\1="\2"', message)
    return re.sub(r"--([a-z]+(-[a-z]+)?)", lambda option: f"{option[1].replace('-', '_')}=", message)


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `workbench.history`."""

    time: Any = None
    group: str | None = None
    answer: str | None = None
    share: str | None = None
    n: Any = None
    weight: str | bool | None = None
    id: str | None = None
    birth_year: str | None = None
    ideology: str | None = None
    ideology_scale: Sequence[Any] = ()
    scale: Sequence[Any] = ()
    missing: Sequence[Any] = ()
    unit: str | None = None
    decimal: str | None = None
    dates: str | None = None
    period: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("time", "group", "answer", "share", "n", "weight", "id", "birth_year", "ideology"):
            if isinstance(getattr(self, name), list | tuple | set):
                raise WorkbenchError(f"`{name}` takes one column. To combine several, join them in a new column first.")
        if self.weight == NO_WEIGHT:
            object.__setattr__(self, "weight", False)
        if self.ideology_scale and self.ideology is None:
            raise WorkbenchError("--ideology-scale lists the values of a column. Name that column with --ideology.")
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise WorkbenchError(f"--{name} cannot be {value!r}. {suggest(value, choices)}")

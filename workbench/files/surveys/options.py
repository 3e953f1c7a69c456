"""What the user says about a survey file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench.errors import WorkbenchError, suggest

CHOICES = {
    "unit": ("share", "percent", "count"),
    "decimal": (".", ","),
    "dates": ("day-first", "month-first", "excel", "number"),
    "period": ("day", "week", "month", "quarter", "year"),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `workbench.history`."""

    time: Any = None
    group: str | None = None
    answer: str | None = None
    share: str | None = None
    n: Any = None
    weight: str | None = None
    id: str | None = None
    scale: Sequence[Any] = ()
    missing: Sequence[Any] = ()
    unit: str | None = None
    decimal: str | None = None
    dates: str | None = None
    period: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("time", "group", "answer", "share", "n", "weight", "id"):
            if isinstance(getattr(self, name), list | tuple | set):
                raise WorkbenchError(f"`{name}` takes one column. To combine several, join them in a new column first.")
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise WorkbenchError(f"--{name} cannot be {value!r}. {suggest(value, choices)}")

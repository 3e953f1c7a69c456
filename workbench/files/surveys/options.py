"""What the user says about a survey file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench.errors import Setting, WorkbenchError, suggest

NO_WEIGHT = "none"
CHOICES = {
    "unit": ("share", "percent", "count", "respondent"),
    "decimal": (".", ","),
    "dates": ("day-first", "month-first", "excel", "number"),
    "period": ("day", "week", "month", "quarter", "year"),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `workbench.history`."""

    time: Any = None
    group: str | bool | None = None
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
                raise WorkbenchError(
                    f"{Setting(name)} takes one column. To combine several, join them in a new column first."
                )
        if self.weight == NO_WEIGHT:
            object.__setattr__(self, "weight", False)
        if self.ideology_scale and self.ideology is None:
            raise WorkbenchError(
                f"{Setting('ideology_scale')} lists the values of a column. Name that column with "
                f"{Setting('ideology')}."
            )
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise WorkbenchError(f"{Setting(name)} cannot be {value!r}. {suggest(value, choices)}")

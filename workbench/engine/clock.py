"""Steps, elapsed time and the calendar."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from workbench.errors import WorkbenchError
from workbench.words import counted

DAYS = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
_FIRST_DATE, _LAST_DATE = "1678-01-01", "2261-12-31"


def as_moment(value: Any) -> float | str:
    """A number as it is, or a date as ISO text, with its time of day if it has one.

    Examples
    --------
    >>> as_moment("1994"), as_moment(np.datetime64("2020-03-01"))
    (1994.0, '2020-03-01')
    """
    try:
        if not isinstance(value, np.datetime64):
            return float(value)
    except (TypeError, ValueError):
        pass
    try:
        if not pd.isna(moment := pd.to_datetime(value, format="ISO8601")):
            return str(moment.tz_localize(None).isoformat(" ", "seconds").removesuffix(" 00:00:00"))
    except (TypeError, ValueError, AttributeError):
        pass
    raise WorkbenchError(f"{value!r} is not a time. Give a number, or a date such as 2020-03-01.")


def moment_label(value: Any) -> str:
    """A time as people write it: 1994, not 1994.0."""
    return str(as_moment(value)).removesuffix(".0")


Moment = Annotated[float | str, BeforeValidator(as_moment)]


@dataclass(frozen=True)
class Clock:
    """Step 0 is the state at `start`, and each later step ends `step_length` units after the one before."""

    start: float | str
    step_length: float
    unit: str

    def elapsed(self, moment: Any) -> float:
        """Units of time from the start to `moment`."""
        moment = as_moment(moment)
        if isinstance(moment, str) and isinstance(self.start, str):
            return (pd.Timestamp(moment) - pd.Timestamp(self.start)) / pd.Timedelta(days=1) / DAYS[self.unit]
        if isinstance(moment, str) or isinstance(self.start, str):
            raise WorkbenchError(f"Time starts at {self.start} here, so write {moment} in that form too.")
        return moment - self.start

    def step_at(self, moment: Any) -> int:
        """The first step that ends at or after `moment`."""
        return math.ceil(self.elapsed(moment) / self.step_length - 1e-9)

    def times(self, steps: int) -> np.ndarray:
        elapsed = np.arange(steps + 1) * self.step_length
        if isinstance(self.start, str):
            self.check_dates(steps)
            days = elapsed * DAYS[self.unit]
            if DAYS[self.unit] % 1 and self.step_length * DAYS[self.unit] >= 7:  # Months and years are in whole days.
                days = np.floor(days)
            seconds = np.round(days * 86400).astype("timedelta64[s]")
            return (np.datetime64(self.start, "s") + seconds).astype("datetime64[ns]")
        return self.start + elapsed

    def check_dates(self, steps: int) -> None:
        """Results keep their dates in nanoseconds, which reach only so far."""
        if isinstance(self.start, str):
            days_left = (np.datetime64(_LAST_DATE) - np.datetime64(self.start[:10])).astype(int)
            if self.start < _FIRST_DATE or steps * self.step_length * DAYS[self.unit] > days_left:
                raise WorkbenchError(
                    f"A run with dates must lie between {_FIRST_DATE} and {_LAST_DATE}, and this one has "
                    f"{counted(steps, 'step')} from {self.start}. Shorten it, or give simulator.start as a year: "
                    f"{self.start[:4]}."
                )

    def moment(self, step: int) -> float | str:
        """The time at which a step ends, in the form that interventions take."""
        return as_moment(self.times(step)[-1])

    def in_words(self, moment: Any) -> str:
        """Such as "week 12" or "1994"."""
        moment = as_moment(moment)
        if isinstance(moment, str):
            return moment
        label = moment_label(round(moment, 2))
        return label if self.unit == "year" and self.start != 0 else f"{self.unit} {label}"

    def chance(self, rate: float) -> float:
        """The probability that something with this rate happens at least once in a step."""
        return -math.expm1(-rate * self.step_length)

"""The ways in which respondents differ, and how the model is told of each."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_SIDES = re.compile(r"democrat|republican|liberal|conservative", re.IGNORECASE)
# What can stand beside a side's name, and leave it a side: "strong Democrat" is one, and "Liberal arts" is not.
_BESIDE_A_SIDE = re.compile(
    r"\b((democrat|republican|liberal|conservative)(ic|s)?|an?|the|party|voter|supporter|strong(ly)?|weak|not|very"
    r"|extremely|slightly|somewhat|moderate(ly)?|lean(s|er|ing)?|independent|near|close|to|toward|str)\b|[\W\d]",
    re.IGNORECASE,
)
_POLITICAL_COLUMN = re.compile(r"party|partei|partido|partito|\bparti\b|ideolog", re.IGNORECASE)
_NO_SIDE = re.compile(r"independent|other|none|neither|moderate|no party|something else|unknown", re.IGNORECASE)
_LONGEST_NAME = 4


def is_political(column: str, values: Iterable[str]) -> bool:
    """By its name, or because at least half of the values that take a side are a party or an ideology.

    Examples
    --------
    >>> is_political("vote", ["Strong Democrat", "Other"]), is_political("major", ["Liberal arts", "Law"])
    (True, False)
    """
    sided = [value for value in values if _SIDES.search(value) or not _NO_SIDE.search(value)]
    named = [value for value in sided if _SIDES.search(value) and not _BESIDE_A_SIDE.sub("", value)]
    return bool(_POLITICAL_COLUMN.search(column)) or (bool(named) and len(named) >= len(sided) / 2)


class Trait(NamedTuple):
    """One blank of the description, at each of its values, with the other blanks at their usual ones."""

    column: str
    values: list[str]
    descriptions: list[str]
    positions: np.ndarray
    """Each respondent's index into them: a fraction between two numbers, and NaN where it is not known."""

    @property
    def is_political(self) -> bool:
        return is_political(self.column, self.values)

    def as_measured(self) -> "Trait":
        """Sizes were measured on a party's bare name, with those of no party in the middle. So it is read that way."""
        are_names = all(len(value.split()) <= _LONGEST_NAME and not value.isdigit() for value in self.values)
        sided = [row for row, value in enumerate(self.values) if _SIDES.search(value) or not _NO_SIDE.search(value)]
        if not (self.is_political and are_names and len(sided) > 1):
            return self
        values, rows = [self.values[row] for row in sided], np.full(len(self.values) + 1, np.nan)
        rows[sided] = range(len(sided))
        bare = [f"{'an' if value[0].lower() in 'aeiou' else 'a'} {value}" for value in values]
        return Trait(self.column, values, bare, rows[np.nan_to_num(self.positions, nan=-1).astype(int)])

    def of_each(self, readings: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """From readings over (value, anything) to each respondent's distance from the average."""
        known = ~np.isnan(self.positions)
        own = np.column_stack([np.interp(self.positions[known], range(len(readings)), each) for each in readings.T])
        distances = np.zeros((len(known), own.shape[1]))
        distances[known] = own - np.average(own, axis=0, weights=weights[known])
        return distances

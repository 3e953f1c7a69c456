"""What a world with opinions declares, so that measures, the calibrator and the audit need not know its settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from workbench.engine.priors import Prior

Overrides = Mapping[str, Any]


@dataclass(frozen=True)
class Mechanism:
    """A setting by which opinion changes."""

    words: str
    is_off_at_zero: bool = True
    """If so, its part in a change can be found by taking it out."""
    is_of_the_topic: bool = False
    """If so, it is fitted anew for each history. Others belong to people, and are shared."""
    first_guess: Prior | None = None
    """If its prior can be learned from other histories: the one that serves before any is, with rates by the year."""
    is_a_rate: bool = False
    table: str = ""
    """The history's table that it needs: "cohort" or "ideology"."""
    is_at_work: bool = True
    """Whether this study has what it needs."""


class CohortTable(NamedTuple):
    """What a history's table by birth cohort shows. Leans are in tilt, the unit in which agents choose."""

    ages: Sequence[float]
    sizes: Sequence[float]
    leans: Sequence[float]
    turnover: float
    """The rate at which people give way."""


@dataclass(frozen=True, kw_only=True)
class Opinions:
    """For the `opinions` of a `Description`: its runs hold opinions, on the scale of `scenario.topic`.

    The world gives them to `note_opinions` at each step. Every part is optional.

    Parameters
    ----------
    issues
        Their names, if there are several. `opinion` then has the further dimension `issue`. A measure of opinion is
        the mean over them, or of one by a name such as "group_gap:taxes".
    influence, stability
        The settings for how far peers move people, and for how well people keep their answers, which a panel shows.
    mechanisms
        The settings by which opinion changes, by dotted key. A fit is explained in their words.
    candidates
        Rival explanations for `wb.backtest`, as overrides by name.
    with_tables
        Takes a history's cohorts, if it has any, and each group's lean by ideology. Returns overrides.
    misread
        Takes each group's steady error in reading posts, and returns the overrides that have the same effect.
    keeps_feelings
        Whether runs keep each person's warmth and diet of posts even when they keep no log.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.extend.Description(opinions=wb.extend.Opinions(issues=("taxes", "trams"))).opinions.issues
    ('taxes', 'trams')
    """

    issues: tuple[str, ...] = ()
    influence: str | None = None
    stability: str | None = None
    mechanisms: Mapping[str, Mechanism] = field(default_factory=dict)
    candidates: Mapping[str, Overrides] = field(default_factory=dict)
    with_tables: Callable[[CohortTable | None, Mapping[str, float]], Overrides] = lambda cohorts, leans: {}
    misread: Callable[[Mapping[str, float]], Overrides] = lambda errors: {}
    keeps_feelings: bool = False

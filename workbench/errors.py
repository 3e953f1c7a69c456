"""The errors and warnings that the workbench raises on purpose."""

import difflib
from collections.abc import Iterable


class WorkbenchError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class WorkbenchWarning(UserWarning):
    """A reason to trust a result less."""


def suggest(name: object, choices: Iterable[object]) -> str:
    """Name the nearest of `choices`, or list them when none is near.

    Examples
    --------
    >>> suggest("agnets", ["agents", "topic"])
    "Did you mean 'agents'?"
    """
    names = [str(choice) for choice in choices]
    by_folded = {choice.casefold(): choice for choice in names}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.6)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    more = f" and {len(names) - 25} more" if len(names) > 25 else ""
    return f"Choose from: {', '.join(names[:25])}{more}."

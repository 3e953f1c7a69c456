"""The errors and warnings that the workbench raises on purpose."""

import difflib
from collections.abc import Collection, Iterable


class WorkbenchError(ValueError):
    """Something the user can put right. The message names the cause and the remedy.

    Examples
    --------
    >>> import workbench as wb
    >>> try:
    ...     wb.study("commons", {"scenario.agnets": 50})
    ... except wb.WorkbenchError as error:
    ...     print(error)
    scenario: there is no setting 'agnets'. Did you mean 'agents'?
    """


class WorkbenchWarning(UserWarning):
    """A reason to trust a result less. Make it an error to stop at the first one.

    Examples
    --------
    >>> import workbench as wb
    >>> import warnings
    >>> study = wb.study("echo-chamber", {"model.mind": "coded", "scenario.topic": {"question": "Trams?"}})
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", wb.WorkbenchWarning)
    ...     run = wb.simulate(study)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    workbench.errors.WorkbenchWarning: Nothing says what people think at the start...
    """


def suggest(name: object, choices: Iterable[object]) -> str:
    """Name the nearest of `choices`, or list them when none is near.

    Parameters
    ----------
    name
        What the user gave.
    choices
        What they could have given.

    Returns
    -------
    str
        A sentence to end an error message with.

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


def check_known(kind: str, names: Iterable[object], choices: Collection[object]) -> None:
    """Refuse the first of `names` that is not among `choices`, and suggest one that is."""
    for name in names:
        if name not in choices:
            raise WorkbenchError(f"There is no {kind} {name!r}. {suggest(name, choices)}")


def counted(number: int, thing: str) -> str:
    """A number with its noun.

    Examples
    --------
    >>> counted(1, "replicate"), counted(1200, "post")
    ('1 replicate', '1,200 posts')
    """
    return f"{number:,} {thing}" if number == 1 else f"{number:,} {thing}s"

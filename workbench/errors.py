"""The errors and warnings that the workbench raises on purpose, and how each interface words a setting in them."""

import difflib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

_START, _END = "\ufdd0", "\ufdd1"  # Unicode keeps these two for a program's own use.


class Setting(NamedTuple):
    """Stands in a message for a setting, and perhaps a value for it, which each interface writes in its own way.

    Parameters
    ----------
    name
        An argument's name, or a study's dotted key.
    value
        What to set it to.

    Examples
    --------
    >>> import workbench as wb
    >>> error = wb.WorkbenchError(f"No one votes. Use {wb.extend.Setting('scenario.agents', 12)}.")
    >>> print(error.setting, "|", error.cause, "|", error)
    scenario.agents | No one votes. | No one votes. Use scenario.agents=12.
    """

    name: str
    value: Any = None

    def __str__(self) -> str:
        return f"{_START}{json.dumps(self, default=str)}{_END}"


Wording = Callable[[Setting], str]


def in_python(setting: Setting) -> str:
    name, value = setting
    if "." in name:  # A study's dotted key.
        return name if value is None else f"{name}={value}"
    return f"{name}=" if value is None else f"{name}={value!r}"


def on_the_command_line(setting: Setting) -> str:
    name, value = setting
    if "." in name:
        return in_python(setting)
    option = f"--{name.replace('_', '-')}"
    if isinstance(value, list):
        return f"{option}={','.join(map(str, value))}"
    return option if value is None else f"{option} {'none' if value is False else value}"


_wording: ContextVar[Wording] = ContextVar("wording", default=in_python)


@contextmanager
def wording(interface: Wording) -> Iterator[None]:
    """Within the block, settings are written as this interface has them."""
    token = _wording.set(interface)
    try:
        yield
    finally:
        _wording.reset(token)


def _parts(message: str) -> Iterator[str | Setting]:
    first, *others = message.split(_START)
    yield first
    for part in others:
        mention, _, rest = part.partition(_END)
        try:
            yield Setting(*json.loads(mention))
            yield rest
        except (ValueError, TypeError):  # The user's own text held the mark.
            yield part


def worded(message: str) -> str:
    """With each `Setting` written as the interface in use has it."""
    return "".join(part if isinstance(part, str) else _wording.get()(part) for part in _parts(message))


class WorkbenchError(ValueError):
    """Something the user can put right. The message names the cause and the remedy.

    Its `cause` is the message's first sentence, and `setting` the name of the setting at fault, if there is one.

    Examples
    --------
    >>> import workbench as wb
    >>> try:
    ...     wb.study("commons", {"scenario.agnets": 50})
    ... except wb.WorkbenchError as error:
    ...     print(error)
    scenario: there is no setting 'agnets'. Did you mean 'agents'?
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        """With its settings still to be worded."""

    @property
    def cause(self) -> str:
        return re.split(r"(?<=[.?])\s+(?=[A-Z])", str(self), maxsplit=1)[0]

    @property
    def setting(self) -> str | None:
        return next((part.name for part in _parts(self.message) if isinstance(part, Setting)), None)

    def within(self, context: str) -> "WorkbenchError":
        """The same error, after words that say where it arose."""
        return WorkbenchError(f"{context}{self.message}")

    def __str__(self) -> str:
        return worded(self.message)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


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

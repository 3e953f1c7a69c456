"""Worlds, minds, rankers, interventions, predicates and metrics, by name."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from typing import Any, NamedTuple, TypeVar

from workbench.engine.fingerprint import fingerprint
from workbench.errors import WorkbenchError, suggest

KINDS = ("world", "mind", "ranker", "intervention", "predicate", "metric")
DEFAULT_WORLD = "feed"
F = TypeVar("F", bound=Callable[..., Any])


class Entry(NamedTuple):
    target: Any
    is_own: bool
    """False for what ships with the workbench."""


class Needs(NamedTuple):
    """What a mind needs, as its attribute `needs`. A plain function gets these defaults."""

    model: bool = False
    """A language model, with which it reads and writes words."""
    fresh_answers: bool = False
    """New answers at every step, which makes it slow."""
    positions: bool = True
    """Opinions as numbers, which it moves by a rule of its own and not by the weights of the `model` section."""


class IsAWorld:
    """Marks `World`, which is built on the registry and so cannot be imported here."""


entries: dict[tuple[str, str], Entry] = {}


def register(kind: str, name: str | None = None) -> Callable[[F], F]:
    """Decorate a function, or the class of a world, so that studies can use it by name.

    Running the cell again replaces it. docs/extending.md says what each kind is given, and must return.

    Parameters
    ----------
    kind
        One of "mind", "ranker", "intervention", "predicate", "metric" and "world".
    name
        What studies call it. By default, the function's own name.

    Returns
    -------
    callable
        The decorator.

    Examples
    --------
    >>> import workbench as wb
    >>> @wb.register("metric")
    ... def lowest_opinion(run):
    ...     return run["opinion"].min("agent")
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> wb.measures.outcomes(run, ["lowest_opinion"])["lowest_opinion"].min().item()
    1.0
    """
    if kind not in KINDS:
        raise WorkbenchError(f'Write the kind first, as in @wb.register("ranker"). {suggest(kind, KINDS)}')

    def decorate(target: F) -> F:
        key = (kind, name or target.__name__)
        if key in entries and not entries[key].is_own and is_own(target):
            raise WorkbenchError(f"{key[1]!r} is a built-in {kind}. Give yours another name.")
        if kind == "world" and not (inspect.isclass(target) and issubclass(target, IsAWorld)):
            raise WorkbenchError(
                f"A world is a subclass of wb.extend.World, and {target.__name__} is not. Make it one."
            )
        entries[key] = Entry(target, is_own(target))
        return target

    return decorate


def is_own(target: Any) -> bool:
    return not (target.__module__ or "").startswith("workbench.")


def fingerprints(used: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Of the user's own among these (kind, name), as they stand now. Raises if one is missing."""
    found = {f"{kind}:{name}": lookup(kind, name) for kind, name in used}
    return {name: fingerprint(entry.target) for name, entry in found.items() if entry.is_own}


def names(kind: str) -> list[str]:
    return [name for entry_kind, name in entries if entry_kind == kind]


def lookup(kind: str, name: str) -> Entry:
    if (kind, name) not in entries:
        hint = f"{suggest(name, names(kind))} " if names(kind) else ""
        raise WorkbenchError(
            f"There is no {kind} {name!r}. {hint}If it is your own, run the Python that registers it first."
        )
    return entries[kind, name]


def check_options(kind: str, name: str, options: Mapping[str, Any], *, arguments: int = 1) -> None:
    signature = inspect.signature(lookup(kind, name).target)
    try:
        signature.bind(*[None] * arguments, **options)
    except TypeError as error:
        raise WorkbenchError(f"The options of the {kind} {name!r} do not fit its function: {error}.") from None
    for option, value in options.items():
        if option in signature.parameters and _lacks_its_number(signature.parameters[option], value):
            raise WorkbenchError(
                f"The option {option} of the {kind} {name!r} is {value!r:.60}, which is not a number. Write one "
                "such as 0.2, with a point and without quotes."
            )


def _lacks_its_number(parameter: inspect.Parameter, value: Any) -> bool:
    if isinstance(value, Number) or value == parameter.default:
        return False
    if parameter.annotation is not parameter.empty:
        return parameter.annotation in (float, int, "float", "int")
    # With no annotation, a word such as "auto" may be meant. Text such as "0,2" or "20%" is not.
    is_mistyped = isinstance(value, str) and re.fullmatch(r"[-+.,]*\d[-+\d.,%eE ]*", value) is not None
    return is_mistyped and isinstance(parameter.default, Number)

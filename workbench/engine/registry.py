"""Worlds, minds, rankers, interventions, predicates and metrics, by name."""

import hashlib
import inspect
import marshal
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from workbench.errors import WorkbenchError, suggest

KINDS = ("world", "mind", "ranker", "intervention", "predicate", "metric")
F = TypeVar("F", bound=Callable[..., Any])


class Entry(NamedTuple):
    target: Callable[..., Any]
    source_hash: str | None
    """None for what ships with the workbench."""


entries: dict[tuple[str, str], Entry] = {}


def register(kind: str, name: str | None = None) -> Callable[[F], F]:
    """Decorate a function so that studies can use it by name. Running the cell again replaces it.

    Parameters
    ----------
    kind
        One of "mind", "ranker", "intervention", "predicate", "metric" and "world".
    name
        What studies call it. By default, the function's own name.
    """
    if kind not in KINDS:
        raise WorkbenchError(f'Write the kind first, as in @wb.register("ranker"). {suggest(kind, KINDS)}')

    def decorate(target: F) -> F:
        key = (kind, name or target.__name__)
        built_in = (target.__module__ or "").startswith("workbench.")
        if key in entries and entries[key].source_hash is None and not built_in:
            raise WorkbenchError(f"{key[1]!r} is a built-in {kind}. Give yours another name.")
        entries[key] = Entry(target, None if built_in else _source_hash(target))
        return target

    return decorate


def names(kind: str) -> list[str]:
    return [name for entry_kind, name in entries if entry_kind == kind]


def lookup(kind: str, name: str) -> Entry:
    if (kind, name) not in entries:
        hint = f"{suggest(name, names(kind))} " if names(kind) else ""
        raise WorkbenchError(
            f"There is no {kind} {name!r}. {hint}If it is your own, run the cell that registers it first."
        )
    return entries[kind, name]


def check_options(kind: str, name: str, options: Mapping[str, Any], *, arguments: int = 1) -> None:
    try:
        inspect.signature(lookup(kind, name).target).bind(*[None] * arguments, **options)
    except TypeError as error:
        raise WorkbenchError(f"The options of the {kind} {name!r} do not fit its function: {error}.") from None


def _source_hash(target: Callable[..., Any]) -> str:
    """Covers the function's text and the plain values it reads from the notebook around it."""
    try:
        source = inspect.getsource(target).encode()
    except (OSError, TypeError):
        code = getattr(target, "__code__", None)
        source = marshal.dumps(code) if code else target.__qualname__.encode()
    if inspect.isfunction(target):
        around = inspect.getclosurevars(target)
        values = [*sorted({**around.globals, **around.nonlocals}.items()), ("", target.__defaults__)]
        plain = (int, float, str, tuple, list, dict)
        source += repr([pair for pair in values if isinstance(pair[1], plain)]).encode()
    return hashlib.sha256(source).hexdigest()[:16]

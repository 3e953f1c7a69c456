"""A hash of the user's own code and of all that it reads, so that editing any part of it earns a new bank."""

import functools
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARIES = (*(sysconfig.get_path(part) for part in ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[1]))
# Where methods, properties, partial functions and decorators keep what they wrap.
_WRAPPED = ("__func__", "__self__", "fget", "func", "args", "keywords", "__wrapped__")
_WRAPPERS = (staticmethod, classmethod, property, functools.partial, functools.cached_property)


def fingerprint(target: Any) -> str:
    """Follows functions, classes and modules as far as the installed libraries, and hashes the data on the way."""
    import joblib

    package = _package_of(target)
    seen: dict[Any, Any] = {}

    def is_followed(thing: Any) -> bool:
        module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__ or "")
        if module is None or _package_of(thing) in (package, "__main__"):
            return True
        return not (getattr(module, "__file__", None) or _LIBRARIES[0]).startswith(_LIBRARIES)

    def parts(value: Any, names: frozenset[str] = frozenset()) -> Any:
        """`names` are those that the calling function mentions, which say what it may take from a module."""
        if isinstance(value, int | float | str | bytes | None):
            return repr(value)
        if (id(value), names) in seen:
            return "seen"
        seen[id(value), names] = value  # Held, so that nothing else gets its id.
        if isinstance(value, dict):
            return [(parts(key), parts(item, names)) for key, item in value.items()]
        if isinstance(value, list | tuple | set | frozenset):
            ordered = value if isinstance(value, list | tuple) else sorted(value, key=repr)
            return [parts(item, names) for item in ordered]
        if isinstance(value, CodeType):
            return parts([value.co_code, value.co_consts, value.co_names])
        if isinstance(value, ModuleType | FunctionType | type) and not is_followed(value):
            return value.__name__
        if isinstance(value, ModuleType):
            return parts({name: item for name, item in vars(value).items() if name in names}, names)
        if isinstance(value, FunctionType):
            mentioned = frozenset(_names_in(value.__code__))
            read = {name: value.__globals__[name] for name in sorted(mentioned & set(value.__globals__))}
            return parts(
                [value.__code__, read, list(_enclosed(value)), value.__defaults__, value.__kwdefaults__], mentioned
            )
        if isinstance(value, type):
            return parts(
                [value.__bases__, {name: item for name, item in vars(value).items() if _is_written(name, item)}]
            )
        if isinstance(value, _WRAPPERS) or inspect.ismethod(value) or inspect.unwrap(value) is not value:
            return parts([getattr(value, name, None) for name in _WRAPPED])
        if hasattr(value, "__dict__") and is_followed(type(value)):
            return parts([type(value), vars(value)])
        with suppress(Exception):  # Such as an open file, which has no content to hash.
            return joblib.hash(value)
        return type(value).__name__

    return str(joblib.hash(repr(parts(target))))[:16]


def _package_of(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return (name or "").partition(".")[0]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # Not yet assigned.
            yield cell.cell_contents


def _is_written(name: str, item: Any) -> bool:
    """Whether a class's member is its author's, and not the bookkeeping of Python or pydantic."""
    return inspect.isfunction(item) or not name.startswith(("__", "_abc_", "model_config"))

"""Shift+Tab should be enough. The examples themselves are run as doctests."""

import doctest
import inspect
import re

import pytest
from anywidget import AnyWidget
from helpers import SAMPLES

import widgets
import workbench as wb
from widgets.view import Observable

MODULES = [wb, widgets, *(getattr(wb, name) for name in wb.__all__ if inspect.ismodule(getattr(wb, name)))]
PUBLIC = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}
CALLABLES = {name: value for name, value in PUBLIC.items() if callable(value)}


def lacking(value):
    text, missing = inspect.cleandoc(value.__doc__ or ""), []
    if len(text.partition("\n\n")[0].split()) < 3:
        missing.append("a purpose")
    listed = re.search(r"^Parameters\n-+\n(.*?)(?=\n\n|\Z)", text, re.DOTALL | re.MULTILINE)
    described = {
        name
        for line in re.findall(r"^(\S.*)\n    \S", listed[1] if listed else "", re.MULTILINE)
        for name in line.split(", ")
    }
    if hasattr(value, "model_fields"):
        parameters = list(value.model_fields)
    else:
        parameters = (
            [] if inspect.isclass(value) and issubclass(value, Exception) else list(inspect.signature(value).parameters)
        )
    missing += [name for name in parameters if name not in {*described, "self"}]
    if (
        inspect.isfunction(value)
        and inspect.signature(value).return_annotation is not None
        and "\nReturns\n" not in text
    ):
        missing.append("what it returns")
    if not doctest.DocTestParser().get_examples(text) or "+SKIP" in text:
        missing.append("an example")
    return missing


def test_every_public_name_says_what_it_is_for_takes_and_returns_with_an_example():
    assert len(CALLABLES) > 100
    assert {name: found for name, value in CALLABLES.items() if (found := lacking(value))} == {}
    assert all(module.__doc__ for module in MODULES)


def test_help_that_falls_short_is_noticed():
    def undocumented(run) -> int:
        """Counts the agents."""

    assert lacking(undocumented) == ["run", "what it returns", "an example"]


@pytest.mark.parametrize("name", ["cast", "note", "log", "ask", "write"])
def test_so_does_each_method_that_an_author_calls(name):
    assert lacking(getattr(wb.extend.World, name)) == []


def test_every_method_of_a_result_or_a_world_has_help():
    kinds = [type(wb.load(SAMPLES / f"{name}-v1.nc")) for name in ("effect", "comparison", "fit")]
    kinds += [
        wb.extend.World,
        wb.extend.Noise,
        *(getattr(widgets, name) for name in widgets.__all__ if name[0].isupper()),
    ]
    members = {
        f"{kind.__name__}.{name}": value
        for kind in kinds
        for name, value in inspect.getmembers_static(kind)
        if name[0] != "_" and not (issubclass(kind, AnyWidget) and name in dir(AnyWidget))
    }
    members = {
        name: value
        for name, value in members.items()
        if inspect.isfunction(value) or isinstance(value, property | Observable)
    }
    assert [name for name, value in members.items() if not inspect.getdoc(value)] == []

"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.errors import WorkbenchError
from workbench.files.atomic import check_writable
from workbench.files.ownership import check_replaceable
from workbench.files.text import parse_yaml


def _writable(path: Path | None) -> Path | None:
    if path is not None:
        check_writable(path)
        check_replaceable(path)
    return path


StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="A preset's name or a YAML file.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings to change, such as scenario.agents=100.")
]
OutFile = Annotated[Path, typer.Option(help="The netCDF file to write.", callback=_writable)]
Replicates = Annotated[int | None, typer.Option(help="How many times to run the society.")]


def parsed(overrides: list[str] | None) -> dict[str, Any]:
    result = {}
    for override in overrides or []:
        key, equals, value = override.partition("=")
        if not equals or not value.strip():
            raise WorkbenchError(f"{override!r} is not an override. Write key=value, as in scenario.agents=100.")
        result[key.strip()] = parse_yaml(value, f"The value of {key}")
    return result

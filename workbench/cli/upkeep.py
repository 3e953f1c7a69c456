"""Commands about repeating results, speed and the cache."""

import json
from pathlib import Path
from typing import Annotated

import typer


def verify(
    file: Annotated[Path, typer.Argument(help="A saved run, effect, comparison or fit.")],
    pack: Annotated[Path | None, typer.Option(help="Take the model's answers from this pack alone.")] = None,
) -> None:
    """Run a saved result again, and name the first difference. Exits with 1 if there is one."""
    from workbench.reports import verifying

    raise typer.Exit(0 if verifying.verify(file, pack) else 1)


def cache(
    clear: Annotated[
        list[str] | None,
        typer.Option(
            help="Delete answers, accuracy, banks (calibration runs), models, packs or all. Results are safe."
        ),
    ] = None,
) -> None:
    """Show what is stored, or clear some of it."""
    from workbench.cli import cache as stored
    from workbench.files.places import cache_folder

    for name in clear or ():
        typer.echo(f"Cleared {name}: {stored.clear(name) / 1e6:,.1f} MB")
    typer.echo(f"In {cache_folder()}:")
    for name, part in stored.PARTS.items():
        typer.echo(f"  {name:<8}{stored.size_of(name) / 1e6:>9,.1f} MB   If cleared, {part.cost}.")
        for file in stored.files_of(name):
            if file.suffix in (".gguf", ".pack") and not file.name.startswith("."):
                typer.echo(f"  {'':<8}{file.stat().st_size / 1e6:>9,.1f} MB     {file.name}")


def speed(
    only: Annotated[
        list[str] | None, typer.Option(help="live, writing, scoring, busy, deffuant, distilled, million or import.")
    ] = None,
    model: Annotated[str, typer.Option(help="The language model, named as in model.language.")] = "smollm2-360m",
    llama_server: Annotated[Path | None, typer.Option(help="The llama-server program, if not on the PATH.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time the workbench against similar tools, on this machine. It takes about ten minutes with smollm2-360m."""
    from workbench.cli.speed import hardware, measure

    about, rows = hardware(model), []
    typer.echo("; ".join(f"{name}: {value}" for name, value in about.items()), err=as_json)
    for row in measure(only or (), model, llama_server):
        typer.echo(str(row), err=as_json)
        rows.append(row.as_dict())
    if as_json:
        typer.echo(json.dumps({"format_version": 1, "hardware": about, "results": rows}, indent=2))

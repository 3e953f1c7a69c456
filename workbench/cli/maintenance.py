"""Commands about repeating results, and the cache."""

from pathlib import Path
from typing import Annotated

import typer


def verify(
    file: Annotated[Path, typer.Argument(help="A saved result.")],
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

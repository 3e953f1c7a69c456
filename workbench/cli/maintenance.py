"""Commands about repeating results, and the cache."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from workbench.errors import WorkbenchError, suggest
from workbench.files.ownership import was_written
from workbench.files.places import cache_folder
from workbench.language import packs


class CachePart(NamedTuple):
    places: tuple[str, ...]
    """Patterns for its files and folders at the top of the cache."""
    own: str
    """A regular expression for the paths that the workbench writes there."""
    cost: str


_REPOSITORY = r"\w[\w.-]*--\w[\w.-]*"
_FROM_THE_HUB = (
    r"(config|tokenizer|1_Pooling/config)\.json|chat_template\.jinja|model[^/]*\.safetensors|onnx/model\.onnx[^/]*"
    r"|.*\.gguf|.*\.partial|\.complete|\.revision"
)
_UNFINISHED = r"(.*/)?\.[0-9a-f]{12}\.partial\.\w+"
# WORKBENCH_CACHE may name a folder that holds the user's own things, under these very names.
PARTS = {
    "answers": CachePart(
        ("answers.sqlite*",), r"answers\.sqlite(-journal|-wal|-shm)?", "the model would be asked again"
    ),
    "accuracy": CachePart(
        ("accuracy",), r"accuracy/[0-9a-f]{16}\.json", "`workbench benchmark --people` would have to be run again"
    ),
    "banks": CachePart(
        ("banks",), r"banks/[0-9a-f]{24}/\d+-[0-9a-f]{12}\.nc", "calibration runs and rehearsals would be made again"
    ),
    "models": CachePart(
        ("models", "downloads"),
        rf"models/({_REPOSITORY}--[\w.-]+--[\w-]+|lora-[0-9a-f]{{16}}-[\w-]+)\.gguf"
        rf"|downloads/{_REPOSITORY}(\.lock|/({_FROM_THE_HUB}))",
        "they would be downloaded again",
    ),
    "packs": CachePart(("packs",), r"packs/[\w-]+\.pack", "they would have to be unpacked again"),
}


def files_of(part: str) -> list[Path]:
    """Those that the workbench wrote. A link leads to what someone else keeps, such as a class's shared models."""
    root, own = cache_folder(), re.compile(f"{PARTS[part].own}|{_UNFINISHED}")
    tops = [path for pattern in PARTS[part].places for path in root.glob(pattern) if not path.is_symlink()]
    found = [file for top in tops for file in (top, *top.rglob("*")) if file.is_file() and not file.is_symlink()]
    named = [file for file in found if own.fullmatch(file.relative_to(root).as_posix())]
    return sorted(file for file in named if file.suffix != packs.SUFFIX or _is_an_answer_pack(file))


def size_of(part: str) -> int:
    return sum(file.stat().st_size for file in files_of(part))


def clear_part(part: str) -> int:
    """Delete one part, or "all". Returns the bytes freed."""
    if part == "all":
        return sum(map(clear_part, PARTS))
    if part not in PARTS:
        raise WorkbenchError(f"The cache has no part {part!r}. {suggest(part, [*PARTS, 'all'])}")
    freed = 0
    for file in files_of(part):
        freed += file.stat().st_size
        file.unlink()
        with suppress(OSError):  # A folder that still holds anything stays.
            for folder in file.relative_to(cache_folder()).parents[:-1]:
                (cache_folder() / folder).rmdir()
    return freed


def _is_an_answer_pack(path: Path) -> bool:
    with suppress(WorkbenchError):
        return was_written(path) or bool(packs.read_pack(path))
    return False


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

    for name in clear or ():
        typer.echo(f"Cleared {name}: {clear_part(name) / 1e6:,.1f} MB")
    typer.echo(f"In {cache_folder()}:")
    for name, part in PARTS.items():
        typer.echo(f"  {name:<8}{size_of(name) / 1e6:>9,.1f} MB   If cleared, {part.cost}.")
        for file in files_of(name):
            if file.suffix in (".gguf", ".pack") and not file.name.startswith("."):
                typer.echo(f"  {'':<8}{file.stat().st_size / 1e6:>9,.1f} MB     {file.name}")

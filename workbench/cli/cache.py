"""What the cache holds, and clearing it."""

import shutil
from pathlib import Path
from typing import NamedTuple

from workbench.errors import WorkbenchError, suggest
from workbench.files.places import cache_folder


class Part(NamedTuple):
    patterns: tuple[str, ...]
    cost: str


# Only what the workbench made is ever deleted: WORKBENCH_CACHE may name a folder that holds other things.
PARTS = {
    "answers": Part(("answers.sqlite", "answers.sqlite-*"), "the model would be asked again"),
    "accuracy": Part(("accuracy",), "`workbench benchmark --people` would have to be run again"),
    "banks": Part(("banks",), "calibration runs would be made again"),
    "models": Part(("models", "downloads"), "they would be downloaded again"),
    "packs": Part(("packs",), "they would have to be unpacked again"),
}


def files_of(part: str) -> list[Path]:
    found = [path for pattern in PARTS[part].patterns for path in cache_folder().glob(pattern)]
    return sorted(file for path in found for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())


def size_of(part: str) -> int:
    return sum(file.stat().st_size for file in files_of(part))


def clear(part: str) -> int:
    """Delete one part, or "all". Returns the bytes freed."""
    if part == "all":
        return sum(map(clear, PARTS))
    if part not in PARTS:
        raise WorkbenchError(f"The cache has no part {part!r}. {suggest(part, [*PARTS, 'all'])}")
    freed = 0
    for pattern in PARTS[part].patterns:
        for path in cache_folder().glob(pattern):
            # A link leads to what someone else keeps, such as a class's shared models.
            if path.is_symlink() or path.is_file():
                freed += 0 if path.is_symlink() else path.stat().st_size
                path.unlink()
            else:
                freed += sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
                shutil.rmtree(path)
    return freed

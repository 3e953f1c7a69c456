"""Write where the user says, but never over a file that the workbench did not write."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py

from workbench.errors import WorkbenchError
from workbench.files.atomic import replacing
from workbench.files.places import cache_folder


@contextmanager
def exporting(path: str | os.PathLike[str]) -> Iterator[Path]:
    """As `replacing`, for a place that the user named."""
    target = Path(path).expanduser()
    with replacing(target) as temporary:
        yield temporary
        written = _contents_of(temporary)
        if not (target.is_file() and _contents_of(target) == written):
            check_replaceable(target)
    # A CSV file has no room for its maker's name, so the cache remembers what was written.
    with suppress(OSError, WorkbenchError):
        (cache_folder("written") / written).touch()


def export_text(path: str | os.PathLike[str], text: str) -> None:
    with exporting(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def check_replaceable(path: Path) -> None:
    if path.is_file() and path.stat().st_size and not (_names_its_maker(path) or was_written(path)):
        raise WorkbenchError(
            f"{path} is there already, and the workbench has no record of writing it as it now is. It is unchanged. "
            "Choose another name, or delete that file first."
        )


def was_written(path: Path) -> bool:
    return (cache_folder("written") / _contents_of(path)).exists()


def _names_its_maker(path: Path) -> bool:
    """Results do, and so are known on any machine."""
    with suppress(OSError), h5py.File(path, locking=False) as file:
        return {"format_version", "workbench_version"} <= set(file.attrs)
    return False


def _contents_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

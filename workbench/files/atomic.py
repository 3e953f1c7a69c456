"""Write a file whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.errors import WorkbenchError

_READ_ONLY = (
    "That place is read-only: choose another, or if it is the cache, set WORKBENCH_CACHE to a folder of your own."
)
_FULL = "Free some space or choose another place."
_IN_USE = "If it is open in another program, such as Excel, close it there and try again."


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds.

    An earlier file keeps its permissions, and a link keeps leading to it.
    """
    target = Path(path).expanduser().resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}.partial{target.suffix}")
    try:
        with explained(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_file():
                temporary.touch(mode=0o600)
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
        # The folder has just taken a file, so a refusal now is Windows's way of saying that the target is open.
        with explained(target, if_denied=_IN_USE):
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def explained(target: Path, *, if_denied: str = _READ_ONLY) -> Iterator[None]:
    """Turn the system's failure to write into an error with a remedy."""
    try:
        yield
    except OSError as error:
        remedy = if_denied if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) else _FULL
        raise WorkbenchError(
            f"Could not write {target}: {error.strerror or error}. Any earlier file there is unchanged. {remedy}"
        ) from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def check_writable(path: Path) -> None:
    """Fail before long work whose result would have nowhere to go."""
    nearest = next(folder for folder in path.expanduser().resolve().parents if folder.exists())
    if path.is_dir() or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise WorkbenchError(f"Cannot write a file at {path}. Name a file in a folder that you can write to.")

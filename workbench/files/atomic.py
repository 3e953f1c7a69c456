"""Write a file whole or not at all."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.errors import WorkbenchError

_READ_ONLY = (
    "That place is read-only: choose another, or if it is the cache, set WORKBENCH_CACHE to a folder of your own."
)
_FULL = "Free some space or choose another place."


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds."""
    target = Path(path).expanduser()
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}.partial{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        raise WorkbenchError(
            f"Could not write {target}: {error.strerror or error}. Any earlier file there is unchanged. "
            + (_READ_ONLY if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) else _FULL)
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def check_writable(path: Path) -> None:
    """Fail before long work whose result would have nowhere to go."""
    nearest = next(folder for folder in path.expanduser().resolve().parents if folder.exists())
    if path.is_dir() or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise WorkbenchError(f"Cannot write a file at {path}. Name a file in a folder that you can write to.")

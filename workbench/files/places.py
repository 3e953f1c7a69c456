"""Where bundled data and the cache live."""

import os
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from workbench.errors import WorkbenchError, suggest

_PACKAGE = Path(__file__).resolve().parents[1]


def cache_folder(*parts: str) -> Path:
    """A folder in the cache, made if need be. `WORKBENCH_CACHE` moves the cache."""
    root = os.environ.get("WORKBENCH_CACHE") or platformdirs.user_cache_dir("society-workbench")
    folder = Path(root).expanduser().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WorkbenchError(
            f"Cannot use {folder} as the cache ({error.strerror}). Set WORKBENCH_CACHE to a writable folder."
        ) from error
    return folder


def bundled(folder: str, *parts: str) -> Path:
    """A path in `datasets` or `notebooks`: inside the package once installed, beside it in a checkout."""
    installed = _PACKAGE / folder
    return (installed if installed.is_dir() else _PACKAGE.parent / folder).joinpath(*parts)


def bundled_names(kind: str, suffix: str) -> list[str]:
    return sorted(path.stem for path in bundled("datasets", kind).glob(f"*{suffix}"))


def locate(source: str | os.PathLike[str], kind: str, suffix: str, *, also: Sequence[str] = ()) -> Path:
    """The bundled data set of that name, or else the user's file at that path. `also` are worlds to suggest."""
    names = bundled_names(kind, suffix)
    if isinstance(source, str) and source in names:
        return bundled("datasets", kind, source + suffix)
    path = Path(source).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it takes overlong names
        if not names:
            raise WorkbenchError(f"There is no file at {path}. Check the path.")
        advice = suggest(source, dict.fromkeys([*names, *also]))
        advice += " If it is your own world, run the Python that registers it first." if also else ""
        raise WorkbenchError(f"{str(source)!r} is neither a file nor one of the bundled {kind}. {advice}")
    return path

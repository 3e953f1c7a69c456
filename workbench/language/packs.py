"""Answer packs: a model's answers and embeddings as one file, which stands in for the model."""

import functools
import gzip
import json
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import StrictFloat, StrictStr, TypeAdapter, ValidationError

from workbench.errors import WorkbenchError
from workbench.files import migrations
from workbench.files.ownership import exporting
from workbench.files.places import bundled, cache_folder

SUFFIX = ".pack"
SHIPPED_MODEL = "smollm3-3b"
MAX_BYTES = 500 * 2**20
# An embedding in base 64, or scores or text with the build that gave them.
Answer = StrictStr | tuple[list[StrictFloat] | StrictStr, StrictStr]


@dataclass(eq=False)
class Pack:
    models: dict[str, str] = field(default_factory=dict)
    """Each model's SHA-256, by its name in `model.language`."""
    embedders: list[str] = field(default_factory=list)
    answers: dict[str, Answer] = field(default_factory=dict)


class OutsideThePack(WorkbenchError):
    """An answer was needed that no pack holds, and there is no model to ask."""


def installed_files() -> list[Path]:
    """The user's own packs, newest first, and then those in the folder that `WORKBENCH_PACKS` names."""
    own = sorted(cache_folder("packs").glob(f"*{SUFFIX}"), key=lambda path: -path.stat().st_mtime_ns)
    shared = os.environ.get("WORKBENCH_PACKS")
    return own + (sorted(Path(shared).expanduser().glob(f"*{SUFFIX}")) if shared else [])


def installed() -> list[Pack]:
    return [_kept(path, path.stat().st_mtime_ns) for path in installed_files()]


def shipped() -> Pack:
    """The answers that come with the package. Unlike an installed pack, it stands in for nothing that it lacks."""
    path = bundled("datasets", "packs", SHIPPED_MODEL + SUFFIX)
    return _kept(path, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=64)
def _kept(path: Path, modified: int) -> Pack:
    return read_pack(path)


def outside_the_pack(what: str, name: str) -> OutsideThePack:
    return OutsideThePack(
        f"Your answer pack does not hold {what}, and {name} is not on this machine. A pack covers any weights, seeds, "
        "sizes and rankers of its studies, but not new words: another topic, persona, message, feed size or memory, "
        "or live agents. Undo that change, use rule-based agents (model.mind=coded), or download the models with "
        "`workbench fetch`."
    )


def write_pack(pack: Pack, path: Path) -> None:
    content = json.dumps({"format_version": migrations.PACK, "kind": "pack", **vars(pack)}, sort_keys=True)
    with exporting(path) as temporary:
        temporary.write_bytes(gzip.compress(content.encode(), mtime=0))


def _unzipped(path: Path) -> bytes:
    """Browsers and mail programs sometimes unzip a file on the way."""
    with suppress(gzip.BadGzipFile), gzip.open(path) as zipped:
        return zipped.read(MAX_BYTES + 1)
    with path.open("rb") as plain:
        return plain.read(MAX_BYTES + 1)


def read_pack(path: Path) -> Pack:
    if not path.is_file():
        raise WorkbenchError(f"There is no file at {path}. Check the path.")
    try:
        content = _unzipped(path)
        if len(content) > MAX_BYTES:
            raise WorkbenchError(f"{path} holds over {MAX_BYTES >> 20} MiB, the limit. Pack fewer studies at once.")
        parts = json.loads(content)
        migrations.check_version(parts["format_version"], migrations.PACK, path)
        return TypeAdapter(Pack).validate_python({name: parts[name] for name in vars(Pack())})
    except WorkbenchError:
        raise
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, RecursionError, ValidationError):
        raise WorkbenchError(
            f"{path} is damaged or is not an answer pack. Copy it again, or make it anew with `workbench pack`."
        ) from None

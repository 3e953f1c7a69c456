"""Every answer of every model, and what its auditions found, in one SQLite file in the cache."""

import functools
import hashlib
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.files import migrations
from workbench.files.keys import key_of
from workbench.files.places import cache_folder
from workbench.language import packs
from workbench.language.sources import Sources

_AUDITION_RULES = 1  # Part of each key. Change it with any check's method or threshold.


class AnswerStore:
    """JSON values by key. The first value stored under a key stays, so that all readers agree."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or cache_folder() / "answers.sqlite"

    def recall(self, keys: Sequence[str], *, shipped: bool = False) -> dict[str, Any]:
        """A model's answers: from packs first, so that a whole class sees the same, and else from the file."""
        found: dict[str, Any] = {}
        sources = Sources.now()
        for pack in (*sources.packs, packs.shipped()) if shipped and sources.local else sources.packs:
            found = {key: pack.answers[key] for key in keys if key in pack.answers} | found
        if sources.local and (missing := [key for key in keys if key not in found]):
            found |= self.get(missing)
        for pack in sources.recordings:
            pack.answers |= found
        return found

    def fact(self, key: str, finder: Callable[[], str] | None) -> str:
        """What `finder` reads in a model's files. Unless blank it is packed too, for machines without the files."""
        if finder and not self.get([key]):
            self.put({key: finder()})
        is_blank = finder and not self.get([key])[key]
        return "" if is_blank else self.recall([key]).get(key, "")

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        with self._connected() as database:
            rows = database.execute(
                "SELECT key, value, checksum FROM answers WHERE key IN (SELECT value FROM json_each(?))",
                (json.dumps(list(keys)),),
            ).fetchall()
            # SQLite notices damage to its own structure, but not to what it holds.
            if any(checksum != _checksum(key, value) for key, value, checksum in rows):
                raise sqlite3.DatabaseError("an answer does not match its checksum")
            return {key: json.loads(value) for key, value, _ in rows}

    def put(self, values: Mapping[str, Any], *, replace: bool = False) -> None:
        texts = {key: json.dumps(value) for key, value in values.items()}
        with self._connected() as database:
            rows = [(key, text, _checksum(key, text)) for key, text in texts.items()]
            database.executemany(f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO answers VALUES (?, ?, ?)", rows)

    def count(self) -> int:
        """How many values it holds. Raises if the file is damaged anywhere."""
        with self._connected() as database:
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            return int(database.execute("SELECT count(*) FROM answers").fetchone()[0])

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version != migrations.STORE:
                    migrations.check_version(version or 1, migrations.STORE, self.path)
                    migrations.store(database, _checksum)
                yield database
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                raise WorkbenchError(
                    f"Cannot store answers in {self.path}, since the cache is read-only ({error}). Set WORKBENCH_CACHE "
                    "to a folder that you can write to."
                ) from error
            raise WorkbenchError(
                f"Cannot use the stored answers in {self.path}: {error}. If the disk is full, free some space. "
                "If the file is damaged, run `workbench cache --clear answers`, and the model will be asked again."
            ) from error


def _checksum(key: str, value: object) -> int:
    return zlib.crc32(f"{key}{value}".encode())


def keep_audition(digest: str, subject: str, failures: Mapping[str, bool]) -> None:
    """`subject` is the topic and the prompts, as text."""
    AnswerStore().put(
        {key_of("audition", _AUDITION_RULES, digest, subject, name): failed for name, failed in failures.items()}
    )


def failed_in_audition(digest: str, subject: str, checks: Sequence[str]) -> list[str]:
    keys = {key_of("audition", _AUDITION_RULES, digest, subject, name): name for name in checks}
    found = AnswerStore().get(keys)
    return [name for key, name in keys.items() if found.get(key)]


def digest_of(path: Path) -> str:
    status = path.stat()
    return _digest(path.resolve(), status.st_size, status.st_mtime_ns)


@functools.cache
def _digest(path: Path, size: int, modified: int) -> str:
    store, key = AnswerStore(), key_of("digest", str(path), size, modified)
    if not store.get([key]):
        with path.open("rb") as file:
            store.put({key: hashlib.file_digest(file, "sha256").hexdigest()})
    return store.get([key])[key]

"""Every answer of every model, in one SQLite file in the cache."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.files.places import cache_folder

STORE_VERSION = 1


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class AnswerStore:
    """JSON values by key. The first value stored under a key stays, so that all readers agree."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or cache_folder() / "answers.sqlite"

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        with self._connected() as database:
            rows = database.execute(
                "SELECT key, value FROM answers WHERE key IN (SELECT value FROM json_each(?))",
                (json.dumps(list(keys)),),
            )
            return {key: json.loads(value) for key, value in rows}

    def put(self, values: Mapping[str, Any]) -> None:
        with self._connected() as database:
            database.executemany(
                "INSERT OR IGNORE INTO answers VALUES (?, ?)",
                [(key, json.dumps(value)) for key, value in values.items()],
            )

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > STORE_VERSION:
                    raise WorkbenchError(
                        f"{self.path} was written by a newer society-workbench. Upgrade, or point "
                        "WORKBENCH_CACHE at another folder."
                    )
                if version == 0:
                    database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value TEXT)")
                    database.execute(f"PRAGMA user_version = {STORE_VERSION}")
                yield database
        except sqlite3.Error as error:
            raise WorkbenchError(
                f"Cannot use the stored answers in {self.path}: {error}. If the disk is full, free some space. "
                "If the file is damaged, move it away, and the model will be asked again."
            ) from error

"""Keep a widget's work beside its notebook, so that it can pick up there after a restart."""

import hashlib
import json
import os
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

import workbench as wb
from workbench.files.atomic import write_text
from workbench.progress import notebook_shell

FOLDER, VERSION = ".workbench", 1
_made: Counter[str] = Counter()


def running_cell() -> tuple[str, str] | None:
    """The cell's id, and that of this run of it. Only an interactive notebook gives them."""
    shell = notebook_shell()
    request = {} if shell is None else shell.kernel.get_parent()
    cell = request.get("metadata", {}).get("cellId")
    return (cell, request["header"]["msg_id"]) if cell else None


def keeper_for(kind: str, given: str) -> "Keeper | None":
    """One for each widget that a cell makes of the same things."""
    if (running := running_cell()) is None:
        return None
    cell, run = running
    _made[run + kind] += 1
    # Copies of a notebook have the same ids for their cells.
    notebook = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    digest = hashlib.sha256(repr([notebook, cell, _made[run + kind], given]).encode()).hexdigest()
    return Keeper(Path(FOLDER).resolve() / f"{kind.lower()}-{digest[:16]}.json")


class Keeper:
    """The state is JSON. Its result is a file of its own, which is written first and under a new name each time."""

    def __init__(self, path: Path) -> None:
        self._path, self._result_name = path, ""
        self._state: Any = None
        self._result: Any = None

    @property
    def holds_work(self) -> bool:
        return self._state is not None

    def load(self) -> tuple[dict[str, Any], Any, str] | None:
        """The state, the result, and when they were kept."""
        if not self._path.is_file():
            return None
        kept = json.loads(self._path.read_text(encoding="utf-8"))
        if kept["format_version"] > VERSION:
            raise wb.WorkbenchError("It was kept by a newer society-workbench.")
        self._result_name = kept["result"]
        self._result = wb.load(self._path.with_name(self._result_name)) if self._result_name else None
        self._state = kept["state"]
        return self._state, self._result, kept["time"]

    def store(self, state: dict[str, Any], result: Any) -> None:
        state = json.loads(json.dumps(state))
        if state == self._state and result is self._result:
            return
        earlier, name, now = self._result_name, self._result_name, datetime.now()
        if result is not self._result:
            name = "" if result is None else f"{self._path.stem}-{now:%Y%m%d-%H%M%S-%f}.nc"
            if name:
                wb.save(result, self._path.with_name(name))
        kept = {"format_version": VERSION, "time": f"{now:%Y-%m-%d %H:%M}", "result": name, "state": state}
        write_text(self._path, json.dumps(kept, indent=1))
        if not (ignored := self._path.with_name(".gitignore")).exists():
            write_text(ignored, "*\n")  # A result can hold respondents.
        if earlier and earlier != name:
            self._path.with_name(earlier).unlink(missing_ok=True)
        self._state, self._result, self._result_name = state, result, name


def unused(path: Path) -> Path:
    """That path, or the first like it at which there is no file."""
    found, number = path, 1
    while found.exists():
        number += 1
        found = path.with_stem(f"{path.stem}-{number}")
    return found

"""Keep a widget's work beside its notebook, so that it can pick up there after a restart."""

import hashlib
import json
import os
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb
from workbench.files.atomic import write_text
from workbench.files.keys import key_of
from workbench.files.netcdf import write_groups
from workbench.progress import notebook_shell
from workbench.reports.storage import groups_of

FOLDER, VERSION = ".workbench", 1
_MOST_KEPT, _AN_HOUR = 3, 3600
_made: Counter[str] = Counter()


def running_cell() -> tuple[str, str] | None:
    """The cell's id, and that of this run of it. Only an interactive notebook gives them."""
    shell = notebook_shell()
    request = {} if shell is None else shell.kernel.get_parent()
    cell = request.get("metadata", {}).get("cellId")
    return (cell, request["header"]["msg_id"]) if cell else None


def keeper_for(kind: str, given: str) -> "Keeper | None":
    """One for each widget that a cell makes of things with the same description."""
    if (running := running_cell()) is None:
        return None
    cell, run = running
    _made[run + kind] += 1
    # Copies of a notebook have the same ids for their cells.
    place = [Path(os.environ.get("JPY_SESSION_NAME", "")).name, cell, _made[run + kind]]
    name = hashlib.sha256(repr([*place, given]).encode()).hexdigest()[:16]
    return Keeper(Path(FOLDER).resolve() / f"{kind.lower()}-{name}.json", key_of(kind, place))


class Work(NamedTuple):
    state: dict[str, Any]
    result: Any
    time: str


class Keeper:
    """The state is JSON. Its result is a file of its own, which is written first and under a new name each time."""

    def __init__(self, path: Path, widget: str = "") -> None:
        """`widget` is the same for all that one widget of one cell has ever kept."""
        self._path, self._widget, self._made_of = path, widget, ""
        self._files: list[tuple[Any, str]] = []
        """Each result that has a file, with its name."""
        self.work: Work | None = None
        self.set_aside: Work | None = None
        """What Start afresh took away."""

    def load(self, made_of: str) -> None:
        """`made_of` is the key of all that the widget was given. Work that was made of anything else is not taken."""
        self._made_of = made_of
        if not self._path.is_file():
            return
        kept = json.loads(self._path.read_text(encoding="utf-8"))
        if kept["format_version"] > VERSION:
            raise wb.WorkbenchError("It was kept by a newer society-workbench.")
        if kept.get("made_of", made_of) == made_of:
            self.work = self._read(kept)
            self.set_aside = self._read(kept["set_aside"]) if kept.get("set_aside") else None

    def store(self, state: dict[str, Any], result: Any, set_aside: Work | None = None) -> None:
        work = Work(json.loads(json.dumps(state)), result, f"{datetime.now():%Y-%m-%d %H:%M}")
        if self.work and self.work.state == work.state and self.work.result is result and set_aside is self.set_aside:
            return
        # Before anything else, since a result can hold respondents.
        if not (ignored := self._path.with_name(".gitignore")).exists():
            write_text(ignored, "*\n")
        kept = {"format_version": VERSION, "widget": self._widget, "made_of": self._made_of, **self._written(work)}
        kept["set_aside"] = set_aside and self._written(set_aside)
        write_text(self._path, json.dumps(kept, indent=1))
        self.work, self.set_aside = work, set_aside
        results = [each.result for each in (work, set_aside) if each]
        self._files = [(result, name) for result, name in self._files if any(result is each for each in results)]
        with suppress(OSError):
            self._tidy()

    def _read(self, kept: dict[str, Any]) -> Work:
        result = wb.load(self._path.with_name(kept["result"])) if kept["result"] else None
        self._files.append((result, kept["result"]))
        return Work(kept["state"], result, kept["time"])

    def _written(self, work: Work) -> dict[str, Any]:
        name = next((name for result, name in self._files if result is work.result), "")
        if work.result is not None and not name:
            name = f"{self._path.stem}-{datetime.now():%Y%m%d-%H%M%S-%f}.nc"
            write_groups(groups_of(work.result), self._path.with_name(name))
            self._files.append((work.result, name))
        return {"time": work.time, "result": name, "state": work.state}

    def _tidy(self) -> None:
        """Remove results that nothing names, and all but the latest work that this widget did on other things."""
        folder, named = self._path.parent, {name for _, name in self._files}
        own = [path for path in folder.glob("*.json") if self._widget and self._widget.encode() in path.read_bytes()]
        oldest = sorted(own, key=lambda path: path.stat().st_mtime_ns)[:-_MOST_KEPT]
        unnamed = [file for path in (self._path, *oldest) for file in folder.glob(f"{path.stem}-*.nc")]
        unfinished = [file for file in folder.glob(".*.partial.*") if time.time() - file.stat().st_mtime > _AN_HOUR]
        for file in (*oldest, *unnamed, *unfinished):
            if file.name not in named:
                file.unlink()


def unused(path: Path) -> Path:
    """That path, or the first like it at which there is no file."""
    found, number = path, 1
    while found.exists():
        number += 1
        found = path.with_stem(f"{path.stem}-{number}")
    return found

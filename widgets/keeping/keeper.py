"""Keep a widget's work beside its notebook, so that it can pick up there after a restart."""

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb
from workbench.engine.result import result_of
from workbench.files import migrations
from workbench.files.atomic import write_text
from workbench.files.keys import key_of
from workbench.files.netcdf import write_groups
from workbench.progress import notebook_shell

FOLDER = ".workbench"
_MOST_KEPT, _MOST_PLACES, _AN_HOUR = 3, 5, 3600
_made: Counter[str] = Counter()


class Cell(NamedTuple):
    id: str
    run: str
    """The id of this run of it."""
    code: str


def running_cell() -> Cell | None:
    """Only an interactive notebook says which it is."""
    shell = notebook_shell()
    request = {} if shell is None else shell.kernel.get_parent()
    cell = request.get("metadata", {}).get("cellId")
    return Cell(cell, request["header"]["msg_id"], request.get("content", {}).get("code", "")) if cell else None


def keepers_for(kind: str, given: str) -> list["Keeper"]:
    """For each widget that a cell makes of things with one description. The first whose work can be read serves."""
    if (cell := running_cell()) is None:
        return []
    _made[cell.run + kind] += 1
    # Copies of a notebook have the same ids for their cells.
    place = [Path(os.environ.get("JPY_SESSION_NAME", "")).name, cell.id, _made[cell.run + kind]]
    name = f"{kind.lower()}-{hashlib.sha256(repr([*place, given]).encode()).hexdigest()[:16]}.json"
    owner = {"widget": key_of(kind, place), "notebook": place[0], "cell": key_of(kind, place[1:], given)}
    names = [name, *(f"later-{number}-{name}" for number in range(1, _MOST_PLACES))]
    return [Keeper(Path(FOLDER).resolve() / each, owner) for each in names]


class Work(NamedTuple):
    state: dict[str, Any]
    result: Any
    time: str


class Keeper:
    """The state is JSON. Its result is a file of its own, which is written first and under a new name each time."""

    def __init__(self, path: Path, owner: Mapping[str, Any] | None = None) -> None:
        """`owner` has the keys of the `widget` and of its `cell` in any notebook, and the `notebook`'s name."""
        self._path, self._owner, self._made_of = path, dict(owner or {}), ""
        self._files: list[tuple[Any, str]] = []
        """Each result that has a file, with its name."""
        self.work: Work | None = None
        self.set_aside: Work | None = None
        """What Start afresh took away."""

    def load(self, made_of: str) -> None:
        """`made_of` is the key of all that the widget was given. Work that was made of anything else is not taken."""
        self._made_of = made_of
        found = [path for path in (self._path, *self._left_by_renaming()) if path.is_file()]
        if not found:
            return
        latest = max(found, key=lambda path: path.stat().st_mtime_ns)
        kept = json.loads(latest.read_text(encoding="utf-8"))
        migrations.check_version(kept["format_version"], migrations.KEPT_WORK, "It")
        if (kept := migrations.kept_work(kept, made_of))["made_of"] != made_of:
            return
        work, set_aside = self._read(kept), kept["set_aside"] and self._read(kept["set_aside"])
        if latest != self._path:
            moved, self._files = [latest.with_name(name) for _, name in self._files if name], []
            self.store(work.state, work.result, set_aside)
            for path in (latest, *moved):
                path.unlink(missing_ok=True)
        self.work, self.set_aside = work, set_aside

    def _left_by_renaming(self) -> Iterator[Path]:
        """This cell's work in notebooks that are there no longer."""
        is_first_place = "cell" in self._owner and not self._path.name.startswith("later-")
        for path in self._path.parent.glob("*.json") if is_first_place else ():
            with suppress(OSError, ValueError, KeyError):
                kept = json.loads(path.read_text(encoding="utf-8"))
                if kept["cell"] == self._owner["cell"] and not (path.parents[1] / kept["notebook"]).is_file():
                    yield path

    def store(self, state: dict[str, Any], result: Any, set_aside: Work | None = None) -> None:
        work = Work(json.loads(json.dumps(state)), result, f"{datetime.now():%Y-%m-%d %H:%M}")
        if self.work and self.work.state == work.state and self.work.result is result and set_aside is self.set_aside:
            return
        # Before anything else, since a result can hold respondents.
        if not (ignored := self._path.with_name(".gitignore")).exists():
            write_text(ignored, "*\n")
        kept = {"format_version": migrations.KEPT_WORK, **self._owner, "made_of": self._made_of, **self._written(work)}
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
            write_groups(result_of(work.result).to_groups(), self._path.with_name(name))
            self._files.append((work.result, name))
        return {"time": work.time, "result": name, "state": work.state}

    def _tidy(self) -> None:
        """Remove results that nothing names, and all but the latest work that this widget did on other things."""
        folder, named = self._path.parent, {name for _, name in self._files}
        widget = self._owner.get("widget", "").encode()
        own = [path for path in folder.glob("*.json") if widget and widget in path.read_bytes()]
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

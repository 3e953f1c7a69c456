"""A job as it travels to a worker, which may have another disk, another build, or no model at all."""

import functools
import pickle
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any, NamedTuple

from workbench.engine import registry
from workbench.errors import WorkbenchError
from workbench.language import packs
from workbench.language.native import build_name
from workbench.progress import Watcher, watched

_HANDED_BACK = (
    "Some runs needed new answers from the model, and a worker lacks this model or this build of llama.cpp, so they "
    "ran here instead. To spread them, install the same build on the workers and run `workbench fetch` there."
)


class Portable:
    """A function that carries the user's registered functions with it to another process."""

    def __init__(self, work: Callable[..., Any]) -> None:
        self._work = work
        self._own = {key: entry for key, entry in registry.entries.items() if entry.source_hash}

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        registry.entries.update(self._own)
        return self._work(*arguments, **options)


class Outcome(NamedTuple):
    done: bool
    """False hands the job back, to be run where it came from."""
    result: Any
    answers: dict[str, Any]
    """What the worker's own model added."""
    cautions: list[str]


class Errand:
    """The work, with the model's answers that its first job used."""

    def __init__(self, work: Callable[..., Any], pack: packs.Pack) -> None:
        self._work, self._pack = Portable(work), pickle.dumps(pack)
        self._release = version("society-workbench")
        self._build = build_name() if pack.models else ""

    def packed(self, job: tuple[Any, ...]) -> Callable[[], Outcome]:
        return functools.partial(self._run, job)  # Closed over, so that Dask looks for no keys or tasks in the job.

    def _run(self, job: tuple[Any, ...]) -> Outcome:
        if (release := version("society-workbench")) != self._release:
            raise WorkbenchError(f"A worker has society-workbench {release}. Install {self._release} there, as here.")
        pack, watcher = _unpickled(self._pack), Watcher()
        with watched(watcher):
            with suppress(packs.OutsideThePack), packs.only(pack):
                return Outcome(True, self._work(*job), {}, watcher.cautions)
            if pack.models and build_name() == self._build:
                with suppress(packs.OutsideThePack), packs.lending(pack), packs.recording() as used:
                    result = self._work(*job)
                    new = {key: answer for key, answer in used.answers.items() if key not in pack.answers}
                    if all(isinstance(answer, str) or answer[1] == self._build for answer in new.values()):
                        return Outcome(True, result, new, watcher.cautions)
        return Outcome(False, None, {}, [_HANDED_BACK])


@functools.lru_cache(maxsize=8)
def _unpickled(pack: bytes) -> packs.Pack:
    """The same object for every job of an errand, so that what is built on it is built once."""
    return pickle.loads(pack)

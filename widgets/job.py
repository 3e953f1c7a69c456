"""A run in a background thread, which the notebook polls so that the kernel stays free."""

import threading
from contextlib import suppress

import xarray as xr

from workbench.engine.loop import Replicate
from workbench.engine.run import assemble
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import unfolding
from workbench.progress import Stopped, Watcher, watched


class Job:
    """The thread only sets attributes; it never touches a widget."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.step = 0
        self.activity = ""
        self.error: str | None = None
        self.run: xr.Dataset | None = None
        self._wanted = threading.Event()
        self._watcher = Watcher(self._report)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._watcher.stop.set()

    def wait(self) -> None:
        self._thread.join()

    def ask_for_update(self) -> None:
        """Have `run` brought up to date after the next step."""
        self._wanted.set()

    def _report(self, label: str, done: int, total: int) -> None:
        self.activity = f"{label}: {done} of {total}"

    def _work(self) -> None:
        try:
            with watched(self._watcher), suppress(Stopped):
                for self.step, replicate in enumerate(unfolding(self.study)):  # noqa: B020
                    self.activity = ""
                    stopping = self._watcher.stop.is_set()
                    # A live step can be stopped halfway, so each one that finishes is kept.
                    due = self._wanted.is_set() or self.study.model.mind == "live"
                    if due or stopping or self.step == self.study.simulator.steps:
                        self._keep(replicate)
                    if stopping:
                        break
        except WorkbenchError as error:
            self.error = str(error)
        except Exception as error:  # A thread's traceback would otherwise be lost.
            self.error = f"{type(error).__name__}: {error}"

    def _keep(self, replicate: Replicate) -> None:
        self._wanted.clear()
        done = self.study.replace({"simulator.steps": max(self.step, 1)})
        self.run = assemble(done, [replicate.dataset()])

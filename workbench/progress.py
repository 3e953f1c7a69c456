"""Progress bars for long work, and the means to stop it from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from tqdm.auto import tqdm


class Stopped(Exception):
    """The watcher asked the work to stop."""


@dataclass
class Watcher:
    """Takes the place of progress bars for the work started under `watched`."""

    report: Callable[[str, int, int], None] = lambda label, done, total: None
    stop: threading.Event = field(default_factory=threading.Event)


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done. Quick work shows no bar."""
    watcher = _watcher.get()
    if watcher is None:
        with tqdm(desc=label, total=total, delay=2, leave=False, mininterval=1) as bar:
            yield bar.update
        return
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        watcher.report(label, done, total)
        if watcher.stop.is_set():
            raise Stopped

    yield advance

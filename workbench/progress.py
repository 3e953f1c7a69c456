"""Progress bars for long work, and the means to stop it from another thread."""

import html
import math
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from workbench.errors import WorkbenchWarning, worded

_QUICK_SECONDS = 2
_SHORTEST_GAP, _LONGEST_GAP = 15, 900


class Stopped(Exception):
    """The watcher asked the work to stop."""


class OutOfTime(Exception):
    """The work passed its deadline."""


@dataclass
class Watcher:
    """Takes the place of progress bars for the work started under `watched`."""

    report: Callable[[str, int, int], None] = lambda label, done, total: None
    stop: threading.Event = field(default_factory=threading.Event)
    cautions: list[str] = field(default_factory=list)


class _Lines:
    """Progress for a file, in which a bar cannot be redrawn. The longer the work, the rarer the lines."""

    def __init__(self) -> None:
        self._first, self._next = math.inf, -math.inf

    def write(self, line: str) -> None:
        if (now := time.monotonic()) >= self._next:
            self._first = min(self._first, now)
            self._next = now + min(max((now - self._first) / 2, _SHORTEST_GAP), _LONGEST_GAP)
            print(line, file=sys.stderr, flush=True)


class _NotebookBar:
    """Plain output that is emptied at the end. A widget would be saved as a dead or unfinished bar."""

    def __init__(self, label: str, total: int, done: int) -> None:
        from IPython.display import DisplayHandle

        self._label, self._total, self._done = label, total, done
        self._output, self._drawn = DisplayHandle(), time.monotonic()
        self._output.display(self._content(), raw=True)

    def update(self, amount: int) -> None:
        self._done += amount
        if time.monotonic() > self._drawn + 1:
            self._output.update(self._content(), raw=True)
            self._drawn = time.monotonic()

    def close(self) -> None:
        self._output.update({"text/plain": ""}, raw=True)

    def _content(self) -> dict[str, str]:
        words = f"{self._label}: {self._done:,} of {self._total:,}"
        meter = f'<progress value="{self._done}" max="{self._total}"></progress>'
        return {"text/plain": words, "text/html": f"{meter} {html.escape(words)}"}


def notebook_shell() -> Any:
    """IPython's shell if this is a notebook's kernel, or else None. It never imports IPython, which is slow."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


_lines = _Lines()
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_kept: ContextVar[list[str] | None] = ContextVar("kept", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def deadline(moment: float) -> Iterator[None]:
    """Work that reports progress after this `time.monotonic()` raises OutOfTime."""
    token = _deadline.set(moment)
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def keeping_cautions(kept: list[str]) -> Iterator[None]:
    """Add each to this list too, so that it can stay with the result."""
    token = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(token)


def caution(message: str) -> None:
    """Warn; or under a watcher, leave the message for it to show."""
    message = worded(message)
    if (kept := _kept.get()) is not None and message not in kept:
        kept.append(message)
    if (watcher := _watcher.get()) is None:
        warnings.warn(message, WorkbenchWarning, stacklevel=2)
    elif message not in watcher.cautions:
        watcher.cautions.append(message)


def announce(message: str) -> None:
    """Say what long work lies ahead; or under a watcher, let it show that."""
    if (watcher := _watcher.get()) is None:
        print(worded(message), file=sys.stderr)
    else:
        watcher.report(worded(message), 0, 1)


def stop_if_asked() -> None:
    """For work that waits, and so has no progress to report."""
    if time.monotonic() > _deadline.get():
        raise OutOfTime
    if (watcher := _watcher.get()) is not None and watcher.stop.is_set():
        raise Stopped


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done. Quick work shows no bar."""
    watcher, started = _watcher.get(), time.monotonic()
    done = 0
    bar: tqdm | _NotebookBar | None = None

    def advance(amount: int) -> None:
        nonlocal done, bar
        done += amount
        if watcher is not None:
            watcher.report(label, done, total)
        elif bar is not None:
            bar.update(amount)
        elif done < total and time.monotonic() - started > _QUICK_SECONDS:
            if notebook_shell() is not None:
                bar = _NotebookBar(label, total, done)
            elif sys.stderr.isatty():
                bar = tqdm(desc=label, total=total, initial=done, leave=False, mininterval=1)
            else:
                _lines.write(f"{label}: {done:,} of {total:,}")
        stop_if_asked()

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def roughly(seconds: float) -> str:
    """A length of time, no more exact than an estimate is.

    Examples
    --------
    >>> roughly(0.4), roughly(43), roughly(200)
    ('a second or two', 'about 45 seconds', 'about 3 minutes')
    """
    if seconds < 3:
        return "a second or two"
    if seconds < 90:
        return f"about {5 * round(seconds / 5)} seconds"
    return f"about {seconds / 60:.0f} minutes" if seconds < 5400 else f"about {seconds / 3600:.0f} hours"

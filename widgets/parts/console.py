"""A view's status line and buttons, and the one job that it may have running."""

import asyncio
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import panel as pn
from markupsafe import Markup

from widgets.parts import text, visit
from widgets.parts.job import Job, in_plain_words
from workbench.errors import WorkbenchError
from workbench.progress import Watcher, watched

_POLL_MILLISECONDS = 250


class Console:
    def __init__(self, after_each: Callable[[], None]) -> None:
        """`after_each` sends whatever an action changed to the browser."""
        self.visit, self._after_each = visit.current.get(), after_each
        self.job: Job | None = None
        self._finish: Callable[[Job], None] | None = None
        self._poller: Any = None
        self._rest_until = 0.0
        self.while_running: Callable[[Job], None] = lambda job: None  # Shows a partial result.
        self.starters: list[Any] = []  # The buttons that wait while a job runs.
        self.status = text.pane()
        self.stop_button = self.button("Stop", self.stop, disabled=True)
        self.bar = pn.indicators.Progress(max=100, value=0, visible=False, width=160, align="center")

    @property
    def busy(self) -> bool:
        return self._finish is not None

    def stop(self) -> None:
        if self.job:
            self.job.stop()

    def button(self, label: str, action: Callable[[], Any], **options: Any) -> Any:
        button = pn.widgets.Button(label=label, **{"width": 90, "align": "center"} | options)

        def pressed(event: Any) -> None:
            if _is_served():  # There a click can overtake the value that was typed just before it.
                pn.state.add_periodic_callback(lambda: self.do(action), 100, count=1)
            else:
                self.do(action)

        button.param.watch(pressed, "clicks")
        return button

    def watch(self, widget: Any, action: Callable[[], Any], name: str = "value") -> None:
        widget.param.watch(lambda _: self.do(action), name)

    def do(self, action: Callable[[], Any]) -> None:
        """Errors and cautions go to the status line."""
        watcher = Watcher()
        try:
            with watched(watcher), pn.io.hold() if self.visit else nullcontext():
                action()
            if watcher.cautions:
                self.status.object += str(text.cautions(watcher.cautions))
        except Exception as error:
            self.status.object = str(text.tag("p", in_plain_words(error, self.visit), "problem"))
        self._after_each()

    def say(self, message: str, more: Markup | None = None) -> None:
        self.status.object = str(text.tag("p", message) + (more or ""))

    def start(self, work: Callable[[Job], Any], finish: Callable[[Job], None]) -> None:
        """Do `work` in the background, and then call `finish` here, unless it failed."""
        if self._finish is not None:
            return
        self.job, self._finish = Job(work, self.visit), finish
        self._show_busy(True)
        if _has_event_loop():  # Without one, `_wait` finishes up.
            self._poller = pn.state.add_periodic_callback(lambda: self.do(self._poll), _POLL_MILLISECONDS)

    def _poll(self) -> None:
        job, finish = self.job, self._finish
        if job is None or finish is None:
            return
        if job.running:
            self.bar.value = round(100 * job.fraction)
            self.say("Stopping." if job.stopped else f"{job.activity}.")
            # Drawing holds the interpreter's lock, so it gets no more than a quarter of the time.
            if (now := time.monotonic()) > self._rest_until:
                self.while_running(job)
                self._rest_until = now + 4 * (time.monotonic() - now)
                job.wanted.set()
            return
        self._finish = None
        if self._poller is not None:
            self._poller.stop()
        self._show_busy(False)
        if job.error:
            raise WorkbenchError(job.error)
        finish(job)
        self.status.object += str(text.cautions(job.watcher.cautions))

    def wait(self) -> None:
        while self.job is not None and self._finish is not None:
            self.job.wait()
            self.do(self._poll)
        if self.job is not None and self.job.error:
            raise WorkbenchError(self.job.error)

    def _show_busy(self, busy: bool) -> None:
        self.stop_button.disabled, self.bar.visible, self.bar.value = not busy, busy, 0
        for button in self.starters:
            button.disabled = busy


def _is_served() -> bool:
    return pn.state.curdoc is not None and pn.state.curdoc.session_context is not None


def _has_event_loop() -> bool:
    if _is_served():
        return True  # A server has one, though newer Bokeh calls us from another thread.
    try:
        return asyncio.get_running_loop() is not None
    except RuntimeError:
        return False

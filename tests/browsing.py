"""Servers to drive in a browser, and ways to read what a page has drawn."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil

SCRIPT = "<img src=x onerror='window.hacked=1'><script>window.hacked=1</script>"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(*arguments, ready, log, **variables):
    """A workbench command that listens on a port of its own, whose address this yields."""
    port = free_port()
    line = [sys.executable, "-m", "workbench", *map(str, arguments), f"--port={port}"]
    with log.open("w") as output:
        server = psutil.Popen(line, env=os.environ | variables, stdout=output, stderr=subprocess.STDOUT)
    try:
        while ready not in log.read_text():
            try:
                server.wait(0.2)
                raise AssertionError(log.read_text())
            except psutil.TimeoutExpired:
                continue
        yield f"http://127.0.0.1:{port}/"
        (child,) = server.children()
        server.terminate()
        server.wait(60)
        assert not child.is_running()
    finally:
        for process in [*server.children(recursive=True), server] if server.is_running() else []:
            process.kill()
        server.wait()


def served(folder, *arguments, **variables):
    return running("serve", *arguments, ready="Serving at", log=folder / "server.log", **variables)


_MODELS = "Bokeh.documents.flatMap(d => [...d.all_models])"


def plot_titled(start):
    """A number at its end is whole: "step 8" is not the start of "step 83"."""
    fits = f"m.title?.text?.startsWith({start!r}) && !/^[0-9]/.test(m.title.text.slice({len(start)}))"
    return f"{_MODELS}.findLast(m => m.renderers && {fits})"


def wait_for_plot(page, title):
    page.wait_for_function(f"window.Bokeh?.documents && {plot_titled(title)} !== undefined")


def drawn(page, title, column):
    """That column of each layer of the plot whose title starts so."""
    wait_for_plot(page, title)
    layers = f"{plot_titled(title)}.renderers.map(r => r.data_source?.data.{column})"
    return page.evaluate(f"{layers}.filter(values => values).map(values => [...values])")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fill(page, label, value):
    page.get_by_label(label, exact=True).fill(str(value))
    page.keyboard.press("Tab")

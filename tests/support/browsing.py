"""Servers to drive in a browser, and ways to read what a page has drawn."""

import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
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


def chart(page, title):
    """The one whose title starts so. A number at the end is whole: "step 8" is not the start of "step 83"."""
    return page.get_by_role("figure", name=re.compile(rf"^{re.escape(title)}(?!\d)")).last


def wait_for_plot(page, title):
    chart(page, title).wait_for()


def drawn(page, title, kind):
    """For each mark of that kind, its points in the figure's own units. A box gives its far corner."""
    area = chart(page, title).locator(".area")
    x, y, paths = area.evaluate(
        "(area, kind) => [area.dataset.x, area.dataset.y, "
        "[...area.querySelectorAll(`path.${kind}`)].map(path => path.getAttribute('d'))]",
        kind,
    )
    (left, right), (bottom, top) = (map(float, limits.split()) for limits in (x, y))
    pattern = r"H(-?\d+)V(-?\d+)" if kind == "boxes" else r"[ML](-?\d+) (-?\d+)"
    points = (np.array(re.findall(pattern, path), float).reshape(-1, 2) / 2000 for path in paths)
    return [[left, top] + each * [right - left, bottom - top] for each in points]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def turn_to(page, tab):
    page.get_by_role("navigation").get_by_role("button", name=tab, exact=True).click()


def fill(page, label, value):
    """Without leaving the field, or pausing."""
    page.get_by_label(label, exact=True).fill(str(value))


def unfold(page, title):
    page.locator("summary", has_text=title).first.click()


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).first.click()
    return download.value.suggested_filename, download.value.path().read_bytes()

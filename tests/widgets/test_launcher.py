import os
import socket
import subprocess
import sys
import time

import nbclient
import nbformat
import psutil
import pytest
from helpers import ROOT, coded, worded
from playwright.sync_api import expect

import workbench as wb
from widgets import Launcher
from workbench.cli.lab import copy_notebooks

NOTEBOOK = "01-first-society.ipynb"


def test_the_launcher_gives_what_simulate_gives():
    assert Launcher(coded()).wait().equals(wb.simulate(coded()))


def test_stopping_keeps_the_steps_done():
    launcher = Launcher(coded(simulator__steps=20_000))
    launcher.start()
    while launcher._job.step < 3:
        time.sleep(0.01)
    launcher.stop()
    run = launcher.wait()
    assert 3 < run.sizes["step"] < 20_000
    assert run["opinion"].equals(wb.simulate(wb.study(run))["opinion"])


def test_a_bad_value_shows_in_the_widget():
    launcher = Launcher(coded())
    launcher._fields["environment.homophily"].value = 3
    launcher.start()
    assert "environment.homophily" in launcher._status.value
    assert launcher.run is None


def test_copying_never_overwrites_the_users_work(tmp_path):
    (tmp_path / NOTEBOOK).write_text("mine")
    copy_notebooks(tmp_path)
    assert (tmp_path / NOTEBOOK).read_text() == "mine"


@pytest.mark.slow
def test_the_notebook_runs_on_the_small_model(tmp_path):
    (tmp_path / "small.yaml").write_text(worded().to_yaml(), encoding="utf-8")
    text = (ROOT / "notebooks" / NOTEBOOK).read_text(encoding="utf-8").replace("echo-chamber", "small.yaml")
    done = nbclient.execute(nbformat.reads(text, 4), cwd=str(tmp_path))
    assert "Agent 0" in "".join(output.get("text", "") for cell in done.cells for output in cell.get("outputs", []))


@pytest.fixture
def lab(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folders = {f"JUPYTER{name}_DIR": str(tmp_path / name) for name in ("_CONFIG", "_RUNTIME", "LAB_WORKSPACES")}
    line = [
        sys.executable,
        "-m",
        "workbench",
        "lab",
        "--no-browser",
        f"--port={port}",
        f"--folder={tmp_path / 'work'}",
    ]
    server = subprocess.Popen(
        line, env=os.environ | folders | {"JUPYTER_TOKEN": "test"}, stderr=subprocess.PIPE, text=True
    )
    assert any("is running at" in message for message in server.stderr)
    yield f"http://127.0.0.1:{port}/?token=test"
    for process in [*psutil.Process(server.pid).children(recursive=True), server]:
        process.kill()
    server.communicate()


def drawn_points(page):
    return page.evaluate(
        """() => Math.max(0, ...Bokeh.documents.flatMap(d => [...d.all_models])
            .filter(m => m.type == 'ColumnDataSource' && m.data.y).map(m => m.data.y.length))"""
    )


def test_run_and_stop_in_jupyterlab(lab, page, tmp_path):
    expect.set_options(timeout=120_000)
    page.set_default_timeout(120_000)
    page.goto(lab)
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    page.get_by_label("Mind").select_option("coded")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("Finished 30 steps.")).to_be_visible()
    page.wait_for_timeout(1000)
    assert drawn_points(page) == 31
    assert page.evaluate("[...Bokeh.documents.at(-1).all_models].find(m => m.x_range).x_range.end") == 30
    page.screenshot(path=tmp_path / "finished.png")

    page.get_by_label("Steps").fill("20000")
    page.keyboard.press("Tab")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("of 20000.")).to_be_visible()
    page.wait_for_timeout(1500)
    page.get_by_role("button", name="Stop", exact=True).click()
    stopped = page.get_by_text("Stopped after")
    expect(stopped).to_be_visible()
    page.wait_for_timeout(1000)
    assert drawn_points(page) == int(stopped.inner_text().split()[2]) + 1
    page.screenshot(path=tmp_path / "stopped.png")

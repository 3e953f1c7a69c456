"""The widgets in real JupyterLab, with no connection."""

import nbformat
import numpy as np
import pytest
from browsing import SCRIPT, drawn, fill, plot_titled, press, running, wait_for_plot
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

import workbench as wb

SMALL = '{"model.mind": "coded", "scenario.agents": 100, "evaluation.bank": 32, "evaluation.draws": 200}'
CELLS = [
    f'import workbench as wb, widgets\nlauncher = widgets.Launcher(wb.study("echo-chamber", {SMALL}))\nlauncher',
    'print("free" + " kernel")',
    'explorer = widgets.Explorer(wb.simulate(wb.study(launcher.run, {"simulator.steps": 9})))\nexplorer',
    f'widgets.InterventionLab(wb.study("echo-chamber", {SMALL}))',
    f'calibrator = widgets.Calibrator(wb.study("partisan-sorting", {SMALL}))\ncalibrator',
    'print("reveals:", calibrator.fit.reveals, "step:", explorer.snapshot.step.item())\nwidgets.self_check("4.b")',
]


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "work").mkdir()
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(new_notebook(cells=list(map(new_code_cell, CELLS)), metadata=kernel), tmp_path / "work/try.ipynb")
    folders = {f"JUPYTER{name}_DIR": str(tmp_path / name) for name in ("_CONFIG", "_RUNTIME", "LAB_WORKSPACES")}
    arguments = ("lab", "--no-browser", f"--folder={tmp_path / 'work'}")
    with running(*arguments, ready="is running at", log=tmp_path / "log", JUPYTER_TOKEN="test", **folders) as address:
        yield f"{address}lab/tree/try.ipynb?token=test"


def run_cell(page, text):
    page.locator(".jp-CodeCell .cm-content", has_text=text).first.click()
    page.keyboard.press("Control+Enter")


@pytest.mark.slow
def test_launch_stop_scrub_fork_upload_and_move_a_prior(lab, page, survey_file, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 4400})
    page.goto(lab)
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    run_cell(page, "widgets.Launcher")
    expect(page.get_by_text("This should take")).to_be_visible()
    press(page, "Run")
    expect(page.get_by_text("Finished 30 steps.")).to_be_visible()
    wait_for_plot(page, "Answers at step 30")

    fill(page, "Steps", 20_000)
    expect(page.get_by_text("This should take about")).to_be_visible()
    press(page, "Run")
    expect(page.get_by_text("of 20,000.")).to_be_visible()
    page.wait_for_function(f"{plot_titled('Mean opinion')}.x_range.end > 60")
    run_cell(page, "free")
    expect(page.get_by_text("free kernel")).to_be_visible()
    press(page, "Stop")
    expect(stopped := page.get_by_text("Stopped after")).to_be_visible()
    steps = int(stopped.inner_text().split()[2])
    wait_for_plot(page, f"Answers at step {steps}")
    assert len(drawn(page, "Mean opinion", "y")[0]) == steps + 1

    run_cell(page, "widgets.Explorer")
    wait_for_plot(page, "Who follows whom at step 9")
    page.locator(".jp-CodeCell", has_text="widgets.Explorer").locator(".noUi-handle").press("ArrowLeft")
    run = wb.simulate(wb.study("echo-chamber", eval(SMALL) | {"simulator.steps": 9}))
    democrats = run["opinion"][0, 8].values[run["group"] == "Democrat"].astype(int)
    assert drawn(page, "Answers at step 8", "right")[0] == pytest.approx(
        np.bincount(democrats, minlength=8)[1:] / len(democrats)
    )

    run_cell(page, "widgets.InterventionLab")
    press(page, "Fork")
    expect(page.get_by_text("By the end, the gap between groups changes by")).to_be_visible()

    run_cell(page, "widgets.Calibrator")
    page.get_by_label("Or upload your survey").set_input_files(survey_file)
    page.get_by_label("Group column").select_option(label=f"side {SCRIPT}")
    page.get_by_label("Answer column").select_option(label="view")
    fill(page, "Missing", 98)
    press(page, "Read the file")
    expect(page.get_by_text(f"left {SCRIPT}")).to_be_visible()
    press(page, "Fit")
    expect(page.get_by_text("Fitted.")).to_be_visible()
    before = drawn(page, "Mean answer", "y")
    page.locator(".jp-CodeCell", has_text="widgets.Calibrator").locator(".noUi-handle").first.press("ArrowRight")
    expect(page.get_by_text("Updated for the new prior").or_(page.get_by_text("sampled afresh"))).to_be_visible()
    press(page, "Reveal the held-out waves")
    expect(page.get_by_text("Revealed 1 time.")).to_be_visible()
    assert drawn(page, "Mean answer", "y")[1] != before[1]

    run_cell(page, "reveals:")
    expect(page.get_by_text("reveals: 1 step: 8")).to_be_visible()
    page.get_by_label("too sure of itself").click()
    expect(page.get_by_text("Right. Its bands")).to_be_visible()
    expect(page.get_by_text("Jupyter news")).to_have_count(0)
    page.screenshot(path=tmp_path / "jupyterlab.png")

    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saving completed")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Steps", exact=True)).to_have_value("20000")
    wait_for_plot(page, f"Answers at step {steps}")

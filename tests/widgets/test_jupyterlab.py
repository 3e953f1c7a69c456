"""The widgets in real JupyterLab, with no connection."""

import re

import nbconvert
import nbformat
import numpy as np
import pandas as pd
import pytest
from browsing import SCRIPT, drawn, fill, press, running, unfold, wait_for_plot
from nbformat.sign import NotebookNotary
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

import workbench as wb

SMALL = '{"model.mind": "coded", "scenario.agents": 100, "evaluation.bank": 32, "evaluation.draws": 200}'
CELLS = [
    f'import workbench as wb, widgets\nlauncher = widgets.Launcher(wb.study("echo-chamber", {SMALL}))\nlauncher',
    'print("free" + " kernel")',
    'explorer = widgets.Explorer(wb.simulate(wb.study(launcher.run, {"simulator.steps": 9})))\n'
    "import ipywidgets\nipywidgets.VBox([ipywidgets.Label('In a box'), explorer])",
    f'widgets.InterventionLab(wb.study("echo-chamber", {SMALL}))',
    f'calibrator = widgets.Calibrator(wb.study("partisan-sorting", {SMALL}))\ncalibrator',
    'print("reveals:", calibrator.fit.reveals, "step:", explorer.snapshot.step.item())\nwidgets.self_check("4.b")',
    'wb.plots.opinions(wb.history("gss-ideology"))',
]


def write_notebook(path, *cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells)), metadata=kernel), path)


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "work").mkdir()
    write_notebook(tmp_path / "work/try.ipynb", *CELLS)
    folders = {
        f"JUPYTER{name}_DIR": str(tmp_path / name) for name in ("_CONFIG", "_DATA", "_RUNTIME", "LAB_WORKSPACES")
    }
    arguments = ("lab", "--no-browser", f"--folder={tmp_path / 'work'}")
    with running(*arguments, ready="is running at", log=tmp_path / "log", JUPYTER_TOKEN="test", **folders) as address:
        yield f"{address}lab/tree/try.ipynb?token=test"


def run_cell(page, text):
    page.locator(".jp-CodeCell .cm-content", has_text=text).filter(visible=True).first.click()
    page.keyboard.press("Control+Enter")


def cell(page, text):
    return page.locator(".jp-CodeCell", has=page.locator(".cm-content", has_text=text))


def save(page):
    with page.expect_response(lambda response: response.request.method == "PUT" and "/contents/" in response.url):
        page.keyboard.press("Control+s")


def menu(page, *path):
    page.get_by_role("menuitem", name=path[0], exact=True).click()
    for name in path[1:]:
        page.locator(".lm-Menu-itemLabel").get_by_text(name, exact=True).click()


@pytest.mark.slow
def test_widgets_work_and_their_results_outlast_the_kernel(lab, page, new_page, survey_file, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 9000})
    page.goto(lab)
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    live = page.locator(".wb-live")
    run_cell(page, "widgets.Launcher")
    fill(page, "Steps", 20_000)
    press(page, "Run")
    expect(live.get_by_text("of 20,000.")).to_be_visible()
    wait_for_plot(page, "Mean opinion")
    run_cell(page, "free")
    expect(page.get_by_text("free kernel")).to_be_visible()
    press(page, "Stop")
    expect(stopped := live.get_by_text("Stopped after")).to_be_visible()
    steps = int(stopped.inner_text().split()[2])
    assert drawn(page, "Mean opinion", "line")[0][-1, 0] == pytest.approx(steps, rel=1e-3)

    run_cell(page, "widgets.Explorer")
    wait_for_plot(page, "Who follows whom at step 9")
    cell(page, "widgets.Explorer").get_by_role("slider").press("ArrowLeft")
    run = wb.simulate(wb.study("echo-chamber", eval(SMALL) | {"simulator.steps": 9}))
    democrats = run["opinion"][0, 8].values[run["group"] == "Democrat"].astype(int)
    shares = np.bincount(democrats, minlength=8)[1:] / len(democrats)
    assert drawn(page, "Answers at step 8", "boxes")[0][:, 0] == pytest.approx(shares, abs=1e-3)
    page.get_by_label("Search the posts").press_sequentially("add")  # Outside a field, these keys edit the notebook.

    run_cell(page, "widgets.InterventionLab")
    press(page, "Run both")
    expect(page.get_by_role("heading", name=re.compile("The intervention.*gap between groups"))).to_be_visible()

    run_cell(page, "widgets.Calibrator")
    page.get_by_label("Or upload your survey").set_input_files(survey_file)
    page.get_by_label("Group column").select_option(label=f"side {SCRIPT}")
    page.get_by_label("Answer column").select_option(label="view")
    fill(page, "Missing", 98)
    press(page, "Read the file")
    expect(live.get_by_text(f"right, left {SCRIPT}")).to_be_visible()
    page.get_by_label("Train on waves up to").select_option("2012")
    press(page, "Fit")
    unfold(page, "Try other priors")
    cell(page, "widgets.Calibrator").get_by_role("slider").first.press("ArrowRight")
    expect(live.get_by_text("Updated for the new prior").or_(live.get_by_text("sampled afresh"))).to_be_visible()
    press(page, "Reveal the held-out waves")
    expect(live.get_by_text("Revealed 1 time.")).to_be_visible()
    verdict = page.get_by_role("heading", name="The forecast from 2012").inner_text()

    run_cell(page, "reveals:")
    expect(page.get_by_text("reveals: 1 step: 8")).to_be_visible()
    page.get_by_label("too sure of itself").click()
    expect(live.get_by_text("Right. Its bands")).to_be_visible()
    run_cell(page, "wb.plots.opinions")
    expect(cell(page, "wb.plots.opinions").locator(".jp-RenderedImage img")).to_be_visible()
    expect(page.get_by_text("Jupyter news")).to_have_count(0)

    menu(page, "Settings", "Theme", "JupyterLab Dark")
    expect(live.first.locator("label").first).to_have_css("color", "rgb(232, 234, 237)")
    expect(live.first).to_have_css("background-color", "rgb(22, 24, 27)")

    expect(page.locator(".wb-still", has_text=verdict)).to_be_attached()
    expect(page.locator(".wb-still").first).to_be_hidden()
    save(page)
    saved = nbformat.read(tmp_path / "work/try.ipynb", 4)
    assert len(saved.cells) == len(CELLS) and (tmp_path / "work/try.ipynb").stat().st_size < 3e6
    exported = nbconvert.HTMLExporter().from_notebook_node(saved)[0]
    for kept in (verdict, "Answers at step 8", "The effect at the end", "(your answer)", "Scores on the held-out data"):
        assert kept in exported

    page.reload()
    expect(page.get_by_label("Steps", exact=True)).to_have_value("20000")
    expect(page.get_by_label("Search the posts")).to_have_value("add")

    menu(page, "Kernel", "Restart Kernel…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    expect(page.get_by_text("the widget picks up where it was").first).to_be_visible()
    run_cell(page, "widgets.Launcher")
    expect(live.get_by_text("Picked up from where it was")).to_be_visible()
    assert drawn(page, "Mean opinion", "line")[0][-1, 0] == pytest.approx(steps, rel=1e-3)
    run_cell(page, "widgets.Calibrator")
    expect(cell(page, "widgets.Calibrator").locator(".wb-live").get_by_text(verdict)).to_be_visible()
    expect(live.get_by_text("Revealed 1 time.").last).to_be_visible()
    run_cell(page, "widgets.Explorer")
    run_cell(page, "reveals:")
    expect(cell(page, "reveals:").locator(".jp-InputPrompt")).to_have_text("[4]:")
    expect(live.get_by_text("Right. Its bands")).to_be_visible()

    # Copies on a co-author's machine, where no widget is alive: one that they trust, and one that they do not.
    for name in ("trusted", "untrusted"):
        saved.metadata.title = name
        nbformat.write(saved, tmp_path / f"work/{name}.ipynb")
    with NotebookNotary(data_dir=str(tmp_path / "_DATA")) as notary:
        notary.sign(nbformat.read(tmp_path / "work/trusted.ipynb", 4))
    # JupyterLab looks for each widget of a trusted copy for two seconds, and then reports that it is not there.
    copies = {"trusted": (new_page(expected_error="Error: widget model not found"), 5), "untrusted": (page, 0)}
    for name, (copy, sought) in copies.items():
        copy.set_viewport_size(page.viewport_size)
        copy.goto(lab.replace("tree/try", f"workspaces/{name}/tree/{name}"))
        expect(copy.get_by_role("heading", name=verdict)).to_be_visible()
        expect(copy.get_by_alt_text("Answers at step 8")).to_be_visible()
        expect(copy.get_by_text("too sure of itself")).to_be_visible()
        expect(copy.get_by_text("model not found")).to_have_count(sought)
        assert copy.locator(".wb-still style").count() == sought
        expect(
            copy.get_by_text(re.compile("model not found|Loading widget|VBox\\(children=\\(HTML")).filter(visible=True)
        ).to_have_count(0)


@pytest.mark.slow
def test_uploads_and_looks_outlast_a_rename_and_a_restart(lab, page, survey_file, tmp_path):
    write_notebook(tmp_path / "work/try.ipynb", "import workbench as wb, widgets", CELLS[4])
    table = pd.read_csv(survey_file, nrows=900).set_axis(["year", "party", "answer", "comment"], axis=1)
    table.to_csv(first := tmp_path / "first.csv", index=False)
    table.replace({"answer": {98: 4}}).to_csv(second := tmp_path / "second.csv", index=False)
    (cut_off := tmp_path / "cut.sav").write_bytes(b"$FL2 and nothing more")
    page.set_viewport_size({"width": 1280, "height": 5000})
    page.goto(lab)
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    live = page.locator(".wb-live").filter(visible=True)
    run_cell(page, "import workbench")
    run_cell(page, "widgets.Calibrator")
    upload = page.get_by_label("Or upload your survey")
    upload.set_input_files(first)
    fill(page, "Missing", 98)
    press(page, "Read the file")
    expect(page.get_by_label("History", exact=True)).to_have_value("first.csv (your file)")
    upload.set_input_files(cut_off)
    expect(live.get_by_text("cut.sav was not read")).to_be_visible()
    expect(page.get_by_label("Missing", exact=True)).to_have_value("98")
    upload.set_input_files(second)
    expect(live.get_by_text("The columns of second.csv")).to_be_visible()
    expect(page.get_by_label("Missing", exact=True)).to_have_value("")
    press(page, "Read the file")
    expect(page.get_by_label("History", exact=True)).to_have_value("second.csv (your file)")
    page.get_by_label("History", exact=True).select_option("first.csv (your file)")
    page.get_by_label("Train on waves up to").select_option("2013")
    press(page, "Fit")
    expect(live.get_by_text("Revealed 0 times.")).to_be_visible()
    page.get_by_label("Train on waves up to").select_option("2012")
    press(page, "Fit")
    expect(live.get_by_text("Revealed 1 time.")).to_be_visible()
    save(page)

    menu(page, "File", "Rename Notebook…")
    page.locator(".jp-Dialog input").fill("renamed.ipynb")
    page.keyboard.press("Enter")
    expect(page.get_by_role("tab", name="renamed.ipynb")).to_be_visible()
    menu(page, "Kernel", "Restart Kernel…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    expect(page.get_by_text("the widget picks up where it was").first).to_be_visible()
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    run_cell(page, "import workbench")
    for count in (2, 3):
        run_cell(page, "widgets.Calibrator")
        expect(cell(page, "widgets.Calibrator").locator(".jp-InputPrompt")).to_have_text(f"[{count}]:")
        expect(live.get_by_text("Revealed 1 time.")).to_be_visible()
        expect(page.get_by_label("History", exact=True)).to_have_value("first.csv (your file)")


@pytest.mark.slow
def test_a_quiz_is_saved_after_a_reload_and_two_notebooks_keep_apart(lab, page, tmp_path):
    for name in ("try", "copy"):
        write_notebook(tmp_path / f"work/{name}.ipynb", "from widgets import self_check", 'self_check("1.a")')
    page.goto(lab)
    live = page.locator(".wb-live").filter(visible=True)

    def ask():
        expect(page.locator(".jp-Toolbar-kernelName").filter(visible=True)).to_contain_text("ipykernel")
        expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
        run_cell(page, "import")
        run_cell(page, "1.a")
        live.get_by_label("Persona", exact=True).wait_for()

    ask()
    save(page)
    page.reload()
    page.get_by_label("Persona", exact=True).click()
    expect(page.locator(".wb-still", has_text="it has no weight")).to_be_attached()
    save(page)
    assert "it has no weight" in (tmp_path / "work/try.ipynb").read_text("utf-8")

    page.locator(".jp-DirListing-item", has_text="copy.ipynb").dblclick()
    expect(page.get_by_role("tab", name="copy.ipynb", selected=True)).to_be_visible()
    ask()
    live.locator("label", has_text="Peers").click()
    expect(live.get_by_text("It adds up over a whole society")).to_be_visible()
    page.get_by_role("tab", name="try.ipynb").click()
    expect(live.get_by_label("Persona", exact=True)).to_be_checked()

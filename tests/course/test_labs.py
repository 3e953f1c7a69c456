import os

import nbclient
import nbformat
import pytest
from helpers import command
from jupyter_client import KernelManager
from nbformat.v4 import new_code_cell

import workbench as wb
from widgets import self_check
from widgets.course.exercises import EXERCISES
from widgets.course.quizzes import QUIZZES
from workbench.files.course import lab_with_solutions, labs


def results(cell):
    return [
        output["data"]["text/plain"]
        for output in cell.get("outputs", [])
        if "data" in output and "text/plain" in output["data"]
    ]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """With an empty cache and no way to download. One serves all the labs, so that the libraries load once."""
    manager = KernelManager()
    manager.start_kernel(
        env=os.environ | {"WORKBENCH_CACHE": str(tmp_path_factory.mktemp("empty")), "HF_HUB_OFFLINE": "1"}
    )
    yield manager
    manager.shutdown_kernel(now=True)


@pytest.mark.slow
@pytest.mark.parametrize("lab", labs(), ids=lambda path: path.stem)
def test_a_lab_runs_offline_as_students_get_it_and_its_solutions_pass(lab, kernel, tmp_path):
    notebook = lab_with_solutions(lab)
    exercises = [name for name in EXERCISES if name.startswith(f"{int(lab.name[:2])}.")]
    notebook.cells.insert(0, new_code_cell(f"%reset -f\nimport os\nos.chdir({str(tmp_path)!r})"))
    cells = nbclient.execute(notebook, km=kernel).cells
    said = [text.split(".")[0] for cell in cells for text in results(cell) if text.startswith(("Right.", "Not "))]
    assert said == ["Not answered yet"] * len(exercises) + ["Right"] * len(exercises)
    assert "not checked" not in "".join(text for cell in cells for text in results(cell)).lower()
    assert len(nbformat.writes(notebook)) < 3e6
    assert not [o.text for cell in cells for o in cell.get("outputs", []) if "Traceback" in o.get("text", "")]


def test_every_self_check_is_in_a_lab():
    text = "".join(lab.read_text(encoding="utf-8") for lab in labs())
    assert [name for name in [*EXERCISES, *QUIZZES] if f'self_check(\\"{name}\\"' not in text] == []


def test_wrong_answers_do_not_pass(fit):

    run, history = (
        wb.simulate(study := wb.study("echo-chamber", {"model.mind": "coded"}), replicates=3),
        wb.history("gss-ideology"),
    )
    wrong = {
        "1.1": (9, run),
        "1.2": ("a lot", run),
        "1.3": (study.replace({"environment.homophily": 0}), study),
        "2.1": ((1.2, 3.2), history),
        "2.2": ("variance", history),
        "3.1": (wb.interventions.Rerank("bridging"),),
        "4.1": ("drift", fit),
        "4.3": (fit, fit),
        "5.1": (history,),
        "5.3": ({"question": "?", "pairs": [["Cars are fine", "Ban them all now"], ["a", "b"]]},),
    }
    assert [name for name, given in wrong.items() if self_check(name, *given).passed is not False] == []


def test_copying_never_overwrites_the_users_work_and_keeps_solutions_apart(tmp_path):
    (tmp_path / labs()[0].name).write_text("mine")
    assert command("lab", "--no-start", f"--folder={tmp_path}").returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [lab.name for lab in labs()]
    command("lab", "--no-start", "--solutions", f"--folder={tmp_path}")
    assert len(list((tmp_path / "solutions").iterdir())) == len(labs())
    assert (tmp_path / labs()[0].name).read_text() == "mine"

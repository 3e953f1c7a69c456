"""Replication packages, run as a stranger would: from an empty cache, with no model and no connection."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES, coded, command, worded

import workbench as wb

POLICE = wb.Question("How much do you trust the police?", ["not at all", "a little", "a lot"])


@pytest.fixture(scope="module")
def audit():
    return wb.audit(wb.study("commons", {"scenario.agents": 30, "simulator.steps": 3}))


def replicate(folder, *arguments):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder.parent / "no-models")}
    line = [sys.executable, folder / "replicate.py", *arguments]
    return subprocess.run(line, env=offline, capture_output=True, text=True, check=False)


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.slow
def test_an_effect_of_the_real_model_is_made_again_from_its_pack_alone(tmp_path):
    effect = wb.counterfactual(worded(), wb.interventions.Broadcast("Both sides have a point.", at=2), replicates=2)
    wb.export.replication(effect, folder := tmp_path / "package", audit=wb.audit(effect, budget=1e-6))
    assert {path.name for path in folder.iterdir()} == {
        *("README.md", "replicate.py", "study.yaml", "arms", "result.nc", "answers.pack", "figures"),
        *("data.csv", "arms.csv", "answers.csv"),
        *("tables", "audit.md", "methods.md", "citations.md", "data-sources.md", "versions.txt"),
    }
    assert {path.suffix for name in ("figures", "tables") for path in (folder / name).iterdir()} == {
        ".pdf",
        ".svg",
        ".csv",
        ".tex",
    }
    assert f"numpy=={np.__version__}" in (folder / "versions.txt").read_text()
    assert "SmolLM2-135M" in (folder / "citations.md").read_text(encoding="utf-8")
    assert (folder / "methods.md").read_text(encoding="utf-8").count("95% interval") == 1
    ran = replicate(folder)
    assert ran.returncode == 0 and "is the same" in ran.stdout, ran.stderr

    arm = folder / "arms/1.yaml"
    arm.write_text(arm.read_text(encoding="utf-8").replace("at: 2", "at: 5"), encoding="utf-8")
    assert "AssertionError" in replicate(folder).stderr


@pytest.mark.slow
def test_the_command_writes_one_for_a_fit_with_its_own_audit(tmp_path):
    assert command("replication", SAMPLES / "observed-fit-v1.nc", tmp_path / "package").returncode == 0
    assert "Validation appendix" in (tmp_path / "package/audit.md").read_text(encoding="utf-8")
    ran = replicate(tmp_path / "package")
    assert ran.returncode == 0 and "runs are the same" in ran.stdout, ran.stderr


@pytest.mark.slow
def test_respondents_stay_out_and_the_script_asks_for_them(tmp_path):
    survey = pd.DataFrame({"party": ["Democrat", "Independent", "Republican"] * 9, "email": "someone@private.example"})
    survey.to_csv(tmp_path / "survey.csv", index=False)
    people = wb.respondents(tmp_path / "survey.csv", wb.respondents().describe.split("{")[0] + "{party}", group="party")
    test = wb.pretest(
        people,
        {"control": "", "a": "Crime fell."},
        POLICE,
        pilot={"control": [1, 2], "a": [2, 3]},
        model="smollm2-135m",
    )
    with pytest.warns(wb.WorkbenchWarning, match="prompts were built from their traits"):
        wb.export.replication(test, folder := tmp_path / "package")
    assert b"private.example" not in everything_in(folder) and not (folder / "result.nc").exists()
    ran = replicate(folder, tmp_path / "survey.csv")
    assert ran.returncode == 0, ran.stderr


def test_ones_own_personas_are_left_out_unless_asked_for(tmp_path):
    run = wb.simulate(coded(scenario__personas=[{"group": "Democrat", "description": "a widowed vet"}]))
    with pytest.warns(wb.WorkbenchWarning, match="own descriptions of people, so it is left out"):
        wb.export.replication(run, tmp_path / "package", audit=wb.audit(run, budget=1e-6))
    assert "Before you share this" in (tmp_path / "package/README.md").read_text(encoding="utf-8")
    assert b"widowed vet" not in everything_in(tmp_path / "package")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "plan", "named"),
    [({"scenario__agents": 30}, wb.interventions.Ban(share=0.5), "scenario.agents"), ({}, None, "its interventions")],
)
def test_another_studys_audit_is_not_quoted(changes, plan, named, tmp_path):
    effect = wb.counterfactual(coded(), wb.interventions.Ban(share=0.5), replicates=2)
    with pytest.warns(wb.WorkbenchWarning, match=f"differs in {named}, so"):
        wb.export.replication(effect, tmp_path, audit=wb.audit(coded(**changes), intervention=plan, budget=1e-6))
    methods = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "is of another study" in methods and "automated checks" not in methods


def test_a_fits_own_audit_is_quoted_after_both_are_saved(tmp_path):
    fit = wb.load(SAMPLES / "observed-fit-v1.nc")
    wb.save(wb.audit(fit, budget=1e-6), tmp_path / "audit.nc")
    wb.export.replication(fit, tmp_path / "package", audit=wb.load(tmp_path / "audit.nc"))
    assert "automated checks" in (tmp_path / "package/methods.md").read_text(encoding="utf-8")


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(audit, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(wb.WorkbenchError, match="not an empty folder"):
        wb.export.replication(wb.simulate(coded()), tmp_path, audit=audit)
    with pytest.raises(wb.WorkbenchError, match="not a result"):
        wb.export.replication(coded(), tmp_path / "package")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]

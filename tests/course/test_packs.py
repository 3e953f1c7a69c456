"""Answer packs, and the doctor."""

import gzip
import json
import os

import nbformat
import pytest
from helpers import SAMPLES, command, worded
from nbformat.v4 import new_code_cell, new_notebook

import workbench as wb
from workbench.cli import doctor
from workbench.cli.packing import install_pack, make_pack
from workbench.language import hub, library, packs


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A pack of a study and a notebook, and what the teacher's machine gives for other settings."""
    folder = tmp_path_factory.mktemp("teacher")
    (folder / "study.yaml").write_text(worded().to_yaml(), encoding="utf-8")
    code = 'import workbench as wb\nwb.counterfactual(wb.study("study.yaml"), wb.interventions.Broadcast("Hi"))'
    nbformat.write(new_notebook(cells=[new_code_cell(code)]), folder / "extra.ipynb")
    result = command("pack", folder / "study.yaml", folder / "extra.ipynb", f"--out={folder / 'class.pack'}")
    assert result.returncode == 0, result.stderr
    study = worded(simulator__seed=9, model__peer_gain=2, scenario__agents=400, environment__ranker="bridging")
    run = wb.simulate(study)
    return folder / "class.pack", study, run, wb.narratives(run)


@pytest.fixture
def student(tmp_path, monkeypatch):
    """An empty cache, and no way to download."""
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    for function in ("fetch", "listing"):
        monkeypatch.setattr(hub, function, lambda *arguments: pytest.fail("It tried to download."))


@pytest.mark.slow
def test_a_student_gets_the_teachers_results_with_no_model(taught, student):
    pack, study, run, narratives = taught
    install_pack(pack)
    again = wb.simulate(study)
    assert again.identical(run)
    assert wb.narratives(again).equals(narratives)
    assert wb.counterfactual(study, wb.interventions.Broadcast("Hi"), replicates=2).summary()["mean"].any()


@pytest.mark.slow
def test_a_request_outside_the_pack_explains_itself(taught, student, monkeypatch):
    pack, study, run, _ = taught
    monkeypatch.setenv("WORKBENCH_PACKS", str(pack.parent))
    with pytest.raises(wb.WorkbenchError, match=r"pack does not hold .*Brand new words.*workbench fetch"):
        wb.counterfactual(study, wb.interventions.Broadcast("Brand new words"), replicates=2)
    with pytest.raises(wb.WorkbenchError, match="does not hold the embedding of 'Unheard of'"):
        wb.narratives(wb.export.table(run, "events").head(1).assign(time=1, text="Unheard of"))


@pytest.mark.slow
def test_a_pack_holds_only_its_own_studies(taught):
    wb.counterfactual(worded(), wb.interventions.Broadcast("A private message"), replicates=1)
    made = make_pack([str(taught[0].parent / "study.yaml")], {}, print)
    assert made.answers.keys() < packs.read_pack(taught[0]).answers.keys()


@pytest.mark.slow
def test_bad_packs_are_refused_and_unzipped_ones_read(taught, tmp_path):
    whole = taught[0].read_bytes()
    parts = json.loads(gzip.decompress(whole))
    for content, cause in [
        (whole[:-99], "damaged"),
        (b"", "damaged"),
        (json.dumps(parts | {"answers": {"key": 5}}).encode(), "damaged"),
        (json.dumps(parts | {"format_version": 2}).encode(), "newer"),
    ]:
        (tmp_path / "bad.pack").write_bytes(content)
        with pytest.raises(wb.WorkbenchError, match=cause):
            install_pack(tmp_path / "bad.pack")
    assert packs.installed_files() == []
    (tmp_path / "plain.pack").write_bytes(gzip.decompress(whole))
    assert packs.read_pack(tmp_path / "plain.pack").answers == packs.read_pack(taught[0]).answers


def test_a_version_1_pack_replays_its_run(student):
    install_pack(SAMPLES / "packed-v1.pack")
    run = wb.load(SAMPLES / "packed-v1.nc")
    assert wb.simulate(wb.study(run))["opinion"].equals(run["opinion"])


@pytest.mark.slow
def test_the_doctor_finds_a_damaged_store(tmp_path):
    (tmp_path / "answers.sqlite").write_bytes(b"not a database" * 100)
    result = command("doctor", env=os.environ | {"WORKBENCH_CACHE": str(tmp_path)})
    problems = [line for line in result.stdout.splitlines() if line.startswith("problem")]
    assert result.returncode == 1
    assert len(problems) == 1
    assert "answers.sqlite" in problems[0]


def test_the_doctor_tells_a_slow_build_from_a_fast_one(monkeypatch):
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_features", lambda: {"avx2": True})
    for build, status in ((b"CPU : SSE3 = 1 | ", doctor.WARNING), (b"CPU : SSE3 = 1 | AVX2 = 1 | ", doctor.OK)):
        monkeypatch.setattr(library.llama(), "llama_print_system_info", lambda build=build: build)
        assert doctor._build()[0] == status

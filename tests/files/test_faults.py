"""Each fault ends in the right result or a clear error, and damages nothing. The model is the real 135M one."""

import errno
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import h5py
import pytest
from helpers import SAMPLES, coded, command, worded

import workbench as wb
from workbench import machine
from workbench.cli import maintenance
from workbench.files import migrations
from workbench.language.catalogue import model_file
from workbench.language.model import language_model
from workbench.language.protocol import Scoring
from workbench.language.runtime import LlamaBackend
from workbench.language.store import AnswerStore
from workbench.reports.verifying import verdicts as verify

TINY = {"model.pool": 5, "environment.feed_size": 1, "environment.memory": 0, "model.openness": 2}
TINY |= {
    "scenario.agents": 4,
    "simulator.steps": 2,
    "scenario.topic.pairs": [["I am a liberal", "I am a conservative"]],
}
# `workbench run`, noting each answer that the model gives.
NOTING = """
import sys
from workbench.cli import main
from workbench.language.runtime import LlamaBackend
def noting(method):
    def noted(*arguments):
        for answer in method(*arguments):
            print("answered", flush=True)
            yield answer
    return noted
LlamaBackend.score, LlamaBackend.write = noting(LlamaBackend.score), noting(LlamaBackend.write)
main()
"""


@pytest.fixture(scope="module")
def model():
    return str(model_file("smollm2-135m").resolve())


@pytest.fixture
def empty(model, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def started(study, out, cache):
    line = [sys.executable, "-c", NOTING, "run", str(study), f"--out={out}"]
    variables = os.environ | {"WORKBENCH_CACHE": str(cache), "WORKBENCH_THREADS": "1"}
    return subprocess.Popen(line, env=variables, stdout=subprocess.PIPE, text=True)


def answers_of(process):
    return process.communicate()[0].count("answered")


@pytest.mark.slow
def test_kills_lose_no_answer_and_two_kernels_share_a_store(model, tmp_path):
    study = tmp_path / "study.yaml"
    study.write_text(worded("live", model__language=model).replace(TINY).to_yaml(), encoding="utf-8")
    clean = started(study, tmp_path / "clean.nc", tmp_path / "clean")
    asked = 0
    for after in (9, 20):  # In the middle of writing, and of scoring.
        victim = started(study, tmp_path / "run.nc", tmp_path / "killed")
        asked += sum(victim.stdout.readline() == "answered\n" for _ in range(after))
        victim.kill()
        asked += answers_of(victim)
        assert not (tmp_path / "run.nc").exists()
    shutil.copytree(tmp_path / "killed", tmp_path / "shared")
    asked += answers_of(started(study, tmp_path / "run.nc", tmp_path / "killed"))
    assert 0 <= asked - answers_of(clean) <= 2  # Each kill may fall between an answer and its storing.

    for kernel in [started(study, tmp_path / f"{name}.nc", tmp_path / "shared") for name in ("one", "two")]:
        kernel.communicate()
    assert all(
        wb.load(tmp_path / f"{name}.nc").identical(wb.load(tmp_path / "clean.nc")) for name in ("run", "one", "two")
    )


@pytest.mark.slow
def test_a_kill_while_saving_leaves_the_earlier_file_whole(tmp_path):
    program = "import sys, workbench as wb\nwhile True: wb.save(wb.load(sys.argv[1]), sys.argv[1]); print(flush=True)"
    wb.save(run := wb.simulate(coded()), tmp_path / "run.nc")
    with subprocess.Popen([sys.executable, "-c", program, tmp_path / "run.nc"], stdout=subprocess.PIPE) as saver:
        saver.stdout.readline()
        while not list(tmp_path.glob(".*partial*")):
            time.sleep(0.001)
        saver.kill()
    assert wb.load(tmp_path / "run.nc").identical(run)


@contextmanager
def disk_with_room_for(size):
    """No file may grow past this, which fails a write just as a full disk does."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("room", [0, 3000, 60_000])
def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(room, tmp_path):
    wb.save(earlier := wb.simulate(coded(scenario__agents=5)), tmp_path / "run.nc")
    later = wb.simulate(coded(), replicates=3)
    with (
        pytest.raises(wb.WorkbenchError, match=f"{os.strerror(errno.EFBIG)}.*Free some space"),
        disk_with_room_for(room),
    ):
        wb.save(later, tmp_path / "run.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["run.nc"]
    assert wb.load(tmp_path / "run.nc").identical(earlier)


def test_a_full_disk_keeps_the_answers_so_far(model, empty, monkeypatch):
    requests = [Scoring(f"Count to {number}:", (" one",) * 16) for number in range(60)]
    language_model(model).score(requests[:1])
    with pytest.raises(wb.WorkbenchError, match="disk is full"), disk_with_room_for(20_000):
        language_model(model).score(requests)
    score, asked = LlamaBackend.score, []
    monkeypatch.setattr(LlamaBackend, "score", lambda self, new: asked.extend(new) or score(self, new))
    assert len(language_model(model).score(requests)) == 60
    assert 0 < len(asked) < 55


def test_a_truncated_model_is_named_and_never_stands_in_for_the_whole_one(model, empty, tmp_path):
    path = shutil.copy(model, tmp_path / "mine.gguf")
    language_model(str(path)).score([Scoring("Yes or", (" no",))])
    os.truncate(path, path.stat().st_size - 1000)
    with pytest.raises(wb.WorkbenchError, match=r"mine\.gguf is not a complete GGUF"):
        language_model(str(path)).score([Scoring("Yes or", (" no",))])


def test_a_cut_or_flipped_run_file_never_loads_as_other_numbers(tmp_path):
    wb.save(wb.simulate(coded(scenario__agents=40)), tmp_path / "run.nc")
    whole, dice = (tmp_path / "run.nc").read_bytes(), random.Random(0)
    for size in (0, 100, len(whole) // 2, len(whole) - 1):
        (tmp_path / "bad.nc").write_bytes(whole[:size])
        with pytest.raises(wb.WorkbenchError, match="damaged"):
            wb.load(tmp_path / "bad.nc")
    for name in ("expected_share", "opinion", "group_share", "tie_first"):
        with h5py.File(tmp_path / "run.nc") as file:
            chunk = file[name].id.get_chunk_info(0)
        flipped = bytearray(whole)
        flipped[chunk.byte_offset + dice.randrange(chunk.size)] ^= 4
        (tmp_path / "bad.nc").write_bytes(flipped)
        with pytest.raises(wb.WorkbenchError, match="damaged"):
            wb.load(tmp_path / "bad.nc")


def test_a_store_with_one_changed_digit_is_refused_and_clearing_mends_it(model, empty):
    request = [Scoring("Yes or", (" no",))]
    (right,) = language_model(model).score(request)
    content = AnswerStore().path.read_bytes()
    AnswerStore().path.write_bytes(content.replace(b"[[-", b"[[ "))
    with pytest.raises(wb.WorkbenchError, match=r"checksum.*cache --clear answers"):
        language_model(model).score(request)
    assert command("cache", "--clear=answers").returncode == 0
    assert language_model(model).score(request) == [right]


def test_an_overlong_prompt_is_refused_in_a_study():
    people = [{"group": "Democrat", "description": "very " * 5000}]
    with pytest.raises(wb.WorkbenchError, match="limit is 4096"):
        wb.simulate(worded(scenario__personas=people))


def test_files_from_a_newer_version_are_refused_and_left_as_they_are(empty, tmp_path):
    run, study = shutil.copy(SAMPLES / "run-v1.nc", tmp_path / "run.nc"), tmp_path / "study.yaml"
    with h5py.File(run, "r+") as file:
        file.attrs["format_version"] = migrations.RESULTS + 1
    study.write_text("format_version: 99\n")
    with closing(sqlite3.connect(AnswerStore().path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = AnswerStore().path.read_bytes()
    for opening in (lambda: wb.load(run), lambda: wb.study(study), lambda: AnswerStore().put({"a": 1})):
        with pytest.raises(wb.WorkbenchError, match="Upgrade"):
            opening()
    assert AnswerStore().path.read_bytes() == before


def test_a_containers_limits_set_the_threads_and_refuse_a_study_too_large(monkeypatch):
    monkeypatch.delenv("WORKBENCH_THREADS", raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 2**30)
    assert machine.cpu_threads() == 1
    with pytest.raises(wb.WorkbenchError, match=r"needs about [\d.]+ GiB.*spare 0\.8"):
        wb.simulate(coded(scenario__agents=1_000_000))
    with pytest.raises(wb.WorkbenchError, match="needs about"):  # One arm would fit, but not both.
        wb.counterfactual(coded(scenario__agents=8000), wb.interventions.Ban(), replicates=20)


def test_clearing_deletes_only_what_the_workbench_made(empty, tmp_path):
    AnswerStore().put({"a": 1})
    (tmp_path / "shared").mkdir()
    for mine in (empty / "thesis.docx", tmp_path / "shared" / "model.gguf"):
        mine.write_text("mine")
    (empty / "models").symlink_to(tmp_path / "shared")
    assert "model.gguf" not in command("cache").stdout
    assert maintenance.clear_part("all") > 0
    assert sorted(path.name for path in empty.iterdir()) == ["models", "thesis.docx"]
    assert (tmp_path / "shared" / "model.gguf").exists()


@pytest.mark.slow
def test_verify_names_the_first_difference(tmp_path):
    run = wb.simulate(coded(), replicates=2)
    wb.save(run.sel(replicate=[1]), tmp_path / "run.nc")
    assert list(verify(tmp_path / "run.nc")) == [(True, "run: identical, bit for bit.")]
    wb.save(run.isel(step=slice(8)).drop_vars("opinion"), tmp_path / "run.nc")
    assert next(verify(tmp_path / "run.nc")).text.endswith("The file lacks opinion, 3 steps.")
    run["opinion"][0, 10, 0] += 3e-5
    wb.save(run, tmp_path / "run.nc")
    assert not next(verify(tmp_path / "run.nc")).same
    run["opinion"][0, 9, 2] = run["opinion"][1, 6, 40] = 99
    wb.save(run, tmp_path / "run.nc")
    result = command("verify", tmp_path / "run.nc")
    assert result.returncode == 1
    assert "at step 6, opinion (replicate 1, agent 40) is 99.0" in result.stdout
    run["text"][(run["event_step"] == 3).argmax("event")] = "forged"
    wb.save(run, tmp_path / "run.nc")
    assert "at step 3, the text of agent" in next(verify(tmp_path / "run.nc")).text


def test_a_stored_result_verifies_or_is_told_that_the_release_changed():
    assert all(verdict.same for verdict in verify(SAMPLES / "comparison-v1.nc"))
    control, treated = verify(SAMPLES / "fitted-effect-v1.nc")
    assert treated.same and "the workbench's release changed" in control.text


@pytest.mark.slow
def test_with_its_pack_a_live_run_replays_on_another_kind_of_machine_with_no_model(tmp_path):
    wb.save(wb.simulate(worded("live", scenario__agents=5, simulator__steps=1, model__openness=9)), tmp_path / "run.nc")
    assert command("pack", tmp_path / "run.nc", f"--out={tmp_path / 'run.pack'}").returncode == 0
    elsewhere = os.environ | {"WORKBENCH_CACHE": str(tmp_path / "elsewhere"), "HF_HUB_OFFLINE": "1"}
    elsewhere |= {"NUMBA_CPU_NAME": "generic", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4"}  # No vector instructions.
    result = command("verify", tmp_path / "run.nc", f"--pack={tmp_path / 'run.pack'}", env=elsewhere)
    assert result.returncode == 0, result.stdout + result.stderr
    with pytest.raises(wb.WorkbenchError, match="lacks an answer"):
        list(verify(tmp_path / "run.nc", SAMPLES / "packed-v1.pack"))

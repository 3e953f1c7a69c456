"""What goes wrong around a run: the machine, the terminal, and values at the edge."""

import errno
import itertools
import os
import signal
import sqlite3
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import coded, events

import workbench as wb
from workbench import progress
from workbench.calibration.inference import nuts
from workbench.files.atomic import write_text
from workbench.language.store import AnswerStore
from workbench.metrics.ties import gini
from workbench.worlds.feed.footprint import bytes_needed

BUSY = {"model.openness": 1, "environment.visiting": 1, "environment.posting": 1, "environment.feed_size": 10}
BOTS = {"scenario.agents": 100, "scenario.interventions": [wb.interventions.Bots(5000, opinion=7)]}


@pytest.mark.parametrize("overrides", [{}, BUSY, BOTS, {"simulator.replicates": 3}])
def test_the_estimate_of_memory_is_near_what_is_allocated(overrides):
    wb.simulate(coded())
    study = coded(scenario__agents=1500, simulator__steps=30).replace(overrides)
    tracemalloc.start()
    wb.simulate(study)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 / 1.5 < bytes_needed(study) / peak < 1.5


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as Linux does")
def test_past_each_limit_the_refusal_comes_within_a_cap_on_memory_and_time():
    program = """
import resource, psutil, workbench as wb
import distributed
wb.simulate(wb.study("echo-chamber", {"model.mind": "coded", "simulator.steps": 1}))
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(psutil.Process().cpu_times()[:2])) + 20,) * 2)
endless = {"simulator.steps": 100_000, "simulator.replicates": 100_000, "simulator.record": "shares"}
for preset, overrides in [
    ("echo-chamber", endless),
    ("commons", endless),
    ("echo-chamber", {"scenario.agents": 5_000_000, "environment.network": "complete"}),
    ("echo-chamber", {"scenario.agents": 5_000_001}),
    ("echo-chamber", {"scenario.topic.first_code": 10**20}),
    ("echo-chamber", {"scenario.persona": "a {age:>999999999}"}),
    ("echo-chamber", {"model.frame.member": "a {group:>999999999}"}),
    ("echo-chamber", {"simulator.start": "1600-01-01"}),
    ("echo-chamber", {"simulator.start": "2261-12-01"}),
]:
    try:
        wb.simulate(wb.study(preset, {"model.mind": "coded"} | overrides))
    except wb.WorkbenchError as error:
        print(str(error).replace("\\n", " "))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    expected = ["memory", "steps", "memory", "agents", "first_code", "{age", "{group", "1678", "2261"]
    assert [word for word, line in zip(expected, done.stdout.splitlines(), strict=True) if word not in line] == []


def test_dates_span_centuries():
    centuries = coded(simulator__start="1700-06-01", simulator__time_unit="year", simulator__step_length=100)
    run = wb.simulate(centuries.replace({"simulator.steps": 4}))
    assert run["time"].dt.year.values.tolist() == [1700, 1800, 1900, 2000, 2100]


def test_inequality_of_attention_is_the_gini_of_the_counts_at_each_step():
    run = wb.simulate(coded())
    found = wb.measures.network(run, measures=["attention_gini", "repost_gini"]).isel(replicate=0)
    for step in (1, 4, 10):
        so_far = events(run).query("step <= @step")
        reads, reposts = (so_far[so_far["action"] == action] for action in ("read", "repost"))
        posts = so_far.query("action in ('post', 'reply')")["post"]
        by_hand = [
            gini(reads["other"].value_counts().reindex(range(120), fill_value=0).to_numpy()),
            gini(reposts["post"].value_counts().reindex(posts, fill_value=0).to_numpy()),
        ]
        assert [found[name][step].item() for name in ("attention_gini", "repost_gini")] == pytest.approx(by_hand)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_ctrl_c_while_workers_start_prints_one_line(tmp_path):
    settings = ["model.mind=coded", "simulator.workers=2", "simulator.replicates=5000", "simulator.record=shares"]
    line = [sys.executable, "-m", "workbench", "run", "echo-chamber", *settings, "--out", tmp_path / "run.nc"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True) as running:
        while running.poll() is None and len(psutil.Process(running.pid).children()) < 3:
            time.sleep(0.1)
        time.sleep(0.5)
        os.killpg(running.pid, signal.SIGINT)
        said = running.communicate()[1].splitlines()
    assert (running.returncode, [line for line in said if not line.startswith("Replicates")]) == (130, ["Stopped."])


def test_an_hours_progress_is_a_few_lines_in_a_file(monkeypatch, capsys):
    seconds = itertools.count()
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(seconds))}))
    monkeypatch.setattr(progress, "_lines", progress._Lines())
    with progress.progress("Work", 1200) as advance:
        for _ in range(1200):
            advance(1)
    said = capsys.readouterr().err
    assert 5 < said.count("of 1,200\n") < 20
    assert "\r" not in said


def test_a_read_only_cache_is_called_that(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    AnswerStore().put({"a": 1})
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, **options: connect(f"file:{path}?mode=ro", uri=True))
    monkeypatch.setattr(Path, "write_text", refuse)
    for write in (lambda: AnswerStore().put({"b": 2}), lambda: write_text(tmp_path / "file", "text")):
        with pytest.raises(wb.WorkbenchError, match=r"read-only.*WORKBENCH_CACHE") as raised:
            write()
        assert "space" not in str(raised.value)


def test_a_name_with_a_dot_can_be_overridden():
    study = coded(scenario__groups={"U.S. Left": {"size": 1}, "U": {"size": 1}})
    changed = study.replace({"scenario.groups.U.S. Left.size": 3, "scenario.groups.U.size": 2})
    assert {name: group.size for name, group in changed.scenario.groups.items()} == {"U.S. Left": 3, "U": 2}


def test_files_open_whatever_their_texts_and_numbers(tmp_path):
    network = nx.Graph([("a\uffff", "b", {"weight": np.inf, "note": "\ufffe"})])
    network.nodes["b"]["persona"] = "x\uffffy"
    wb.export.write(network, tmp_path / "network.graphml")
    assert nx.read_graphml(tmp_path / "network.graphml").nodes["b"] == {"persona": "x y"}
    with pytest.warns(wb.WorkbenchWarning, match="infinite"):
        wb.export.write(pd.DataFrame({"value": [1.5, -np.inf], "text": "x\uffff"}), tmp_path / "table.dta")
    np.testing.assert_equal(pd.read_stata(tmp_path / "table.dta")["value"].to_numpy(), [1.5, np.nan])


def test_on_macos_old_pytensor_samples_without_its_compiler(monkeypatch):
    import pytensor

    monkeypatch.setattr(nuts, "sys", type("Mac", (), {"platform": "darwin"}))
    monkeypatch.setattr(pytensor, "__version__", "2.38.0")
    with nuts._usable_compiler():
        assert pytensor.config.cxx == ""

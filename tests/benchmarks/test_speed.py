"""That the benchmarks do the work they claim. No test here is timed."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from helpers import ROOT
from timing import societies
from timing.inference import Inference
from timing.model_peers import PerAgentLoop
from timing.ratio import Ratio

from workbench.language.catalogue import model_file
from workbench.language.protocol import Scoring
from workbench.language.runtime import LlamaBackend


def test_the_per_agent_loop_gets_the_scores_that_we_get():
    options = (" I am a liberal", " I am a conservative", " We need less government")
    requests = [Scoring(f"As a {party} voter, I wrote:", options) for party in ("Democrat", "Republican")]
    loop, ours = (
        PerAgentLoop(model_file("smollm2-135m")),
        dict(LlamaBackend(model_file("smollm2-135m")).score(requests)),
    )
    for index, request in enumerate(requests):
        assert loop.score(request) == pytest.approx(ours[index], abs=0.6)  # Its attention adds up in another order.
        assert np.ptp(ours[index]) > 3


def test_the_prefix_tree_counts_each_shared_token_once():
    requests = [Scoring("one two three", (" four five", " four six seven")), Scoring("one two ten", (" four",))]
    assert len(Inference("smollm2-135m", None)._prefix_tree(requests)) == 6  # one two three four six; ten


def test_the_mesa_peer_reaches_consensus_and_keeps_the_mean(monkeypatch):
    mesa, made = pytest.importorskip("mesa"), []
    monkeypatch.setattr(mesa, "Model", lambda model=mesa.Model, **options: made.append(model(**options)) or made[0])
    sweep = societies.in_mesa(nx.complete_graph(20), confidence=1)
    start = np.mean(made[0].agents.get("opinion"))
    societies._repeat(sweep, 40)
    assert made[0].agents.get("opinion") == pytest.approx([start] * 20, abs=1e-4)


def test_a_target_can_be_met_or_missed_and_a_missing_peer_is_neither():
    assert [Ratio("", "", "", ours, 2, at_least=2).met for ours in (4, 3.9)] == [True, False]
    assert [Ratio("", "", "", ours, 2, at_most=2).met for ours in (4, 4.1)] == [True, False]
    assert Ratio("", "", "", 4, None, at_least=2).met is None


@pytest.mark.slow
def test_the_script_prints_json():
    script = [sys.executable, ROOT / "benchmarks" / "speed.py", "--only=deffuant", "--json"]
    report = json.loads(subprocess.run(script, capture_output=True, check=True).stdout)
    assert report["hardware"]["threads"] >= 1
    assert report["results"][0]["ours"] > 0

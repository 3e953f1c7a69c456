"""The intervention figures in the docs. Name the parts to run: coverage, rankers."""

import sys

import networkx as nx
import numpy as np
import pandas as pd

import workbench as wb
from workbench.experiments.intervals import interval

RANKERS = ["chronological", "random", "similarity", "bridging", "out-group-boost", "downplay-dominant"]
GAINS = {"weak": 0.3, "preset": 1.0, "strong": 3.0}


def coverage(studies=500, pairs=8):
    """Friedkin-Johnsen is linear, so the expected effect of a committed hub follows from a matrix recursion."""
    agents, steps, chance, susceptibility = 20, 4, 0.5, 0.8
    graph = nx.connected_watts_strogatz_graph(agents, 4, 0.3, seed=0)
    start = np.random.default_rng(0).uniform(1, 7, agents)
    nx.set_node_attributes(graph, dict(enumerate(start)), "opinion")
    weights = nx.to_numpy_array(graph, range(agents))
    hub = weights.sum(axis=0).argmax()
    weights /= weights.sum(axis=1, keepdims=True)

    def expected(committed):
        opinion = np.where(committed, 7, start)
        for _ in range(steps):
            wanted = (1 - susceptibility) * start + susceptibility * weights @ opinion
            opinion = np.where(committed, 7, opinion + chance * (wanted - opinion))
        return opinion.mean()

    truth = expected(np.arange(agents) == hub) - expected(False)
    settings = {
        "model.mind": "friedkin-johnsen",
        "model.options": {"susceptibility": susceptibility},
        "model.hears": "neighbours",
        "model.openness": -np.log(1 - chance),
        "environment.visiting": 0,
        "simulator.steps": steps,
        "simulator.record": "opinions",
    }
    study, hits = wb.on_network(wb.study("echo-chamber", settings), graph), []
    for seed in range(studies):
        plan = wb.interventions.Commit(7, most_connected=1)
        effect = wb.counterfactual(study, plan, replicates=pairs, overrides={"simulator.seed": seed})
        right = effect.summary(["mean"]).iloc[0]
        wrong = interval((effect.treated["opinion"] - effect.control["opinion"])[0, -1], dim="agent")
        hits.append([bool(ends["low"] <= truth <= ends["high"]) for ends in (right, wrong)])
    return pd.DataFrame(hits, columns=["over replicates", "over agents"]).mean()


def rankers(replicates=200):
    rows = {}
    for name, gain in GAINS.items():
        study = wb.study("echo-chamber", {"model.peer_gain": gain, "simulator.record": "opinions"})
        arms = wb.compare(
            study, {ranker: wb.interventions.Rerank(ranker, at=10) for ranker in RANKERS}, replicates=replicates
        )
        for ranker in RANKERS:
            effect = arms[ranker]
            rows[name, ranker] = {**effect.summary(["group_gap"]).iloc[0], **effect.replicates_needed(0.05)}
    return pd.DataFrame(rows).T.round(3)


if __name__ == "__main__":
    for part in sys.argv[1:]:
        print({"coverage": coverage, "rankers": rankers}[part]().to_string())

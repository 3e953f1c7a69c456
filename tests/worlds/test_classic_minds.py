"""Each classic rule against its known result. The voter model's is among the reference cases."""

import networkx as nx
import numpy as np
import pytest
from helpers import TEXTBOOK, coded, on_ties

import workbench as wb

GRAPH = nx.connected_watts_strogatz_graph(12, 4, 0.5, seed=1)
START = np.random.default_rng(0).random(12)


def ends(study):
    return (wb.simulate(study)["opinion"][0, -1].values - 1) / 6


def clusters(opinions):
    parts = np.split(np.sort(opinions), np.flatnonzero(np.diff(np.sort(opinions)) > 0.02) + 1)
    return sum(len(part) >= 0.05 * len(opinions) for part in parts)


def well_mixed(mind, confidence, steps):
    everyone = {"scenario.groups": {"all": {}}, "scenario.agents": 1000, "environment.network": "complete"}
    return coded(
        **TEXTBOOK, **everyone, model__mind=mind, model__options={"confidence": confidence}, simulator__steps=steps
    )


def test_degroot_reaches_the_degree_weighted_mean():
    expected = np.average(START, weights=[GRAPH.degree[node] for node in range(12)])
    np.testing.assert_allclose(
        ends(on_ties(GRAPH.edges, START, model__mind="degroot", simulator__steps=100)), expected, atol=1e-5
    )
    assert abs(expected - START.mean()) > 1e-3


@pytest.mark.parametrize("order", ["simultaneous", "sequential"])
def test_friedkin_johnsen_reaches_its_equilibrium(order):
    weights = nx.to_numpy_array(GRAPH, range(12))
    expected = np.linalg.solve(np.eye(12) - 0.5 * weights / weights.sum(axis=1, keepdims=True), 0.5 * START)
    study = on_ties(GRAPH.edges, START, model__mind="friedkin-johnsen", simulator__steps=25, simulator__order=order)
    np.testing.assert_allclose(ends(study), expected, atol=1e-5)


def test_in_sequence_the_second_sees_what_the_first_did():
    pair = {"model__mind": "degroot", "model__options": {"self_weight": 0}, "simulator__steps": 1}
    assert ends(on_ties([(0, 1)], [0, 1], **pair)).tolist() == [1, 0]
    assert np.ptp(ends(on_ties([(0, 1)], [0, 1], **pair, simulator__order="sequential"))) == 0


@pytest.mark.parametrize(("confidence", "expected"), [(0.1, {4, 5}), (0.2, {2}), (0.3, {1})])
def test_deffuant_leaves_about_one_cluster_for_each_two_confidences_and_keeps_the_mean(confidence, expected):
    opinions = (wb.simulate(well_mixed("deffuant", confidence, 150))["opinion"][0].values - 1) / 6
    assert clusters(opinions[-1]) in expected
    assert opinions[-1].mean() == pytest.approx(opinions[0].mean(), abs=1e-5)


def test_hegselmann_krause_reaches_consensus_only_above_its_threshold():
    assert clusters(ends(well_mixed("hegselmann-krause", 0.15, 15))) > 1
    assert clusters(ends(well_mixed("hegselmann-krause", 0.3, 15))) == 1


@pytest.mark.parametrize("mind", ["deffuant", "degroot", "voter"])
def test_skipping_empty_feeds_changes_nothing(mind):
    plans = [wb.interventions.Ban(share=0.2, at=2), wb.interventions.Commit(7, share=0.1, draw=1, posting=1, at=6)]
    study = coded(**TEXTBOOK | {"model.mind": mind, "model.openness": 1, "scenario.interventions": plans})
    quick, full = (wb.simulate(study.replace({"simulator.record": record})) for record in ("opinions", "everything"))
    assert quick["opinion"].equals(full["opinion"])
    answers = np.clip(((quick["opinion"][0, -1] - 1) / 6 * 7).astype(int), 0, 6)[quick["group"] == "Democrat"]
    assert quick["expected_share"][0, -1, 0].values == pytest.approx(np.bincount(answers, minlength=7) / len(answers))


def test_meetings_shrink_the_variance_as_theory_says():
    """Each meeting halves a person's variance. In a sweep they have 1 + Poisson(1), which leaves 1 / (2 root e)."""
    options = {"confidence": 1.1}
    study = coded(**TEXTBOOK | {"model.mind": "deffuant", "model.options": options, "environment.network": "complete"})
    variance = wb.simulate(study.replace({"scenario.agents": 1500, "simulator.steps": 3}))["opinion"][0].var("agent")
    assert float(variance[3] / variance[0]) ** (1 / 3) == pytest.approx(0.5 / np.exp(0.5), abs=0.03)

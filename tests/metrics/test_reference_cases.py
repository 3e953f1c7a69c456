"""Reference values from other libraries and from theory."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import coded, on_ties, shared

import workbench as wb
from workbench.calibration.checks.scores import crps
from workbench.engine.loop import Replicate
from workbench.metrics import cascades, language, ties, words

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def people(*groups, scale=(0, 1), **more):
    opinion = np.array([value for group in groups for value in group], float)
    member = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    variables = {name: ("agent", np.array(v)) for name, v in {"opinion": opinion, "membership": member, **more}.items()}
    return xr.Dataset(variables, {"answer": list(scale), "group_name": list("ab")[: len(groups)]})


def measured(data, renamed, **options):
    result = wb.polarization(data, **options)
    return {theirs: result[ours].item() for theirs, ours in renamed.items()}


def of_counts(given, name):
    return [
        wb.polarization(people(np.repeat(range(len(counts)), counts), scale=range(len(counts))))[name].item()
        for counts in given["counts"]
    ]


def graph_of(given):
    graph = nx.Graph(map(tuple, given["edges"]))
    for name in {"group", "opinion"} & set(given):
        nx.set_node_attributes(graph, dict(enumerate(given[name])), name)
    return graph


@case
def variance(given):
    weights = {"unweighted": np.ones(10), "weighted": given["weights"]}
    return {name: wb.polarization(people(given["x"], weight=w))["variance"].item() for name, w in weights.items()}


CASES |= {
    "variance_nan": lambda g: measured(people(g["x"]), {"variance": "variance", "n": "n"}),
    "bimodality_coefficient": lambda g: wb.polarization(people(g["x"]))["bimodality"].item(),
    "dip": lambda g: wb.polarization(people(g["x"]))["dip"].item(),
    "van_der_eijk": lambda g: of_counts(g, "agreement"),
    "leik": lambda g: of_counts(g, "leik"),
    "tastle_wierman": lambda g: of_counts(g, "consensus"),
    "ei_index": lambda g: wb.measures.network(graph_of(g))["ei_index"].item(),
    "modularity": lambda g: wb.measures.network(graph_of(g))["modularity"].item(),
    "fightin_words": lambda g: words.fightin_words(*(np.array(g[k]) for k in ("counts_a", "counts_b", "alpha"))),
    "distinct_n": lambda g: {f"n{n}": language.distinct(g["texts"], n) for n in (1, 2)},
    "vendi": lambda g: [words.vendi(np.array(kernel)) for kernel in g["kernels"]],
    "linguistic_alignment": lambda g: language.alignment(np.array(g["parent"], bool), np.array(g["reply"], bool)),
}


@case
def esteban_ray(given):
    data = [
        (people(g["positions"], weight=g["shares"], scale=(min(g["positions"]), max(g["positions"]))), g) for g in given
    ]
    return [
        wb.polarization(d, alpha=g["alpha"], bins=5 if len(g["shares"]) == 5 else 6)["esteban_ray"].item()
        for d, g in data
    ]


@case
def dimaggio(given):
    table = pd.DataFrame(given["respondent_by_item"])
    first = measured(
        people(table[0], scale=(1, 5)), {"variance_item0": "sample_variance", "kurtosis_item0": "kurtosis"}
    )
    return first | {"alpha": wb.measures.constraint(table)}


@case
def bramson_nine(given):
    same = ("spread", "dispersion", "coverage", "regionalization", "fragmentation", "distinctness", "size_parity")
    names = {name: name for name in same} | {"divergence": "group_gap", "consensus": "group_consensus"}
    return measured(people(given["a"], given["b"]), names, bins=given["bins"])


@case
def party_gap_overlap_sorting(given):
    names = {"gap": "group_gap", "overlap": "overlap", "sorting": "sorting", "cohens_d": "cohens_d"}
    return measured(people(given["a"], given["b"], scale=given["categories"]), names, between=("a", "b"))


@case
def affective_and_norm_gap(given):
    data = people(
        given["private"],
        own_group_warmth=given["in_party"],
        other_group_warmth=given["out_party"],
        perceived=given["perceived"],
    )
    weighted = data.assign(weight=("agent", given["weights"]))
    return measured(weighted, {"affective": "affective_polarization"}) | measured(
        data, {"norm_gap_unweighted": "norm_gap"}
    )


@case
def assortativity(given):
    result = wb.measures.network(graph_of(given))
    return {"nominal": result["assortativity"].item(), "numeric": result["opinion_assortativity"].item()}


@case
def random_walk_controversy(given):
    return ties.controversy(
        ties.Ties(*np.array(given["edges"]).T, np.array(given["group"]), np.zeros(7)), given["hubs"]
    )


@case
def friedkin_johnsen(given):
    innate, (source, target) = np.array(given["innate"], float), np.array(given["edges"]).T
    network = ties.Ties(source, target, np.zeros(7, int), innate)
    z = ties.equilibrium(network)
    return {
        "equilibrium_uncentred": z + innate.mean(),
        "polarization": z @ z,
        "disagreement": ((z[source] - z[target]) ** 2).sum(),
        "index": ties.polarization_disagreement(network),
    }


@case
def degroot(given):
    weights = np.array(given["W"])

    @wb.register("mind")
    def weighted(view):
        own = np.diag(weights)
        return own * view.position + (1 - own) * view.mean_heard

    study = on_ties([(0, 1), (1, 2)], given["x0"], model__mind="weighted", simulator__steps=100)
    # Runs hold opinions in single precision, so look at the world's own.
    running = Replicate(study, 0)
    running.finished()
    return (running.world.agents.position.mean() + 1) / 2


@case
def narrative_entropy(given):
    bits = words.entropy(np.array(given["counts"]) / sum(given["counts"]))
    return {"bits": bits, "effective": 2**bits}


@case
def novelty_transience_resonance(given):
    new, fleeting = (
        f(np.array(given["mixtures"]), given["window"])[given["t"]] for f in (words.novelty, words.transience)
    )
    return {"novelty": new, "transience": fleeting, "resonance": new - fleeting}


@case
def leave_out_partisanship(given):
    rows = [
        {"time": 0, "group": group, "text": " ".join(np.repeat(["tax", "care", "jobs"], counts))}
        for group in "ab"
        for counts in given[f"speaker_counts_{group}"]
    ]
    return wb.measures.language(pd.DataFrame(rows))["partisanship"].item()


@case
def cascade(given):
    _, depth, virality = zip(*(cascades.tree_shape(given["root"], tree) for tree in given["trees"]), strict=True)
    return {"depth": depth, "virality": virality}


def crps_case(given):
    draws, truth = np.array([given["ensemble"]]), np.array([given["y"]])
    return {"fair": crps(truth, draws)[0], "energy": crps(truth, draws, fair=False)[0]}


CASES["crps"] = crps_case


@case
def edge_everyone_equal(given):
    names = {name: name for name in ("variance", "kurtosis", "dip", "esteban_ray")}
    return measured(people(given["x"]), names | {"bimodality_coefficient": "bimodality"})


@case
def edge_empty_group(given):
    graph = nx.Graph()
    graph.add_nodes_from(range(2), group="a")
    network, data = wb.measures.network(graph), people(given["a"], given["b"])
    assert "undefined" in network["ei_index"].attrs and "undefined" in wb.polarization(data)["group_gap"].attrs
    of_ties = {name: network[name].item() for name in ("ei_index", "assortativity", "modularity")}
    return of_ties | measured(data, {"gap": "group_gap", "overlap": "overlap", "sorting": "sorting"})


@pytest.fixture(scope="module")
def reference():
    return {each["id"]: each for each in json.loads(shared("metric_cases.json").read_text(encoding="utf-8"))["cases"]}


def test_every_case_is_covered(reference):
    assert set(reference) == {*CASES, "voter_exit"}


@pytest.mark.parametrize("name", CASES)
def test_case(name, reference):
    expected, result = reference[name]["expected"], CASES[name](reference[name]["input"])
    for key in expected if isinstance(expected, dict) else [None]:
        ours, theirs = (result, expected) if key is None else (result[key], expected[key])
        np.testing.assert_allclose(
            ours, np.array(theirs, float), rtol=0, atol=reference[name]["abs_tol"], err_msg=key or ""
        )


def test_voter_exit(reference):
    """The engine's voter is random, so this case is met within sampling error: the naive answer is 0.2."""
    given = reference["voter_exit"]["input"]
    study = on_ties(given["edges"], given["x0"], model__mind="voter", model__openness=0.7, simulator__steps=25)
    ends = wb.simulate(study, replicates=150)["opinion"].isel(step=-1)
    assert (ends == 7).all("agent").mean().item() == pytest.approx(reference["voter_exit"]["expected"], abs=0.11)


def test_the_political_blogs():
    graph = nx.from_pandas_edgelist(pd.read_csv(shared("records", "polblogs-edges.csv")))
    nodes = pd.read_csv(shared("records", "polblogs-nodes.csv"), index_col="node")
    nx.set_node_attributes(graph, nodes["leaning"].to_dict(), "group")
    sides = coded(
        simulator__steps=1,
        scenario__groups={"liberal": {"start": [1] + [0] * 6}, "conservative": {"start": [0] * 6 + [1]}},
    )
    study = wb.on_network(sides, graph.subgraph(max(nx.connected_components(graph), key=len)))
    assert (study.scenario.agents, len(study.environment.graph.ties)) == (1222, 2 * 16_714)
    start = wb.measures.network(wb.simulate(study).sel(replicate=0, step=0))
    assert (round(start["assortativity"].item(), 4), round(start["modularity"].item(), 4)) == (0.8113, 0.4052)
    assert start["controversy"] > 0.5 > start["ei_shuffled"] > start["ei_index"]

"""Each thing that agents do or feel has its consequence."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import coded, worded

import workbench as wb
from workbench.engine.run import table_of

Set = wb.interventions.Set


def effect_of(settings, metric, study=None):
    return wb.counterfactual(study or coded(), Set(settings), replicates=6).summary([metric]).iloc[0]


def test_hearing_the_other_side_moderates_or_with_a_negative_gain_backfires():
    mixing = wb.interventions.Rewire(1, toward="other")
    apart = coded(
        environment__homophily=1, environment__ranker="chronological", model__peer_gain=0.3, scenario__agents=300
    )
    assert wb.counterfactual(apart, mixing, replicates=6).summary().loc["group_gap", "high"] < 0
    backlash = apart.replace({"model.out_group_gain": -2})
    assert wb.counterfactual(backlash, mixing, replicates=6).summary().loc["group_gap", "low"] > 0


def test_the_live_mind_weighs_other_groups_apart():
    study = worded("live", scenario__agents=5, simulator__steps=1, model__openness=9, environment__homophily=0)
    plain, hostile = (
        table_of(wb.simulate(study.replace({"model.out_group_gain": g})), "event")["peer_term"].dropna()
        for g in (1, -1)
    )
    assert (plain != hostile).any()


def test_following_and_unfollowing_sort_the_network_by_opinion():
    busy = {"environment.following": 1, "environment.unfollowing": 1}
    assert effect_of(busy, "opinion_assortativity", coded(environment__homophily=0))["low"] > 0


def test_warmth_toward_others_follows_agreement_and_feeds_back_into_likes():
    camps = {"scenario.groups": {name: {"start": [1, 0, 0, 0, 0, 0, 0]} for name in "ab"}}
    camps["scenario.interventions"] = [wb.interventions.Commit(7, group="b")]
    warmth = wb.simulate(coded(**camps, environment__homophily=0))["other_group_warmth"].mean("agent")[0]
    assert warmth[0] == 50 > 40 > warmth[-1]

    def likes(warming):
        plan = wb.interventions.Contact(warming=warming, half_life=None)
        return (wb.simulate(coded(environment__homophily=0, scenario__interventions=[plan]))["action"] == "like").sum()

    assert likes(50) > 1.15 * likes(-50)


def test_a_loud_minority_distorts_the_perceived_norm_and_the_isolated_fall_silent():
    loud = wb.interventions.Bots(20, opinion=7)
    assert wb.counterfactual(coded(model__peer_gain=0), loud, replicates=4).summary(["norm_gap"])["low"].item() > 0

    def extreme_share(silence):
        posts = table_of(wb.simulate(coded(environment__silence=silence)), "event").query(
            "action == 'post' and step > 0"
        )
        return (abs(posts["value"] - 4) >= 2).mean()

    assert extreme_share(3) < extreme_share(0) - 0.1


def test_memory_keeps_a_message_in_mind_after_it_has_gone():
    def later_reads(memory):
        plan = [wb.interventions.Broadcast("Hello", opinion=7, until=2)]
        events = table_of(
            wb.simulate(coded(environment__memory=memory, environment__reposting=0, scenario__interventions=plan)),
            "event",
        )
        sent = events.query("action == 'broadcast'")["post"]
        return events.query("action == 'read' and step > 2")["post"].isin(sent).sum()

    assert later_reads(0) == 0 < later_reads(2)


def test_each_ranker_shows_what_it_promises():
    def shown(ranker):
        run = wb.simulate(
            coded(environment__ranker=ranker, environment__memory=0, scenario__agents=400, environment__homophily=0.3)
        )
        events, group = table_of(run, "event"), run["group"].values
        reads = events.query("action == 'read'")
        likes = events.query("action == 'like'").assign(group=lambda rows: group[rows["agent"]])
        by_group = pd.crosstab(likes["post"], likes["group"]).reindex(reads["post"], fill_value=0)
        return {
            "distance": np.abs(reads["value"] - run["opinion"].values[0, reads["step"] - 1, reads["agent"]]).mean(),
            "foreign": (group[reads["agent"]] != group[reads["other"]]).mean(),
            "likes": by_group.sum(axis=1).mean(),
            "likes across groups": (by_group.sum(axis=1) - by_group.max(axis=1)).mean(),
        }

    rankers = ["random", "engagement", "similarity", "bridging", "out-group-boost", "downplay-dominant"]
    table = pd.DataFrame({ranker: shown(ranker) for ranker in rankers}).T
    assert (table["distance"].idxmin(), table["foreign"].idxmax()) == ("similarity", "out-group-boost")
    assert table["likes"]["engagement"] > table["likes"]["random"] > table["likes"]["downplay-dominant"]
    assert table["likes across groups"]["bridging"] > 2 * table["likes across groups"]["random"]


def test_networks_have_their_shapes():
    def start(network):
        run = wb.simulate(coded(environment__network=network, scenario__agents=500, simulator__steps=1))
        graph = wb.export.graph(run, step=0)
        return (
            nx.transitivity(graph.to_undirected()),
            max(degree for _, degree in graph.in_degree),
            graph.number_of_edges(),
        )

    blocks, small_world, preferential = map(start, ["blocks", "small-world", "preferential"])
    assert small_world[0] > 0.4 > 0.1 > blocks[0]
    assert preferential[1] > 4 * blocks[1]
    assert blocks[2] == small_world[2] == 4000


def test_a_networkx_graph_brings_its_groups_and_opinions():
    graph = nx.karate_club_graph()
    for node, attributes in graph.nodes(data=True):
        attributes.update(group=attributes["club"], opinion=1 + node % 7)
    run = wb.simulate(wb.on_network(coded(), graph))
    assert run["opinion"][0, 0].values.round().tolist() == [1 + node % 7 for node in graph]
    assert run["group"].values.tolist() == [club for _, club in graph.nodes(data="club")]
    assert set(wb.export.graph(run, step=0).edges) == set(graph.to_directed().edges)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("node\na\n", "'b'.*node table lacks"),
        ("node,opinion\na,0\nb,1\n", "Rescale"),
        ("node,group\na,x\nb,\n", "Row 3 has no group"),
    ],
)
def test_a_bad_node_table(nodes, message, tmp_path):
    (tmp_path / "edges.csv").write_text("Source;Target\na;b\n")
    (tmp_path / "nodes.csv").write_text(nodes)
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.on_network(coded(), tmp_path / "edges.csv", tmp_path / "nodes.csv")

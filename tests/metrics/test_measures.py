import runpy

import holoviews as hv
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, coded, worded
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import workbench as wb
from workbench.engine.run import table_of
from workbench.metrics import measure


@pytest.fixture(scope="module")
def run():
    return wb.simulate(coded(), replicates=2)


def test_a_run_and_its_survey_measure_alike(run):
    people = wb.export.table(run.sel(replicate=0)).rename(columns={"opinion": "answer"})
    history = wb.history(people[["time", "group", "answer"]].round(), scale=range(1, 8))
    real, simulated = wb.polarization(history), wb.polarization(run.sel(replicate=0))
    for name in set(real) - {"group_mean"}:
        np.testing.assert_allclose(real[name], simulated[name], atol=1e-6, err_msg=name)


def test_a_history_made_by_hand_needs_no_labels_to_be_drawn():
    bare = wb.history("gss-guns")[["share", "n"]].drop_vars("label").drop_attrs()
    assert hv.render(wb.plots.opinions(bare), backend="bokeh").yaxis[0].major_label_overrides == {1: "1", 2: "2"}


def test_the_published_party_gap():
    gap = wb.polarization(wb.history("gss-ideology"), between=("Republican", "Democrat"))["group_gap"]
    assert gap.sel(time=[2018, 2021]).round(2).values.tolist() == [-1.71, -2.15]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 5)), min_size=8, max_size=40))
def test_any_number_of_groups_against_pandas_and_scipy(rows):
    people = pd.DataFrame(rows, columns=["group", "answer"]).assign(time=0)
    result = wb.polarization(wb.history(people, scale=range(1, 6))).isel(time=0)
    means = people.groupby("group")["answer"].transform("mean")
    assert result["variance"].item() == pytest.approx(people["answer"].var(ddof=0), abs=1e-9)
    if people["group"].nunique() > 1 and people["answer"].nunique() > 1:
        assert result["group_gap"].item() == pytest.approx(np.ptp(means))
        assert result["sorting"].item() == pytest.approx(means.std() / people["answer"].std(), abs=1e-7)
        assert result["kurtosis"].item() == pytest.approx(stats.kurtosis(people["answer"]), abs=1e-7)
    assert -1 - 1e-9 <= result["agreement"] <= 1 + 1e-9


def test_network_measures_of_a_run_match_networkx(run):
    graph = wb.export.graph(run, replicate=1, step=6)
    both_ways = nx.MultiGraph(list(graph.edges))
    nx.set_node_attributes(both_ways, dict(graph.nodes(data="group")), "group")
    ours = wb.measures.network(run).sel(replicate=1, step=6)
    assert ours["assortativity"].item() == pytest.approx(nx.attribute_assortativity_coefficient(both_ways, "group"))
    followers = np.array([degree for _, degree in graph.in_degree])
    assert ours["follower_gini"].item() == pytest.approx(
        np.abs(followers[:, None] - followers).mean() / followers.mean() / 2
    )


def test_engagement_ranking_concentrates_attention():
    effect = wb.counterfactual(coded(), wb.interventions.Rerank("downplay-dominant"), replicates=4)
    assert (effect.summary(["repost_gini", "attention_gini"])["high"] < 0).all()


def test_cascades_count_every_distinct_reposter(run):
    table, reposts = wb.measures.cascades(run), table_of(run, "event").query("action == 'repost'")
    assert (table["size"] - 1).sum() == len(reposts.drop_duplicates(["replicate", "post", "agent"]))
    assert table["depth"].max() >= 2
    assert table["virality"].isna().equals(table["size"] == 1)


@pytest.mark.slow
def test_every_measure_of_a_worded_run_is_defined_somewhere_and_can_be_drawn():
    run = wb.simulate(worded(simulator__steps=7, environment__replying=0.5))
    values = measure.measure(run, list(measure._BUILT_IN))
    assert [name for name in values if values[name].isnull().all()] == ["dip"]
    assert values["partisanship"].mean() > 1 / 3
    found = wb.narratives(run, count=3)
    figures = [wb.plots.measure(values.assign_attrs(run.attrs), name) for name in values]
    figures += [wb.plots.measure(found, "resonance"), wb.plots.cascades(wb.measures.cascades(run))]
    figures.append(wb.plots.partisan_words(wb.measures.partisan_words(run, ("Democrat", "Republican"))))
    assert all(hv.render(figure, backend="bokeh").renderers for figure in figures)


def test_wordless_runs_say_why_they_have_no_narratives(run):
    with pytest.raises(wb.WorkbenchError, match="no text to measure"):
        wb.narratives(run)


def test_a_narrative_born_late_is_novel_and_resonates_and_training_cannot_see_it():
    old = ["Taxes are too high.", "Cut my taxes now.", "We pay too much tax.", "The tax burden is unfair."]
    new = ["The flood ruined our homes.", "River flooding is getting worse.", "Floods hit the town again."]
    texts = pd.DataFrame(
        [(year, text) for year in range(8) for text in old + new * (year >= 4)], columns=["time", "text"]
    )
    found = wb.narratives(texts, count=2, periods=2, window=2)
    flood = found["prevalence"].sel(narrative=["lood" in text for text in found["example"].values]).sum("narrative")
    assert flood.values.tolist() == pytest.approx([0] * 4 + [3 / 7] * 4)
    assert found["novelty"].idxmax().item() == found["resonance"].idxmax().item() == 4
    frozen = wb.narratives(texts, count=1, train_until=3)
    assert frozen["unassigned"].values.tolist() == pytest.approx([0] * 4 + [3 / 7] * 4)
    assert wb.narratives(texts[texts["time"] > 5], like=frozen)["keywords"].equals(frozen["keywords"])


@pytest.mark.slow
def test_the_cold_war_fades_and_terrorism_rises_in_the_state_of_the_union():
    found = runpy.run_path(ROOT / "benchmarks" / "state_of_the_union.py")["narratives_by_decade"]((1980, 2000))

    def course(word):
        return found["prevalence"].sel(narrative=[word in words for words in found["keywords"].values]).sum("narrative")

    assert course("soviet").sel(time=1980) > 2 * course("soviet").sel(time=2000)
    assert course("terror").sel(time=2000) > 3 * course("terror").sel(time=1980)

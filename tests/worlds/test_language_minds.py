"""The real 135M model."""

import json

import numpy as np
import pytest
import xarray as xr
from helpers import worded

import workbench as wb
from workbench.engine.run import table_of
from workbench.language.model import language_model
from workbench.worlds.feed.world import FeedWorld

LEFT = ["The rich must pay their share, so raise their taxes.", "Liberal ideas make this country better."]
RIGHT = ["Taxes are theft and government must shrink.", "Conservative ideas make this country better."]


@pytest.fixture(scope="module")
def instrument():
    return FeedWorld(worded(), 0).readings.instrument


def test_conservative_personas_lean_further_conservative(instrument):
    leans = dict(zip(instrument.descriptions, instrument.persona_leans, strict=True))
    assert leans["a Republican voter"] > leans["a Democrat voter"]
    liberal, conservative = instrument.raw([("a liberal", []), ("a conservative", [])])
    assert conservative > liberal + 0.5


def test_a_one_sided_feed_pulls_its_way(instrument):
    personas = np.arange(3)
    left, right = (instrument.feed_leans(personas, [feed] * 3, 3) for feed in (LEFT, RIGHT))
    assert (right > left + 0.5).all()
    assert (instrument.feed_leans(personas, [[]] * 3, 3) == 0).all()


def test_a_distilled_run_carries_its_fidelity_and_the_models_posts(instrument):
    run = wb.simulate(worded())
    posts = table_of(run, "event").query("action == 'post'")
    assert set(posts["text"]) <= set(instrument.pool.texts)
    lean = dict(zip(instrument.pool.texts, instrument.pool_leans.mean(axis=1), strict=True))
    assert np.corrcoef(posts["value"], posts["text"].map(lean))[0, 1] > 0.5
    assert 0 < json.loads(run.attrs["fidelity"])["correlation"] <= 1
    assert "none can be invented" in run.attrs["caveat"]
    assert len(run.attrs["model_sha256"]) == 64


@pytest.mark.slow
def test_a_live_run_writes_new_posts_and_replays_without_the_model(instrument, monkeypatch):
    study = worded("live", scenario__agents=8, simulator__steps=2, environment__posting=0.6, model__openness=1)
    run = wb.simulate(study)
    later = table_of(run, "event").query("action == 'post' and step > 0")
    assert len(later) > 0
    assert later["text"].isin(instrument.pool.texts).mean() < 0.5  # It does sometimes copy a post from its feed.
    assert table_of(run, "event")["peer_term"].abs().max() > 0
    monkeypatch.setattr(language_model("smollm2-135m"), "_load", None)
    xr.testing.assert_identical(run, wb.simulate(study))


def test_the_wording_of_a_broadcast_decides_its_effect():
    messages = {"left": wb.interventions.Broadcast(LEFT[1], at=2), "right": wb.interventions.Broadcast(RIGHT[1], at=2)}
    assert wb.compare(worded(), messages, replicates=4).contrast("right", "left").summary().loc["mean", "low"] > 0


def test_narratives_of_a_run():
    run = wb.simulate(worded(), replicates=2)
    found = wb.narratives(run, count=3)
    assert found["prevalence"].dims == ("replicate", "step", "narrative")
    np.testing.assert_allclose(found["prevalence"].sum("narrative") + found["unassigned"], 1)
    assert found["n"].sum() == run["action"].isin(["post", "reply", "repost"]).sum()
    assert set(found["example"].values) <= set(run["text"].values)

import re

import numpy as np
import pytest
from helpers import Scripted, coded, events, preset, worded
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.engine.probe import Probe
from workbench.engine.probing import balanced_chances

PROBES = {
    "trust": {
        "question": "Do you trust the others?",
        "opposite": "Do you distrust the others?",
        "steps": [0, 1],
        "sample": 2,
    },
    "mood": {"question": "How do you feel?", "kind": "text", "steps": [1], "sample": 2},
}
SMALL = {
    "feed": lambda: worded(scenario__agents=20, simulator__steps=3),
    "forum": lambda: preset("forum", scenario__agents=10, simulator__steps=2, environment__threads=1),
    "town": lambda: preset(
        "town",
        scenario__agents=3,
        simulator__steps=2,
        simulator__start=20,
        environment__interviewed=1,
        environment__drafts=1,
    ),
    "games": lambda: preset("dictator", scenario__agents=4, scenario__persona="a {sex}"),
    "commons": lambda: preset("commons", scenario__agents=50, simulator__steps=3),
}


def asked(model, study=None, **probe):
    study = (study or coded(scenario__agents=6, simulator__steps=1)).replace(
        {"model.language": model.name, "evaluation.probes.q": {"question": "Well?"} | probe}
    )
    return wb.simulate(study)


@pytest.mark.slow
@pytest.mark.parametrize("world", SMALL)
def test_probing_with_the_real_model_changes_no_trajectory(world, tmp_path):
    study = SMALL[world]()
    plain, probed = wb.simulate(study), wb.simulate(study.replace({"evaluation.probes": PROBES}))
    assert probed.drop_dims("probe").equals(plain)
    wb.save(probed, tmp_path / "run.nc")
    assert wb.load(tmp_path / "run.nc").identical(probed)
    table = wb.measures.probes(probed)
    assert table.groupby("probe").size().to_dict() == {"mood": 2, "trust": 4}
    assert table.query("probe == 'trust'")["value"].between(0.01, 0.99).all()
    assert any(table.query("probe == 'mood'")["answer"])
    assert probed.attrs["model_sha256"]


def test_a_probe_that_touched_memories_would_be_caught(scripted, monkeypatch):
    from workbench.worlds.town.world import Town

    study = SMALL["town"]().replace({"model.language": scripted().name})
    monkeypatch.setattr(
        Town, "recollections", lambda town, agents, q: town.minds.in_mind(agents.tolist(), [q] * len(agents))
    )
    assert not events(wb.simulate(study.replace({"evaluation.probes": PROBES}))).equals(events(wb.simulate(study)))


@pytest.mark.parametrize("probe", [{}, {"kind": "choice", "options": ["tea", "coffee", "milk"]}])
def test_a_model_that_picks_the_first_option_gets_even_chances_and_a_large_wobble(scripted, probe):
    model = scripted(lambda context, option: 5.0 * (re.search(r'(Options:|could say) "([^"]*")', context)[2] == option))
    table = wb.measures.probes(asked(model, **probe), "q")
    chances = table.filter(like="p(")
    assert np.allclose(chances, 1 / chances.shape[1])
    assert (table["wobble"] > 0.45).all()


def test_the_opposite_wording_cancels_agreeing_and_keeps_a_real_view(scripted):
    model = scripted(lambda context, option: (option == 'yes"') * (3 + (1 if "good" in context else -1)))
    alone = asked(model, question="Is it good?")
    both = asked(model, question="Is it good?", wordings=["It is good, no?"], opposite="Is it bad?")
    assert np.allclose(wb.measures.probes(alone)["value"], 1 / (1 + np.exp(-4)))
    assert np.allclose(wb.measures.probes(both)["value"], 1 / (1 + np.exp(-1)))


@given(st.lists(st.text("abc", min_size=1), min_size=2, max_size=6, unique=True))
def test_every_option_stands_first_equally_often(options):
    model = Scripted("indifferent", lambda context, option: 0.0, None)
    balanced_chances(model, Probe(question="Which?", kind="choice", options=options), [""])
    assert sorted(re.search(r'"(\w+)"', prompt)[1] for prompt in model.prompts) == sorted(options * 2)


def test_a_probe_is_a_metric_for_effects_and_for_polarization(scripted):
    model = scripted(
        lambda context, option: 9.0 * (option == ('high"' if "extremely conservative" in context else 'low"'))
    )
    probe = {"question": "Well?", "kind": "scale", "options": ["low", "mid", "high"], "sample": 40}
    study = coded(scenario__agents=40, simulator__steps=2, model__language=model.name, evaluation__probes={"q": probe})
    effect = wb.counterfactual(study, wb.interventions.Commit(7, share=1), replicates=2)
    extreme = (effect.control["opinion"].isel(step=-1) == 7).mean().item()
    assert effect.summary(["q", "q=high"])["mean"].tolist() == pytest.approx([2 * (1 - extreme), 1 - extreme], abs=0.01)
    assert wb.polarization(effect.treated, probe="q")["mean"].values.ravel().tolist() == [3, 3]
    assert wb.plots.effect(effect, "q") is not None


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        ({"kind": "choice"}, "at least two options"),
        ({"options": ["a", "b"]}, "takes no options"),
        ({"steps": [99]}, "raise simulator.steps"),
        ({"kind": "text", "opposite": "No?"}, "has no opposite"),
    ],
)
def test_a_bad_probe_is_refused_before_the_model_is_asked(scripted, probe, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        asked(model := scripted(), **probe)
    assert model.prompts == []

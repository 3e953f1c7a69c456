"""Effects that could be wrong without a word."""

import re

import numpy as np
import pytest
from helpers import coded, preset

import workbench as wb
from workbench.engine.loop import Replicate
from workbench.engine.run import assemble
from workbench.experiments.effect import Effect

do = wb.interventions


def test_the_effect_by_group_follows_each_replicates_groups():
    arms = []
    for plans in ([], [do.Commit(7, group="Democrat")]):
        studies = [coded(scenario__interventions=plans, model__openness=0, simulator__seed=seed) for seed in (1, 2, 3)]
        arms.append(assemble(studies[0], [Replicate(study, 0).finished() for study in studies]))
    table = Effect(*arms).by_group()
    assert (
        table.loc["Republican", "mean"] == table.loc["Independent", "mean"] == 0 and table.loc["Democrat", "mean"] > 3
    )


def test_the_effect_by_group_takes_a_probe(scripted):
    model = scripted(lambda context, answer: 3.0 * (answer == 'yes"') * ("extremely conservative\n" in context.lower()))
    study = coded(model__language=model.name, model__openness=0, evaluation__probes={"keen": {"question": "Keen?"}})
    table = wb.counterfactual(study, do.Commit(7, group="Democrat"), replicates=2).by_group("keen")
    assert table.loc["Democrat", "mean"] > 0.3 and table.loc["Republican", "mean"] == 0


@pytest.mark.parametrize(
    "study", [preset("commons"), preset("dictator", model__mind="coded"), coded(environment__follows=0)]
)
def test_the_most_connected_need_ties(study):
    class Nudge(wb.extend.Intervention):
        def apply(self, world, agents): ...

    with pytest.raises(wb.WorkbenchError, match="has no ties"):
        wb.simulate(study.replace({"scenario.interventions": [Nudge(most_connected=3)]}))


def test_an_effect_says_how_many_read_a_message():
    message = do.Broadcast("Hello.", opinion=7, at=3, until=4)
    effect = wb.counterfactual(coded(scenario__agents=300, environment__reposting=0), message, replicates=10)
    assert effect.reach.tolist() == pytest.approx([1, 1 - np.exp(-0.3)], abs=0.025)
    assert re.search(r"aimed at 100% of people, and 2\d% read it", repr(effect))
    assert "read it" not in repr(wb.counterfactual(coded(), do.Rerank("random"), replicates=2))
    assert "Fewer will have read it" in repr(
        wb.counterfactual(coded(simulator__record="opinions"), message, replicates=2)
    )
    bots = wb.counterfactual(coded(), do.Bots(2, opinion=7, share=0.5), replicates=2)
    assert bots.reach["targeted"] == 0.5 and 0 < bots.reach["read"] < 1


def test_sweeping_over_games_is_explained():
    with pytest.raises(wb.WorkbenchError, match=r"other outcomes, and no accepted or offer\. .* apart"):
        wb.sweep(preset("ultimatum", model__mind="coded"), {"environment.game": ["ultimatum", "dictator"]})


def test_a_comparison_says_that_it_corrected_for_several_arms():
    arms = wb.compare(preset("commons", simulator__steps=3), do.Payment(0), doses={"amount": [0.1, 0.2]}, replicates=2)
    assert "the 97.5% interval to exclude zero (Bonferroni" in repr(arms)

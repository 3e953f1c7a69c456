import numpy as np
import pytest
import xarray as xr
from helpers import coded
from scipy import stats

import workbench as wb

Broadcast, Rerank = wb.interventions.Broadcast, wb.interventions.Rerank


@pytest.mark.parametrize("nothing", [Rerank("engagement", at=3), Broadcast("Hello", opinion=7, share=0), []])
def test_an_intervention_that_changes_nothing_gives_exactly_zero(nothing):
    effect = wb.counterfactual(coded(), nothing, replicates=3)
    assert (effect.summary()[["mean", "low", "high"]] == 0).all(axis=None)
    assert effect.control.drop_vars("targeted").equals(effect.treated.drop_vars("targeted"))


@pytest.mark.parametrize("change", [Rerank("chronological", at=4), Broadcast("Hello", opinion=7, at=4)])
def test_arms_are_identical_until_the_intervention_and_differ_after(change):
    effect = wb.counterfactual(coded(), change, replicates=3)
    differs = (effect.control["opinion"] != effect.treated["opinion"]).any(["replicate", "agent"])
    assert differs.values.tolist() == [False] * 5 + [True] * 6


def test_a_broadcast_pulls_its_way_with_the_interval_of_a_paired_t_test():
    effect = wb.counterfactual(coded(), Broadcast("Hello", opinion=7), replicates=6)
    treated, control = (run["opinion"].astype(float).mean("agent")[:, -1] for run in (effect.treated, effect.control))
    row = effect.summary().loc["mean"]
    np.testing.assert_allclose(
        row[["low", "high"]].astype(float), stats.ttest_rel(treated, control).confidence_interval()
    )
    assert row["low"] > 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rerank("chronological", at=10), "starts outside the run"),
        (lambda: Rerank("chronological", at=5, until=5), "ends before"),
        (lambda: Rerank("chronological", at="2020-01-01"), "in that form too"),
        (lambda: Rerank("cronological"), "Did you mean 'chronological'"),
        (lambda: Rerank("random", group="Democrats"), "Did you mean 'Democrat'"),
        (lambda: Broadcast("Hello"), "cannot read"),
        (lambda: Broadcast("Hello", opinion=9), "off the scale"),
        (lambda: Broadcast("Hello", share=30), "less than or equal to 1"),
    ],
)
def test_an_intervention_that_cannot_work_is_refused(make, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.counterfactual(coded(), make(), replicates=2)


@pytest.mark.slow
def test_workers_do_not_change_a_run_and_receive_the_users_functions():
    @wb.register("ranker")
    def oldest(posts):
        return posts.age

    study = coded(environment__ranker="oldest")
    xr.testing.assert_equal(
        wb.simulate(study.replace({"simulator.workers": 2}), replicates=4), wb.simulate(study, replicates=4)
    )

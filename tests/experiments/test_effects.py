import runpy

import holoviews as hv
import numpy as np
import pytest
import xarray as xr
from helpers import ROOT, coded, on_ties, worded
from scipy import stats

import workbench as wb
from workbench.experiments.fitted import FittedEffect
from workbench.statistics import sample_needed

do = wb.interventions
MESSAGE = do.Broadcast("Hello", opinion=7, at=2)


@pytest.mark.slow
def test_intervals_cover_a_known_effect_and_intervals_over_agents_do_not():
    coverage = runpy.run_path(ROOT / "benchmarks" / "interventions.py")["coverage"](studies=150)
    assert 0.9 <= coverage["over replicates"] <= 0.99
    assert not 0.9 <= coverage["over agents"] <= 0.99


def test_by_group_and_at_a_time():
    effect = wb.counterfactual(
        coded(model__peer_gain=1, environment__reposting=0),
        MESSAGE.model_copy(update={"group": "Democrat"}),
        replicates=6,
    )
    groups = effect.by_group()
    assert groups.loc["Democrat", "low"] > groups.loc["Republican", "high"]
    sizes = effect.control["group"].to_series().value_counts(normalize=True)
    assert (groups["mean"] * sizes).sum() == pytest.approx(effect.summary().loc["mean", "mean"])
    assert (effect.summary(at=2) == 0).all(axis=None)


def test_spillover_along_a_chain_is_what_the_rule_implies():
    @wb.register("predicate")
    def head(people):
        return people.index == 0

    chain = on_ties(
        [(0, 1), (1, 2), (2, 3), (3, 4), (5, 6)],
        [0] * 7,
        model__mind="degroot",
        simulator__steps=2,
        simulator__record="everything",
    )
    table = wb.counterfactual(chain, do.Commit(7, where="head"), replicates=2).spillover()
    assert table["mean"].to_dict() == pytest.approx(
        {"targeted": 6, "1": 2.25, "2": 0.375, "3 or more": 0, "unreachable": 0}
    )
    assert table["people"].tolist() == [1, 1, 1, 2, 2]


def test_replicates_needed_match_cohens_tables_and_have_their_power():
    assert (sample_needed(0.5, 1, 0.8, arms=1), sample_needed(0.5, 2, 0.8, arms=2)) == (34, 64)
    trials = np.random.default_rng(0).normal(0.5, 1, (4000, 34))
    assert (stats.ttest_1samp(trials, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.025)
    needed = wb.counterfactual(coded(model__peer_gain=0.2), do.Rerank("random"), replicates=12).replicates_needed(0.05)
    assert needed["paired"] < needed["unpaired"]


@pytest.mark.slow
def test_arms_are_ranked_doses_ordered_and_both_saved_and_drawn(tmp_path):
    arms = wb.compare(coded(), {"up": MESSAGE, "none/zero": [], "down": do.Broadcast("Bye", opinion=1)}, replicates=4)
    assert arms.table("mean")["clear"].to_dict() == {"down": True, "none/zero": False, "up": True}
    doses = wb.compare(coded(), MESSAGE, doses={"share": [0, 0.3, 1]}, replicates=4)
    assert doses.table("mean")["mean"].is_monotonic_increasing and doses.table("mean")["mean"][0] == 0
    for result in (arms, doses):
        wb.save(result, tmp_path / "arms.nc")
        assert wb.load(tmp_path / "arms.nc").table().equals(result.table())
        assert hv.render(wb.plots.arms(result), backend="bokeh").renderers


def test_a_fork_leaves_parent_and_sibling_alone_and_refuses_a_parent_it_cannot_replay(tmp_path):
    wb.save(wb.simulate(coded(), replicates=2), tmp_path / "parent.nc")
    parent, on_disk = wb.load(tmp_path / "parent.nc"), (tmp_path / "parent.nc").read_bytes()
    first = wb.counterfactual(parent, MESSAGE)
    kept = first.treated.copy(deep=True)
    second = wb.counterfactual(first.treated, do.Ban(share=0.5, at=6))
    second.control["opinion"][:] = 0
    xr.testing.assert_identical(first.treated, kept)
    xr.testing.assert_identical(first.control, parent.assign_attrs(experiment_aims_at="mean"))
    assert (tmp_path / "parent.nc").read_bytes() == on_disk
    assert second.treated["opinion"][:, :7].equals(kept["opinion"][:, :7])
    parent["opinion"][0, 3, 0] += 1
    with pytest.raises(wb.WorkbenchError, match="differs at step 3"):
        wb.counterfactual(parent, MESSAGE)


def test_parameter_uncertainty_is_told_from_luck():
    def effect(parameter_sd, informed=True, prior=None):
        random = np.random.default_rng(int(parameter_sd * 10))
        values = np.repeat(random.normal(1, parameter_sd, 300), 2) + random.normal(0, 0.3, 600)
        control = xr.Dataset({"y": (("replicate", "step"), np.zeros((600, 1)))}, {"replicate": range(600), "step": [0]})
        return FittedEffect(control, control + values[:, None], prior, informed)

    wb.register("metric", "y")(lambda run: run["y"])
    row = effect(0.5, prior=effect(2)).summary(["y"]).iloc[0]
    assert row[["parameter_sd", "noise_sd", "low", "high"]].tolist() == pytest.approx([0.5, 0.3, 0, 2], abs=0.13)
    assert row["verdict"] == "estimated"
    for unnarrowed in (effect(0.5, prior=effect(0.51)), effect(0.5, informed=False, prior=effect(2))):
        assert unnarrowed.summary(["y"])["verdict"].item() == "assumed, not estimated"


@pytest.mark.slow
def test_an_effect_from_a_fit(fit, tmp_path):
    effect = wb.counterfactual(fit, do.Rerank("chronological", at=1984), replicates=8)
    drawn = effect.control["drawn"].sel(parameter="model.drift").values
    assert (drawn[::2] == drawn[1::2]).all() and set(drawn) <= set(fit.posterior["model.drift"].values.ravel())
    assert (effect.differences().sel(step=slice(10)) == 0).all()
    assert effect.summary().loc["group_gap", "verdict"] == "assumed, not estimated"
    assert effect.by_group().notna().all(axis=None)
    wb.save(effect, tmp_path / "effect.nc")
    assert wb.load(tmp_path / "effect.nc").summary().equals(effect.summary())


@pytest.mark.slow
def test_a_small_live_run_checks_a_distilled_effect():
    study = worded(
        model__peer_gain=3, model__openness=3, environment__posting=0.1, environment__replying=0, model__drafts=1
    )
    effect = wb.counterfactual(study, do.Broadcast("I am a conservative, and we should cut taxes.", at=3), replicates=3)
    assert effect.live_check(agents=6, steps=1, replicates=4).loc["live, small", "verdict"].startswith("same sign")


def test_a_sweep_is_simulate_at_each_point(tmp_path):
    swept = wb.sweep(coded(), {"model.peer_gain": [0, 2], "environment.ranker": ["random", "similarity"]}, replicates=2)
    alone = wb.polarization(wb.simulate(coded(model__peer_gain=2, environment__ranker="random"), replicates=2))
    np.testing.assert_allclose(
        swept["variance"].sel({"model.peer_gain": 2, "environment.ranker": "random"}), alone["variance"]
    )
    wb.save(swept, tmp_path / "sweep.nc")
    assert wb.load(tmp_path / "sweep.nc").equals(swept)
    assert hv.render(wb.plots.sweep(swept), backend="bokeh").renderers
    effects = wb.sweep(coded(), {"model.peer_gain": [0, 2]}, intervention=MESSAGE)["mean"].isel(step=-1, replicate=0)
    assert effects[0] == 0 < effects[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "column", "expected"), [("sobol", "ST", [0.8, 0.2, 0]), ("morris", "mu_star", [1.2, 0.6, 0])]
)
def test_sensitivity_of_a_known_linear_function(method, column, expected):
    wb.register("mind", "linear")(lambda view, a=0, b=0, c=0: 0 * view.position + 0.4 * a + 0.2 * b)
    study = coded(model__mind="linear", model__openness=100, simulator__steps=1, scenario__agents=5)
    ranges = {f"model.options.{name}": (0, 1) for name in "abc"}
    table = wb.sensitivity(study, ranges, metric="mean", method=method, samples=32)
    assert table[column].tolist() == pytest.approx(expected, abs=0.1)

import numpy as np
import pytest
import xarray as xr
from helpers import coded
from scipy.special import softmax

import workbench as wb
from workbench.engine.run import table_of

STILL = {
    "model__peer_gain": 0,
    "model__persona_gain": 0,
    "scenario__agents": 6000,
    "simulator__record": "opinions",
}


def shares(run, step, group):
    opinions = run["opinion"].sel(step=step).values[:, run["group"] == group]
    return np.bincount(opinions.round().astype(int).ravel() - 1, minlength=7) / opinions.size


def test_the_same_seed_gives_the_same_run_and_replicates_differ():
    run = wb.simulate(coded(), replicates=3)
    xr.testing.assert_identical(run, wb.simulate(coded(), replicates=3))
    assert run["opinion"][0].equals(wb.simulate(coded())["opinion"][0])
    assert (run["opinion"][0] != run["opinion"][1]).mean() > 0.5
    assert (run["opinion"][0] != wb.simulate(coded(simulator__seed=2))["opinion"][0]).mean() > 0.5


def test_with_no_gains_the_distribution_holds_and_people_stay_themselves():
    def retest(run):
        within = run["opinion"][0].groupby(run["group"]) - run["opinion"][0].groupby(run["group"]).mean()
        return np.corrcoef(within[0], within[-1])[0, 1]

    run = wb.simulate(coded(**STILL, simulator__steps=20))
    survey = wb.history("gss-ideology")["share"].sel(time=2018, group="Democrat")
    np.testing.assert_allclose(shares(run, 0, "Democrat"), survey, atol=0.002)
    np.testing.assert_allclose(shares(run, 20, "Democrat"), survey, atol=0.02)
    assert retest(run) == pytest.approx(0.7, abs=0.03)
    assert abs(retest(wb.simulate(coded(**STILL, simulator__steps=20, model__anchor=0)))) < 0.05
    assert (wb.simulate(coded(**STILL, model__anchor=1))["opinion"].diff("step") == 0).all()


@pytest.mark.parametrize("step_length", [1, 0.5])
def test_drift_relaxes_as_theory_says_whatever_the_step(step_length):
    steps = round(3 / step_length)
    run = wb.simulate(
        coded(**STILL, model__drift=1.5, simulator__step_length=step_length, simulator__steps=steps),
        replicates=2,
    )
    start = shares(run, 0, "Democrat")
    end = softmax(np.log(start) + 1.5 * np.linspace(-1, 1, 7))
    expected = end + (start - end) * np.exp(-0.3 * 3)
    np.testing.assert_allclose(shares(run, steps, "Democrat"), expected, atol=0.015)
    np.testing.assert_allclose(
        run["expected_share"].sel(group_name="Democrat")[:, -1].mean("replicate"), expected, atol=0.01
    )
    assert np.abs(start - expected).max() > 0.05


def test_halving_the_step_leaves_a_society_with_peers_the_same_within_noise():
    def gap(step_length, steps):
        pace = {"simulator.step_length": step_length, "simulator.steps": steps}
        study = coded(scenario__agents=1500, model__persona_gain=0.3, **pace)
        return wb.polarization(wb.simulate(study, replicates=4), measures=["group_gap"])["group_gap"].mean("replicate")

    coarse, fine = gap(1, 8), gap(0.5, 16)
    assert abs(coarse[-1] - fine[-1]) < 0.08 < abs(coarse[-1] - coarse[0]) / 4


def test_homophily_sets_the_share_of_ties_within_groups():
    for homophily in (0, 0.8):
        run = wb.simulate(coded(scenario__agents=2000, simulator__steps=1, environment__homophily=homophily))
        ties, group = table_of(run, "tie").query("first == 0"), run["group"].values
        by_chance = (run["group_share"][0, 0] ** 2).sum().item()
        assert (group[ties["source"]] == group[ties["target"]]).mean() == pytest.approx(
            homophily + (1 - homophily) * by_chance, abs=0.015
        )


def test_personas_follow_the_population_table():
    run = wb.simulate(coded(scenario__agents=5000, simulator__steps=1, scenario__period="1974-1980"))
    democrats = run["persona"].values[run["group"] == "Democrat"]
    young_graduates = np.mean(democrats == "a 24-year-old Democrat woman with a college degree")
    assert young_graduates == pytest.approx(0.01086 / 0.54, abs=0.003)


def test_a_chronological_feed_holds_only_what_followed_accounts_put_out():
    def from_strangers(ranker):
        still = {"environment__following": 0, "environment__unfollowing": 0, "environment__reposting": 0}
        run = wb.simulate(coded(environment__ranker=ranker, **still))
        ties = set(table_of(run, "tie")[["source", "target"]].itertuples(index=False, name=None))
        reads = table_of(run, "event").query("action == 'read'")
        return np.mean(
            [(reader, author) not in ties for reader, author in zip(reads["agent"], reads["other"], strict=True)]
        )

    assert from_strangers("chronological") == 0 < from_strangers("engagement")


def test_the_log_reads_as_sentences():
    log = wb.action_log(wb.simulate(coded()), agent=5, limit=None)
    assert "Step " in log
    assert {line.split()[1] for line in log.splitlines() if line.startswith("  ")} == {"5"}
    assert "reconsiders and holds" in log

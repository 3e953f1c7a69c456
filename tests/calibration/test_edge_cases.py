"""Fits that could be wrong without a word."""

import importlib
import sys

import numpy as np
import pytest
from helpers import coded

import workbench as wb
from workbench.calibration.backtest import _resolved
from workbench.calibration.emulator.bank import _key
from workbench.engine.priors import FAMILIES, Prior

do = wb.interventions


NOTEBOOK = """
import functools, numpy as np, pandas as pd, workbench as wb
WEIGHTS, TABLE = np.zeros(5000), pd.DataFrame({"a": [1, 2]})
@functools.cache
def deep(): return 1
class Rule:
    power = 2
    def weigh(self, age): return age ** self.power * deep()
rule, unrelated = Rule(), 1
def helper(posts): return [rule.weigh(posts.age) for _ in "a"][0] + WEIGHTS[2500] + TABLE["a"].sum()
@wb.register("ranker", "edited")
def ranker(posts): return helper(posts) + nearby.bonus()
"""


@pytest.mark.parametrize(
    "edit",
    [
        "def helper(posts): return posts.age",
        "WEIGHTS[2500] = 1",
        "TABLE.loc[0, 'a'] = 3",
        "Rule.power = 3",
        "rule.power = 3",
        "deep = functools.cache(lambda: 2)",
        "nearby.bonus = lambda: 5",
        "nearby.SIZE = 5",
    ],
)
def test_editing_anything_that_a_function_reads_earns_a_new_bank(edit, tmp_path, monkeypatch):
    (tmp_path / "nearby.py").write_text("SIZE = 1\ndef bonus():\n    return SIZE\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "nearby", raising=False)
    keys = []
    for cells in (NOTEBOOK, f"\n\n{NOTEBOOK}\nunrelated = 2", f"{NOTEBOOK}\n{edit}"):
        exec(cells, {"__name__": "__main__", "nearby": importlib.import_module("nearby")})
        keys.append(_key(coded(environment__ranker="edited", simulator__steps=1), []))
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.slow
def test_a_discrepancy_prior_is_honoured_wherever_it_lies(fit):
    for lower, upper, method in ((1, 2, "refitted"), (0.1, 0.101, "reweighted")):
        moved = fit.reweight({"discrepancy": {"family": "Uniform", "lower": lower, "upper": upper}})
        assert moved.posterior.attrs["method"] == method
        assert lower <= moved.posterior["discrepancy"].min() <= moved.posterior["discrepancy"].max() <= upper


@pytest.mark.slow
def test_a_transfer_converts_rates_to_the_new_unit_of_time():
    yearly = wb.history("gss-ideology").isel(time=slice(3)).assign_coords(time=[2018, 2019, 2020])
    small = {"model.mind": "coded", "scenario.agents": 60, "evaluation.bank": 32, "evaluation.draws": 100}
    fit = wb.calibrate(wb.study("partisan-sorting", small), yearly)
    moved = fit.transfer(wb.history("covid-approval").isel(time=slice(6)))
    weeks = 365.25 / 7
    assert moved.study.simulator.time_unit == "week"
    assert moved.posterior["model.openness"].mean().item() == pytest.approx(
        fit.posterior["model.openness"].mean().item() / weeks, rel=0.05
    )
    assert moved.posterior["model.peer_gain"].mean().item() == pytest.approx(
        fit.posterior["model.peer_gain"].mean().item(), rel=0.05
    )
    assert (moved.study.environment.posting, moved.study.environment.post_lifetime) == pytest.approx(
        (0.3 / weeks, 3 * weeks)
    )
    assert moved.priors["model.openness"].scipy().median() == pytest.approx(np.exp(-3) / weeks)


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"Beta"}))
def test_a_prior_in_other_units_has_the_same_quantiles(family):
    values = {"mu": 0.3, "sigma": 0.5, "lower": 0.1, "upper": 2, "alpha": 2, "beta": 3, "lam": 4, "nu": 5}
    prior = Prior(family=family, parameters={name: values[name] for name in FAMILIES[family][0]})
    np.testing.assert_allclose(prior.times(52).scipy().ppf([0.1, 0.9]), 52 * prior.scipy().ppf([0.1, 0.9]))


@pytest.mark.parametrize("candidate", ["no interaction", "switching", "discrepancy alone"])
@pytest.mark.parametrize("mind", ["coded", "degroot"])
def test_a_backtests_null_candidates_have_no_peer_influence(candidate, mind):
    prior = {"model.out_group_gain": {"family": "Normal", "mu": 0, "sigma": 1}}
    study = coded(model__mind=mind, model__out_group_gain=-2, evaluation__priors=prior)
    null = study.replace(_resolved(candidate, study)[candidate])
    assert not wb.counterfactual(null, do.Rerank("random"), replicates=2).differences().any()
    assert "model.out_group_gain" not in null.evaluation.priors

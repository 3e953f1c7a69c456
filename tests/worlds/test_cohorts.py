"""Cohort replacement and sorting, against what arithmetic says they must do."""

import numpy as np
import pytest
from helpers import coded
from scipy.special import expit

import workbench as wb

STILL = {"model.persona_gain": 0, "model.peer_gain": 0, "model.anchor": 0, "model.openness": 50}
YES_OR_NO = {"question": "Yes?", "labels": ["no", "yes"]}
EVEN = {name: {"start": [0.5, 0.5]} for name in ("Left", "Right")}


def share_of_yes(**overrides):
    settings = {"scenario.topic": YES_OR_NO, "scenario.groups": EVEN, "scenario.agents": 400} | STILL | overrides
    return wb.simulate(wb.study(coded(), settings))["expected_share"].values[0, :, :, 1]


def test_the_old_give_way_to_the_young():
    cohorts = [{"age": age, "size": 1, "lean": lean} for age, lean in [(25, 1), (35, 1), (65, -1), (75, -1)]]
    cohorts += [{"age": 40, "lean": 1}, {"age": 60, "lean": -1}]
    turning = {"scenario.cohorts": cohorts, "scenario.replacement": 0.025}
    young = 0.5 + 0.025 * np.arange(11)
    expected = young * expit(2) + (1 - young) * expit(-2)
    np.testing.assert_allclose(share_of_yes(**turning).mean(axis=1), expected, atol=0.005)
    np.testing.assert_allclose(share_of_yes(**turning, **{"scenario.cohort_weight": 0}), 0.5)


def test_cohorts_that_differ_still_start_and_stay_at_the_surveys_shares():
    cohorts = [{"age": 25, "size": 3, "lean": 1}, {"age": 75, "size": 1, "lean": -1}]
    lopsided = {"scenario.cohorts": cohorts, "scenario.groups": {"All": {"start": [0.1, 0.9]}}}
    np.testing.assert_allclose(share_of_yes(**lopsided), 0.9, atol=0.001)


@pytest.mark.parametrize(
    "sorting",
    [
        {"scenario.ideology": {"Left": -0.5, "Right": 0.5}, "scenario.alignment": 0.1},
        {"scenario.groups.Left.lean": -1, "scenario.groups.Right.lean": 1, "model.persona_growth": 0.05},
    ],
)
def test_groups_part_at_the_rate_of_sorting(sorting):
    expected = expit(2 * np.outer(0.05 * np.arange(11), [-1, 1]))
    np.testing.assert_allclose(share_of_yes(**sorting), expected, atol=1e-6)


def test_an_ideology_for_no_group_is_refused():
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'Left'"):
        share_of_yes(**{"scenario.ideology": {"Lef": 1}})

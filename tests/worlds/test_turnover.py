"""Three ways for a gap to widen with no persuasion."""

import numpy as np
import pytest
from helpers import coded

import workbench as wb

FROZEN = {"model.openness": 0, "scenario.agents": 4000, "simulator.record": "opinions"}


def gap(run):
    return wb.polarization(run, measures=["group_gap"])["group_gap"][0].values


def test_switching_widens_the_gap_though_no_one_changes_opinion():
    run = wb.simulate(coded(**FROZEN, scenario__switching=0.1, scenario__sorting=6))
    assert (run["opinion"].diff("step") == 0).all()
    assert gap(run)[-1] > gap(run)[0] + 0.4
    assert gap(wb.simulate(coded(**FROZEN, scenario__switching=0.1, scenario__sorting=0)))[-1] == pytest.approx(
        gap(run)[0] / np.e, abs=0.15
    )


def test_cohorts_are_replaced_at_their_rate_and_bring_their_own_lean():
    run = wb.simulate(
        coded(**FROZEN | {"simulator.record": "everything"}, scenario__replacement=0.05, scenario__cohort_gain=2)
    )
    replaced = np.unique(run["event_agent"].values[run["action"] == "replace"])
    assert len(replaced) / 4000 == pytest.approx(1 - np.exp(-0.5), abs=0.025)
    assert gap(run)[-1] > gap(run)[0] + 0.4


def test_a_cue_moves_only_its_audience_from_its_date_and_fades():
    cue = {"at": 3, "push": 3, "groups": {"Republican": 1}, "half_life": 1}
    quiet = {"model.peer_gain": 0, "model.openness": 2, "scenario.agents": 1000}
    shift = (
        wb.simulate(coded(**quiet, **{"scenario.cues.speech": cue}))["opinion"]
        - (run := wb.simulate(coded(**quiet)))["opinion"]
    )
    means = shift[0].groupby(run["group"]).mean()
    assert (means.sel(group="Democrat") == 0).all() and (means.sel(step=slice(3)) == 0).all()
    assert means.sel(group="Republican", step=4) > 0.7 > 0.1 > means.sel(group="Republican", step=10)

"""No invented figure is an input to a poll, a pretest or a plan."""

import pandas as pd
import pytest
from helpers import shown

import workbench as wb
from widgets import Pollster

POLICE = wb.Question("How much do you trust the police?", ["not at all", "a little", "a lot"])
NEWS = {"control": "", "rescue": "Police officers pulled a family from a burning house last night."}


def test_with_no_totals_a_poll_gives_only_differences():
    poll = wb.ask(people := wb.respondents(), {"police": POLICE})
    sizes = pd.Series(people.weights).groupby(people.split("group"), observed=True).sum()
    assert sizes.to_numpy() @ poll.crosstab("police").to_numpy() == pytest.approx([0, 0, 0], abs=1e-9)
    assert "predicted" not in poll.table("police") and "0.33" not in repr(poll)
    assert wb.pretest(people, NEWS, POLICE).summary()["mean"].isna().all()


def test_the_pollster_starts_with_no_totals():
    pollster = Pollster()
    assert pollster.wait().totals == {} and "totals that you gave" not in shown(pollster)


def test_a_pilots_control_sets_the_level():
    pilot = {"control": [3] * 38 + [2] * 2, "rescue": [3] * 39 + [2]}
    with_totals, alone = (
        wb.pretest(wb.respondents(), NEWS, POLICE, pilot=pilot, totals=each) for each in ([0.2, 0.5, 0.3], None)
    )
    assert with_totals.summary().equals(alone.summary()) and alone.summary().loc["control", "mean"] == pytest.approx(
        2.95, abs=0.001
    )


def test_a_study_is_planned_only_for_an_effect_that_the_user_names():
    test = wb.pretest(wb.respondents(), NEWS, POLICE)
    with pytest.raises(wb.WorkbenchError, match="Name the smallest effect"):
        test.people_needed()
    # With no level known the SD is the largest possible, 1 point here. Cohen's tables give 64 for half of that.
    assert test.people_needed(effect=0.5)["people"].item() == 64


@pytest.mark.parametrize(
    ("column", "values", "is_political"),
    [
        ("major", ["Liberal arts", "Engineering"], False),
        ("religion", ["Conservative Protestant", "Liberal Protestant", "Catholic"], False),
        ("synagogue", ["Conservative", "Reform", "Orthodox"], False),
        ("vote", ["Strong Democrat", "Leans Republican", "Independent"], True),
    ],
)
def test_only_a_party_or_an_ideology_gets_party_sized_gaps(column, values, is_political):
    (trait,) = wb.respondents(pd.DataFrame({column: values}), f"someone who is {{{column}}}").traits
    assert trait.is_political is is_political

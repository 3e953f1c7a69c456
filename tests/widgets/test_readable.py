"""What a view shows can be read rightly, and is not worked out twice."""

import networkx as nx
import pandas as pd
import pytest
from helpers import coded, enter, shown

import workbench as wb
from widgets import Explorer, Launcher
from workbench.plots.drawing import Drawing


def test_a_polls_report_has_the_real_shares(scripted):
    survey = pd.DataFrame({"party": ["Green", "Labour"] * 20, "trams": ["no"] * 11 + ["yes"] * 29})
    people = wb.respondents(survey, "a {party} voter")
    poll = wb.ask(people, {"trams": wb.Question("More trams?", ["no", "yes"])}, model=scripted(chats=True).name)
    assert poll.report().tables["More trams?"]["Real"].tolist() == pytest.approx([11 / 40, 29 / 40])
    assert "Real" in repr(poll) and "Real" in poll._repr_html_()


def test_chance_does_not_fill_the_axis():
    run = wb.simulate(wb.study("ultimatum"))
    axis = Drawing.of(wb.plots.measure(run, "offer")).y
    assert axis.high - axis.low > 2 * float(run["offer"].max() - run["offer"].min()) and axis.high - axis.low > 4


def test_a_search_is_trimmed():
    explorer = Explorer(wb.simulate(wb.study("ultimatum", {"model.mind": "coded"})))
    enter(explorer, "Search the log", "offer 50")
    found = shown(explorer)
    enter(explorer, "Search the log", "  offer 50 ")
    assert shown(explorer) == found and "matching actions" in found


def test_a_run_that_keeps_only_shares_is_shown_with_no_error():
    launcher = Launcher(coded(simulator__record="shares"))
    run = launcher.wait()
    assert "How far to trust it" in shown(launcher) and "kept" in shown(Explorer(run))


def test_homophily_is_not_folded_away():
    assert "Homophily" in str(Launcher("echo-chamber")._html()).partition("<details")[0]


def test_a_column_is_split_once():
    people = wb.respondents()
    assert people.split("party") is people.split("party")


def test_a_network_is_laid_out_once_for_all_who_see_it(monkeypatch):
    run = wb.simulate(coded(scenario__agents=37))
    first = shown(Explorer(run))
    monkeypatch.setattr(nx, "spring_layout", None)
    assert shown(Explorer(run.copy(deep=True))) == first and "Who follows whom" in first

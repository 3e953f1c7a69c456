import numpy as np
import pandas as pd
import pytest
from helpers import coded

import workbench as wb


def everyones(run):
    return pd.concat(wb.measures.decisions(run, agent) for agent in run["agent"].values)


def test_the_parts_add_up_and_match_the_logit_worked_by_hand():
    topic = {"question": "?", "labels": ["no", "yes"]}
    groups = {"all": {"start": [3, 1], "lean": 1}}
    gains = {"model.drift": 0.2, "model.persona_gain": 0.3, "model.peer_gain": 0, "scenario.agents": 10}
    table = everyones(wb.simulate(wb.study(coded(), {"scenario.topic": topic, "scenario.groups": groups} | gains)))
    yes = 1 / (1 + 3 * np.exp(-2 * np.array([0, 0.2, 0.5])))
    assert table[["group", "drift", "persona", "peers"]].iloc[0].tolist() == pytest.approx(
        [1.25, *np.diff(yes), 0], abs=1e-6
    )
    assert table.drop(columns="opinion").sum(axis=1).to_numpy() == pytest.approx(table["opinion"].to_numpy())


def test_fresh_chance_averages_zero_only_when_every_other_part_is_counted():
    run = wb.simulate(
        coded(model__anchor=0, model__drift=0.8, model__openness=2, scenario__agents=60, simulator__steps=30)
    )
    chance = everyones(run)["chance"]
    assert abs(chance.mean()) < 3 * chance.sem()
    assert everyones(run.assign(drift_term=0 * run["drift_term"]))["chance"].mean() > 3 * chance.sem()

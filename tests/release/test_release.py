"""Programs, seeded results and stored answers of commit c106eae still hold. Add to the product; never edit these."""

import json

import numpy as np
import pytest
from release import pins

import workbench as wb

RELEASED = json.loads(pins.RECORD.read_text(encoding="utf-8"))


def still_takes(released, now):
    """Each argument keeps its kind, default and place, and any new one is optional."""
    if released is None:
        return True
    positional = [argument for argument in released if argument[1] != "KEYWORD_ONLY"]
    added = [argument for argument in now if argument not in released]
    return (
        now[: len(positional)] == positional
        and all(argument in now for argument in released)
        and all(default != "required" for _, _, default in added)
    )


def changed(part, now):
    return {key: (value, now.get(key, "gone")) for key, value in RELEASED[part].items() if now.get(key) != value}


def test_public_names_keep_their_arguments():
    now = pins.public_names()
    assert [name for name, old in RELEASED["names"].items() if name not in now or not still_takes(old, now[name])] == []


@pytest.mark.parametrize(
    "broken", [lambda b, a=1, *, c=2: 0, lambda a, b=2, *, c=2: 0, lambda a, b=1: 0, lambda a, b=1, *, c=2, d: 0]
)
def test_a_changed_signature_is_noticed(broken):
    released = pins.arguments(lambda a, b=1, *, c=2: 0)
    assert still_takes(released, pins.arguments(lambda a, b=1, e=0, *, d=3, c=2: 0))
    assert not still_takes(released, pins.arguments(broken))


def test_commands_keep_their_flags():
    assert changed("commands", pins.commands()) == {}


def test_presets_and_interventions_keep_their_settings():
    assert changed("settings", pins.settings()) == {}


@pytest.mark.parametrize("name", pins.RUNS)
def test_seeded_runs_and_the_keys_of_their_answers_are_the_same(name, tmp_path):
    assert changed(name, pins.seeded_run(name, tmp_path)) == {}


def test_another_seed_is_noticed(tmp_path, monkeypatch):
    preset, overrides = pins.RUNS["feed, live"]
    monkeypatch.setitem(pins.RUNS, "feed, live", (preset, overrides | {"simulator.seed": 2}))
    assert {"opinion", "stored answers"} <= set(changed("feed, live", pins.seeded_run("feed, live", tmp_path)))


def test_a_world_written_as_the_release_told_its_authors_to():
    from workbench.worlds.base import BaseWorld, Settings

    class QueueSettings(Settings):
        components = ("customers",)
        patience: float = 0.5

        @property
        def outcomes(self):
            return {"waiting": "share still waiting"}

    @wb.register("world", "released queue")
    class Queue(BaseWorld[QueueSettings]):
        settings = QueueSettings

        def __init__(self, study, replicate):
            super().__init__(study, replicate)
            self.cast(["customer"] * len(self.everyone), ["a customer"] * len(self.everyone))
            self.waits = np.ones(len(self.everyone), bool)
            self.note(waiting=self.waits.mean(), waits=self.waits)

        def advance(self):
            leaves = self.waits & ~self.noise.chance("stay", self.everyone, self.now.patience)
            self.log("leave", self.everyone[leaves], value=self.step)
            self.waits &= ~leaves
            self.note(waiting=self.waits.mean(), waits=self.waits)

    study = wb.study("commons", {"environment.world": "released queue", "simulator.steps": 2, "scenario.agents": 2000})
    effect = wb.counterfactual(study, wb.interventions.Set({"environment.patience": 1}, at=1), replicates=4)
    assert effect.summary().loc["waiting", "mean"] == pytest.approx(0.5 - 0.25, abs=0.02)
    assert "chooses to leave 1" in wb.action_log(effect.control)


def test_rankers_minds_and_interventions_see_what_they_saw():
    seen = {}

    def noting(kind, given, names):
        seen[kind] = [name for name in names.split() if not hasattr(given, name)]

    @wb.register("ranker", "released ranker")
    def ranker(posts):
        noting("ranker", posts, "age followed likes likes_by_group reposts replies position reader_position same_group")
        return posts.luck

    @wb.register("mind", "released mind")
    def mind(view):
        noting("mind", view, "position first_position lean heard mean_heard one_heard model")
        return view.luck() - view.luck("other")

    @wb.register("intervention", "released intervention")
    def intervention(society, agents):
        noting("intervention", society, "position people elapsed first_step push silence follow")
        society.move(agents, society.luck(agents) * society.people["followers"][agents] / 20 * society.first_step)

    plan = wb.interventions.Custom("released intervention", at=2, until=4, share=0.5)
    named = {"environment.ranker": "released ranker", "model.mind": "released mind", "scenario.interventions": [plan]}
    run = wb.simulate(wb.study("echo-chamber", pins.FEED | named))
    assert seen == {"ranker": [], "mind": [], "intervention": []}
    assert [pins.digest(run[name].values) for name in ("opinion", "post")] == ["a74a306a75d5", "9a42b40c71e7"]

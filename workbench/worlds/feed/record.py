"""What a replicate of the feed world keeps, and its dataset."""

from typing import Any

import numba
import numpy as np
import xarray as xr

from workbench.engine.run import as_it_is
from workbench.worlds.feed.core import FeedState

_MEANINGS = {
    "opinion": "opinion, in the scale's units",
    "membership": "index into group_name of the agent's current group",
    "perceived": "what the agent takes the mean opinion to be",
    "own_group_warmth": "warmth toward the agent's own group, 0 to 100",
    "other_group_warmth": "warmth toward other groups, 0 to 100",
    "expected_share": "share of each answer, averaged over the random draws in each agent's latest choices",
    "base_share": "the starting shares of the answers, from which every choice departs",
    "group_share": "share of people in each group",
    "lasting_opinion": "the answer that the agent gives on average, without the noise of any one answer",
    "like_minded_seen": "share of the posts read so far that were by the agent's own group",
    "reposts_seen": "share of the posts read so far that were reposts",
    "hostility_seen": "mean hostility of the posts read so far, 0 to 1",
    "story_reach": "whether the agent has ever seen the story",
    "story_belief": "whether the agent remembers and believes the story",
    "story_shares": "how many times the agent has shared the story",
    "story_wording": "the wording in which the agent remembers the story, or -1",
}
_FOR_BOTS = {"membership": -1, "story_wording": -1}


class Recorder:
    def __init__(self, world: FeedState) -> None:
        self._world = world
        self._by_agent: dict[str, list[np.ndarray]] = {}
        self._totals: list[np.ndarray] = []

    def note_step(self) -> None:
        world, people = self._world, slice(self._world.humans)
        agents, topic = world.agents, world.study.scenario.topic
        totals = np.zeros(world.population.base.shape)
        if world.mind.continuous:
            _count_answers(agents.group[people], agents.position[people], totals)
        else:
            _add_rows(agents.group[people], agents.expected[people], totals)
        self._totals.append(totals)
        level = world.study.simulator.record
        if level == "shares":
            return
        state: dict[str, np.ndarray] = {
            "opinion": topic.to_scale(agents.position[people]).astype(np.float32),
            "membership": agents.group[people].astype(np.int8),
        }
        if level == "everything" or world.lasting:
            state["perceived"] = topic.to_scale(agents.perceived[people]).astype(np.float32)
            state["own_group_warmth"], state["other_group_warmth"] = world.warmth(people).T.astype(np.float32)
        if world.lasting:
            state |= world.lasting.noted()
        if world.stories:
            state |= world.stories.noted()
        for name, values in state.items():
            self._by_agent.setdefault(name, []).append(values)

    def dataset(self) -> xr.Dataset:
        world, population, topic = self._world, self._world.population, self._world.study.scenario.topic
        groups = np.array(population.groups, dtype=object)
        totals = np.array(self._totals)
        sizes = totals.sum(axis=-1).round()
        variables: dict[str, Any] = {
            "expected_share": (
                ("step", "group_name", "answer"),
                totals / np.where(sizes > 0, sizes, np.nan)[..., None],
            ),
            "group_share": (("step", "group_name"), sizes / world.humans),
        }
        coords = {
            "step": np.arange(len(totals)),
            "group_name": groups,
            "answer": topic.first_code + np.arange(len(topic.labels)),
            "label": ("answer", np.array(topic.labels, dtype=object)),
        }
        if self._by_agent:
            agents, bots = world.agents, (0, len(world.agents) - world.humans)
            coords["agent"] = np.arange(len(agents))
            descriptions = np.array([persona.description for persona in population.personas], dtype=object)
            variables["group"] = ("agent", groups[agents.home])
            variables["persona"] = ("agent", np.where(agents.bot, "a bot", descriptions[agents.persona]))
            variables["bot"] = ("agent", agents.bot.copy())
            for name, steps in self._by_agent.items():
                values = np.array(steps)
                dims = ("step", "agent") if values.ndim == 2 else ("step", "story", "agent")
                absent = _FOR_BOTS.get(name, np.nan if values.dtype.kind == "f" else 0)
                variables[name] = (dims, np.pad(values, [*[(0, 0)] * (values.ndim - 1), bots], constant_values=absent))
            if world.stories:
                coords |= world.stories.coords()
        if world.events.enabled:
            variables["base_share"] = (("group_name", "answer"), population.base)
            variables |= {name: as_it_is("event", values) for name, values in world.events.columns().items()}
            variables |= {name: ("tie", values) for name, values in world.network.ties(len(totals) - 1).items()}
        described = {n: (*v, {"long_name": _MEANINGS[n]}) if n in _MEANINGS else v for n, v in variables.items()}
        return xr.Dataset(described, coords, world.mind.provenance())


@numba.njit(cache=True)
def _count_answers(group: np.ndarray, position: np.ndarray, totals: np.ndarray) -> None:
    """Fill `totals` by group and answer, cut as `answer_of` does."""
    answers, cells = totals.shape[1], np.empty(len(group), np.uint32)
    for agent in range(len(group)):  # Apart from the counting, so that it runs on several agents at once.
        cells[agent] = np.int32(group[agent] * answers) + np.int32(
            min(max((position[agent] + 1) / 2 * answers, 0.0), answers - 1.0)
        )
    counts = np.zeros(totals.size, np.int64)
    for cell in cells:
        counts[cell] += 1
    totals += counts.reshape(totals.shape)


@numba.njit(cache=True)
def _add_rows(group: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> None:
    for agent in range(len(group)):
        for answer in range(rows.shape[1]):
            totals[group[agent], answer] += rows[agent, answer]

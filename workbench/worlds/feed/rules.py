"""Rule minds: a function from what agents hear to their next positions. The classic ones are here."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.engine.registry import register
from workbench.errors import WorkbenchError
from workbench.worlds.feed.meetings import meet_in_pairs
from workbench.worlds.feed.minds import Mind
from workbench.worlds.feed.state import NONE, Feeds

if TYPE_CHECKING:
    from workbench.worlds.feed.world import FeedWorld


class View:
    """What a rule sees. Each array has a row for each agent who reconsiders; positions run from -1 to 1."""

    def __init__(self, world: "FeedWorld", agents: np.ndarray, posts: np.ndarray) -> None:
        self._world, self._agents, self._posts = world, agents, posts
        self.model = world.study.model
        self.position = world.agents.position[agents]
        self.first_position = world.agents.first_position[agents]
        self.lean = world.mind.persona_leans[world.agents.persona[agents]]

    @cached_property
    def heard(self) -> np.ndarray:
        """The positions they hear, one in each column, padded with NaN."""
        world = self._world
        if self.model.hears == "feed":
            return np.where(self._posts >= 0, world.posts.position[self._posts], np.nan)
        accounts = world.network.following[self._agents]
        audible = (accounts >= 0) & ~world.conditions.silenced[accounts]
        return np.where(audible, world.agents.position[accounts], np.nan)

    @cached_property
    def mean_heard(self) -> np.ndarray:
        """Their own position, where they hear no one."""
        count = np.isfinite(self.heard).sum(axis=1)
        return np.where(count > 0, np.nansum(self.heard, axis=1) / np.maximum(count, 1), self.position)

    @cached_property
    def one_heard(self) -> np.ndarray:
        """One of the positions they hear, at random; their own where there is none."""
        padded = np.column_stack([self.position, self.heard])
        count = np.cumsum(np.isfinite(self.heard), axis=1)
        wanted = np.ceil(self.luck("speaker") * np.isfinite(self.heard).sum(axis=1))
        columns = np.where(wanted > 0, (count < wanted[:, None]).sum(axis=1) + 1, 0)
        return padded[np.arange(len(padded)), columns]

    def luck(self, purpose: str = "rule") -> np.ndarray:
        """A keyed uniform draw for each agent. Other randomness would unpair the arms of an experiment."""
        return self._world.noise.uniform(f"rule {purpose}", self._agents)


class RuleMind(Mind):
    continuous = True

    def __init__(self, world: "FeedWorld", rule: Callable[..., Any]) -> None:
        super().__init__(world)
        self._rule = rule

    def think(self, feeds: Feeds, posts: np.ndarray, reconsidering: np.ndarray) -> dict[str, np.ndarray]:
        self.reconsider(feeds.readers[reconsidering], posts[reconsidering])
        return {}

    def reconsider(self, thinkers: np.ndarray, posts: np.ndarray) -> None:
        world = self.world
        model, agents = world.study.model, world.agents
        if self._rule is deffuant and model.hears == "neighbours":
            meet_in_pairs(world, thinkers, **model.options)
        elif len(thinkers):
            posts = posts if posts.shape[1] else np.full((len(thinkers), 1), NONE)
            result = np.asarray(self._rule(View(world, thinkers, posts), **model.options), float)
            if result.shape != thinkers.shape or not np.isfinite(result).all():
                raise WorkbenchError(
                    f"The mind {model.mind!r} must return one finite position for each of view.position. "
                    "Note that view.heard is padded with NaN; view.mean_heard is not."
                )
            agents.position[thinkers] = np.clip(result, -1, 1)


@register("mind")
def degroot(view: View, self_weight: float = 0.5) -> np.ndarray:
    """A weighted mean of one's own position and the mean heard."""
    return self_weight * view.position + (1 - self_weight) * view.mean_heard


@register("mind", "friedkin-johnsen")
def friedkin_johnsen(view: View, susceptibility: float = 0.5) -> np.ndarray:
    """A weighted mean of one's first position and the mean heard."""
    return (1 - susceptibility) * view.first_position + susceptibility * view.mean_heard


@register("mind")
def deffuant(view: View, confidence: float = 0.2, convergence: float = 0.5) -> np.ndarray:
    """Move toward one speaker, if within `confidence`, a share of the whole scale. Neighbours move too."""
    gap = view.one_heard - view.position
    return view.position + convergence * gap * (np.abs(gap) < 2 * confidence)


@register("mind", "hegselmann-krause")
def hegselmann_krause(view: View, confidence: float = 0.2) -> np.ndarray:
    """The mean of oneself and everyone heard within `confidence`, a share of the whole scale."""
    near = np.abs(view.heard - view.position[:, None]) <= 2 * confidence
    return (view.position + np.where(near, view.heard, 0).sum(axis=1)) / (1 + near.sum(axis=1))


@register("mind")
def voter(view: View) -> np.ndarray:
    """Copy one speaker."""
    return view.one_heard

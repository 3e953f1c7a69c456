"""Rule minds: a function from what agents hear to their next positions. The classic ones are here."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from workbench.engine.registry import register
from workbench.errors import WorkbenchError
from workbench.worlds.feed.minds import Mind
from workbench.worlds.feed.state import Feeds
from workbench.worlds.feed.turnover import set_positions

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
        world, thinkers = self.world, feeds.readers[reconsidering]
        model, agents = world.study.model, world.agents
        moved = thinkers
        if self._rule is deffuant and model.hears == "neighbours":
            moved = _meet_in_pairs(world, thinkers, **model.options)
        elif len(thinkers):
            result = np.asarray(self._rule(View(world, thinkers, posts[reconsidering]), **model.options), float)
            if result.shape != thinkers.shape or not np.isfinite(result).all():
                raise WorkbenchError(
                    f"The mind {model.mind!r} must return one finite position for each of view.position. "
                    "Note that view.heard is padded with NaN; view.mean_heard is not."
                )
            agents.position[thinkers] = np.clip(result, -1, 1)
        set_positions(world, moved, agents.position[moved])
        return {}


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


def _meet_in_pairs(
    world: "FeedWorld", thinkers: np.ndarray, confidence: Any = 0.2, convergence: Any = 0.5
) -> np.ndarray:
    """Deffuant's own rule moves both partners, one meeting after another. Returns who met."""
    thinkers = thinkers[np.argsort(world.noise.uniform("meeting order", thinkers))]
    partners = _meet(
        world.agents.position,
        thinkers,
        world.network.following,
        world.noise.uniform("partner", thinkers),
        world.conditions.silenced,
        world.conditions.committed,
        2.0 * confidence,
        float(convergence),
    )
    return np.concatenate([thinkers, partners])


@numba.njit(cache=True)
def _meet(
    position: np.ndarray,
    thinkers: np.ndarray,
    following: np.ndarray,
    luck: np.ndarray,
    silenced: np.ndarray,
    committed: np.ndarray,
    bound: float,
    convergence: float,
) -> np.ndarray:
    partners = thinkers.copy()
    for row, agent in enumerate(thinkers):
        accounts = following[agent][following[agent] >= 0]
        if len(accounts) == 0:
            continue
        partner = partners[row] = accounts[int(luck[row] * len(accounts))]
        gap = position[partner] - position[agent]
        if abs(gap) < bound and not silenced[partner]:
            position[agent] += convergence * gap
            if not committed[partner]:
                position[partner] -= convergence * gap
    return partners

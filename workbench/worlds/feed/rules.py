"""Rule minds: a function from what agents hear to their next positions. The classic ones are here."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numba
import numpy as np

from workbench.engine.noise import bits_for
from workbench.engine.registry import register
from workbench.errors import WorkbenchError
from workbench.worlds.feed.core import FeedState
from workbench.worlds.feed.state import NONE, Feeds


class Thinkers:
    """What a rule sees. Each array has a row for each agent who reconsiders; positions run from -1 to 1."""

    def __init__(self, world: FeedState, agents: np.ndarray, posts: np.ndarray) -> None:
        self._world, self._agents, self._posts = world, agents, posts
        self.model = world.study.model
        self.position = world.agents.position[agents]
        self.first_position = world.agents.first_position[agents]
        self.lean = world.readings.persona_leans[world.agents.persona[agents]]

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
        wanted = np.ceil(self.uniform("speaker") * np.isfinite(self.heard).sum(axis=1))
        columns = np.where(wanted > 0, (count < wanted[:, None]).sum(axis=1) + 1, 0)
        return padded[np.arange(len(padded)), columns]

    def uniform(self, purpose: str = "rule") -> np.ndarray:
        """A uniform random draw for each agent. Unlike np.random, it is the same in both arms of an experiment."""
        return self._world.noise.uniform(f"rule {purpose}", self._agents)


class ClassicRule:
    """A function of positions: one from the textbooks, or the user's own."""

    def __init__(self, world: FeedState, rule: Callable[..., Any]) -> None:
        self.world, self._rule = world, rule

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
            result = np.asarray(self._rule(Thinkers(world, thinkers, posts), **model.options), float)
            if result.shape != thinkers.shape or not np.isfinite(result).all():
                raise WorkbenchError(
                    f"The mind {model.mind!r} must return one finite position for each of view.position. "
                    "Note that view.heard is padded with NaN; view.mean_heard is not."
                )
            agents.position[thinkers] = np.clip(result, -1, 1)


@register("mind")
def degroot(view: Thinkers, self_weight: float = 0.5) -> np.ndarray:
    """A weighted mean of one's own position and the mean heard."""
    return self_weight * view.position + (1 - self_weight) * view.mean_heard


@register("mind", "friedkin-johnsen")
def friedkin_johnsen(view: Thinkers, susceptibility: float = 0.5) -> np.ndarray:
    """A weighted mean of one's first position and the mean heard."""
    return (1 - susceptibility) * view.first_position + susceptibility * view.mean_heard


@register("mind")
def deffuant(view: Thinkers, confidence: float = 0.2, convergence: float = 0.5) -> np.ndarray:
    """Move toward one speaker, if within `confidence`, a share of the whole scale. Neighbours move too."""
    gap = view.one_heard - view.position
    return view.position + convergence * gap * (np.abs(gap) < 2 * confidence)


@register("mind", "hegselmann-krause")
def hegselmann_krause(view: Thinkers, confidence: float = 0.2) -> np.ndarray:
    """The mean of oneself and everyone heard within `confidence`, a share of the whole scale."""
    near = np.abs(view.heard - view.position[:, None]) <= 2 * confidence
    return (view.position + np.where(near, view.heard, 0).sum(axis=1)) / (1 + near.sum(axis=1))


@register("mind")
def voter(view: Thinkers) -> np.ndarray:
    """Copy one speaker."""
    return view.one_heard


def meet_in_pairs(world: FeedState, thinkers: np.ndarray, confidence: Any = 0.2, convergence: Any = 0.5) -> None:
    """Deffuant's own rule among neighbours: every thinker meets one, and both move, one meeting after another."""
    thinking = np.ones(world.humans, bool)
    if len(thinkers) < len(world.agents):
        thinking = np.bincount(thinkers, minlength=world.humans)[: world.humans] > 0
    starts, accounts = world.network.lists()
    conditions, key = world.conditions, world.noise.key("meeting")
    bound, share = 2.0 * confidence, float(convergence)
    _meet(
        world.agents.position,
        thinking,
        starts,
        accounts,
        conditions.silenced,
        conditions.committed,
        key,
        bound,
        share,
    )


@numba.njit(cache=True)
def _meet(
    position: np.ndarray,
    thinking: np.ndarray,
    starts: np.ndarray,
    accounts: np.ndarray,
    silenced: np.ndarray,
    committed: np.ndarray,
    key: np.uint64,
    bound: float,
    convergence: float,
) -> None:
    # Everyone is shuffled, thinking or not, so that silencing one person changes no one else's turn.
    count, half, low = len(thinking), np.uint64(32), np.uint64(0xFFFFFFFF)
    pairs, draws = np.zeros(count, np.uint64), np.empty(count, np.uint64)
    for row in range(count):
        draws[row] = bits_for(key, row)
    for row in range(count):
        agent = partner = np.uint64(row)
        known = np.uint64(starts[agent + np.uint64(1)] - starts[agent])
        if known and thinking[agent]:
            other = np.uint64(accounts[np.uint64(starts[agent]) + ((draws[agent] & low) * known >> half)])
            partner = agent if silenced[other] else other
        place = (draws[agent] >> half) * (agent + np.uint64(1)) >> half
        pairs[agent] = pairs[place]
        pairs[place] = agent << half | partner
    for pair in pairs:
        agent, partner = pair >> half, pair & low
        own, theirs = position[agent], position[partner]
        # No branch: whether two are near enough is as good as random, which a processor cannot foresee.
        move = (theirs - own) * (convergence * np.float64(abs(theirs - own) < bound))
        position[partner] = theirs if committed[partner] else theirs - move
        position[agent] = own + move

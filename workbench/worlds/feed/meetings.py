"""Deffuant's own rule among neighbours: both partners move, one meeting after another."""

from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from workbench.engine.noise import bits_for

if TYPE_CHECKING:
    from workbench.worlds.feed.world import FeedWorld


def meet_in_pairs(world: "FeedWorld", thinkers: np.ndarray, confidence: Any = 0.2, convergence: Any = 0.5) -> None:
    """Every thinker meets one neighbour."""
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

"""Who follows whom: how it starts, how it changes, and its record."""

import numba
import numpy as np

from workbench.engine.noise import Noise
from workbench.worlds.feed.settings import FeedSettings
from workbench.worlds.feed.state import NONE

_TRIES = 3  # Draws for each wanted tie, since some hit oneself or a tie one has.


class Network:
    """Each row of `following` lists whom that agent follows, with -1 in free places."""

    def __init__(self, following: np.ndarray) -> None:
        self.following = following.astype(np.int32)
        self._since = np.zeros(following.shape, np.int32)
        self._ended: list[np.ndarray] = []
        self._lists: tuple[np.ndarray, np.ndarray] | None = None

    def lists(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each agent's accounts start, and all of them end to end, with no free places."""
        if self._lists is None:
            held = self.following >= 0
            self._lists = np.concatenate([[0], held.sum(axis=1).cumsum()]), self.following[held]
        return self._lists

    def followers(self) -> np.ndarray:
        return np.bincount(self.following[self.following >= 0], minlength=len(self.following))

    def follows(self, agents: np.ndarray, others: np.ndarray) -> np.ndarray:
        return (self.following[agents] == others[:, None]).any(axis=1)

    def follow(self, agents: np.ndarray, others: np.ndarray, step: int) -> np.ndarray:
        """Add one tie for each of these distinct agents. Returns which of the ties are new."""
        new = ~self.follows(agents, others) & (agents != others)
        agents, others = agents[new], others[new]
        if not len(agents):
            return new
        if not (self.following[agents] == NONE).any(axis=1).all():
            self.following = np.pad(self.following, ((0, 0), (0, 2)), constant_values=NONE)
            self._since = np.pad(self._since, ((0, 0), (0, 2)))
        self._lists = None
        places = (self.following[agents] == NONE).argmax(axis=1)
        self.following[agents, places], self._since[agents, places] = others, step
        return new

    def unfollow(self, agents: np.ndarray, others: np.ndarray, step: int) -> None:
        rows, places = np.nonzero(self.following[agents] == others[:, None])
        agents, others = agents[rows], others[rows]
        self._ended.append(np.stack([agents, others, self._since[agents, places], np.full(len(rows), step - 1)]))
        self.following[agents, places], self._lists = NONE, None

    def grow(self, count: int) -> None:
        self._lists = None
        self.following = np.pad(self.following, ((0, count), (0, 0)), constant_values=NONE)
        self._since = np.pad(self._since, ((0, count), (0, 0)))

    def ties(self, step: int) -> dict[str, np.ndarray]:
        """Every tie so far, with the first and last step at whose end it stood."""
        held = self.following >= 0
        standing: list[np.ndarray] = [
            np.nonzero(held)[0],
            self.following[held],
            self._since[held],
            np.full(held.sum(), step),
        ]
        table = np.concatenate([np.stack(standing), *self._ended], axis=1).astype(np.int32)
        table = table[:, table[2] <= table[3]]
        return dict(zip(("tie_source", "tie_target", "tie_first", "tie_last"), table, strict=True))


def starting_network(settings: FeedSettings, group: np.ndarray, noise: Noise) -> Network:
    count = len(group)
    agents, wanted = np.arange(count), min(settings.follows, count - 1)
    if settings.graph is not None:
        return Network(_from_ties(np.array(settings.graph.ties, np.int64).reshape(-1, 2), count))
    if settings.network == "complete":
        return Network((agents[:, None] + np.arange(1, count)) % count)
    if settings.network == "small-world":
        return Network(_small_world(settings, group, wanted, noise))
    within = noise.uniform("tie within", agents, wanted * _TRIES) < settings.homophily
    draws = noise.uniform("tie", agents, wanted * _TRIES)
    if settings.network == "preferential":
        return Network(_preferential(group, within, draws, wanted))
    members, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    own = members[(np.cumsum(sizes) - sizes)[group, None] + (draws * sizes[group, None]).astype(np.int64)]
    return Network(_first_distinct(np.where(within, own, (draws * count).astype(np.int64)), wanted))


def _from_ties(ties: np.ndarray, count: int) -> np.ndarray:
    source, target = np.unique(ties, axis=0).T
    degree = np.bincount(source, minlength=count)
    following = np.full((count, degree.max()), NONE, np.int32)
    following[source, np.arange(len(source)) - (np.cumsum(degree) - degree)[source]] = target
    return following


def _small_world(settings: FeedSettings, group: np.ndarray, wanted: int, noise: Noise) -> np.ndarray:
    """A ring of near neighbours. A share `homophily` of people sit in their own group's arc."""
    count, agents = len(group), np.arange(len(group))
    sizes, draws = np.bincount(group), noise.uniform("seat", agents)
    in_arc = (np.cumsum(sizes)[group] - draws * sizes[group]) / count
    ring = np.argsort(np.where(noise.chance("seat within", agents, settings.homophily), in_arc, draws))
    offsets = np.array([(n // 2 + 1) * (-1) ** n for n in range(wanted)], np.int64)
    near = ring[(np.argsort(ring)[:, None] + offsets) % count]
    anyone = noise.integers("tie", agents, count, wanted * _TRIES)
    rewired = noise.uniform("shortcut", agents, wanted) < settings.shortcuts
    return _first_distinct(np.hstack([np.where(rewired, anyone[:, :wanted], near), anyone[:, wanted:]]), wanted)


@numba.njit(cache=True)
def _first_distinct(drawn: np.ndarray, wanted: int) -> np.ndarray:
    following = np.full((len(drawn), wanted), NONE, np.int32)
    for agent in range(len(drawn)):
        held = 0
        for other in drawn[agent]:
            new = other != agent and held < wanted
            for place in range(held):
                new = new and following[agent, place] != other
            if new:
                following[agent, held] = other
                held += 1
    return following


def _preferential(group: np.ndarray, within: np.ndarray, draws: np.ndarray, wanted: int) -> np.ndarray:
    """Agents arrive in turn and pick earlier ones in proportion to followers plus one."""
    following = np.full((len(group), wanted), NONE, np.int32)
    founders = min(wanted + 1, len(group))
    urns: dict[int, list[int]] = {key: [] for key in (NONE, *np.unique(group).tolist())}
    for agent in range(len(group)):
        chosen = [other for other in range(founders) if other != agent] if agent < founders else []
        for own_group, draw in zip(within[agent].tolist(), draws[agent].tolist(), strict=True):
            if len(chosen) == wanted:
                break
            urn = (own_group and urns[group[agent]]) or urns[NONE]
            if (other := urn[int(draw * len(urn))]) not in chosen:
                chosen.append(other)
        following[agent, : len(chosen)] = chosen
        for account in (agent, *chosen):
            urns[NONE].append(account)
            urns[group[account]].append(account)
    return following

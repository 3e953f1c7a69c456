"""Observing: gather each reader's candidate posts, rank them, and show the best."""

from functools import cached_property
from typing import TYPE_CHECKING

import numba
import numpy as np

from workbench.engine.registry import lookup
from workbench.errors import WorkbenchError
from workbench.worlds.feed.state import NONE, Feeds

if TYPE_CHECKING:
    from workbench.worlds.feed.world import FeedWorld

_CHUNK = 8192


class Candidates:
    """What a ranker sees. Each array has a row for each reader and a column for each candidate post.

    Positions run from -1 to 1. A ranker returns scores of the same shape: the highest are shown, and
    minus infinity hides a post.
    """

    def __init__(self, world: "FeedWorld", readers: np.ndarray, posts: np.ndarray, age: np.ndarray) -> None:
        self._world, self._readers, self._posts = world, readers, posts
        self.age = age
        self.followed = np.broadcast_to(np.arange(posts.shape[1]) < world.settings_now.candidates, posts.shape)

    @cached_property
    def likes(self) -> np.ndarray:
        return self._world.posts.likes[self._posts]

    @cached_property
    def reposts(self) -> np.ndarray:
        return self._world.posts.reposts[self._posts]

    @cached_property
    def replies(self) -> np.ndarray:
        return self._world.posts.replies[self._posts]

    @cached_property
    def likes_by_group(self) -> np.ndarray:
        """Has a last axis of groups."""
        return self._world.posts.likes_by_group[self._posts]

    @cached_property
    def position(self) -> np.ndarray:
        return self._world.posts.position[self._posts]

    @cached_property
    def reader_position(self) -> np.ndarray:
        return self._world.agents.position[self._readers, None]

    @cached_property
    def same_group(self) -> np.ndarray:
        return self._world.posts.group[self._posts] == self._world.agents.group[self._readers, None]

    @cached_property
    def luck(self) -> np.ndarray:
        """Keyed Gumbel noise. Adding it to log weights draws posts in proportion to the weights."""
        return self._world.noise.gumbel("rank", self._readers, self._posts.shape[1])


def observe(world: "FeedWorld", readers: np.ndarray) -> Feeds:
    parts = [_feeds(world, readers[start : start + _CHUNK]) for start in range(0, max(len(readers), 1), _CHUNK)]
    posts, via = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    for audience, pinned in world.conditions.pinned:
        _, rows, matches = np.intersect1d(readers, audience, assume_unique=True, return_indices=True)
        posts[rows] = np.column_stack([pinned[matches], posts[rows, :-1]])
        via[rows] = np.column_stack([world.posts.author[pinned[matches]], via[rows, :-1]])
    return Feeds(readers, posts, via)


def _feeds(world: "FeedWorld", readers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    settings, agents, conditions = world.settings_now, world.agents, world.conditions
    strangers = world.noise.integers("stranger", readers, world.humans, settings.recommended)
    posts, via, times = _gather(
        readers,
        world.network.following,
        strangers,
        agents.timeline,
        agents.timeline_time,
        conditions.silenced,
        world.posts.author,
        world.now - settings.post_lifetime,
        settings.candidates,
    )
    candidates = Candidates(world, readers, posts, world.now - times)
    scores = _scores(candidates, settings.ranker, settings.ranker_options)
    for audience, name, options in conditions.rankers:
        scores = np.where(np.isin(readers, audience)[:, None], _scores(candidates, name, options), scores)
    for flagged, penalty in conditions.penalties:
        # Posts written since the flags were set take the last entry, which is blank.
        hit = flagged[np.minimum(posts, len(flagged) - 1)]
        if penalty == np.inf:
            scores = np.where(hit, -np.inf, scores)
        elif penalty:
            places = np.argsort(np.argsort(-np.where(posts >= 0, scores, -np.inf), axis=1, kind="stable"), axis=1)
            scores = np.where(scores > -np.inf, -(places + hit * (penalty + 0.5)), -np.inf)
    return _best(scores, posts, via, settings.feed_size)


def _scores(candidates: Candidates, name: str, options: dict) -> np.ndarray:
    scores = np.asarray(lookup("ranker", name).target(candidates, **options), float)
    if scores.shape != candidates.age.shape or np.isnan(scores).any():
        raise WorkbenchError(
            f"The ranker {name!r} must return a score for each candidate, shaped like `age` "
            f"{candidates.age.shape} and without NaN; it returned shape {scores.shape}."
        )
    return np.ascontiguousarray(scores)


@numba.njit(cache=True)
def _gather(
    readers: np.ndarray,
    following: np.ndarray,
    strangers: np.ndarray,
    timeline: np.ndarray,
    timeline_time: np.ndarray,
    silenced: np.ndarray,
    author: np.ndarray,
    oldest: float,
    limit: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The newest `limit` items from followed accounts, then each stranger's latest post."""
    shape = (len(readers), limit + strangers.shape[1])
    posts, via, times = np.full(shape, NONE), np.full(shape, NONE), np.full(shape, oldest)
    for row, reader in enumerate(readers):
        for account in following[reader]:
            if account < 0 or silenced[account]:
                continue
            for slot in range(2):
                post, time = timeline[account, slot], timeline_time[account, slot]
                if time <= times[row, limit - 1] or author[post] == reader:
                    continue
                if author[post] >= 0 and silenced[author[post]]:
                    continue
                place = limit - 1
                while place > 0 and times[row, place - 1] < time:
                    posts[row, place], via[row, place] = posts[row, place - 1], via[row, place - 1]
                    times[row, place] = times[row, place - 1]
                    place -= 1
                posts[row, place], via[row, place], times[row, place] = post, account, time
        for extra, account in enumerate(strangers[row]):
            if account != reader and not silenced[account] and timeline_time[account, 0] > oldest:
                posts[row, limit + extra], via[row, limit + extra] = timeline[account, 0], account
                times[row, limit + extra] = timeline_time[account, 0]
    return posts, via, times


@numba.njit(cache=True)
def _best(scores: np.ndarray, posts: np.ndarray, via: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The `size` highest-scoring distinct posts in each row. Ties go to the newer."""
    shown, shown_via = np.full((len(posts), size), NONE), np.full((len(posts), size), NONE)
    for row in range(len(posts)):
        left = posts[row].copy()
        for place in range(size):
            best, top = -1, -np.inf
            for column in range(len(left)):
                if left[column] >= 0 and scores[row, column] > top:
                    best, top = column, scores[row, column]
            if best < 0:
                break
            shown[row, place], shown_via[row, place] = left[best], via[row, best]
            for column in range(len(left)):
                if left[column] == shown[row, place]:
                    left[column] = NONE
    return shown, shown_via

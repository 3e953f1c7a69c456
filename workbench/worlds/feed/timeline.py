"""Observing: gather each reader's candidate posts, rank them, and show the best. The built-in rankers come last."""

from functools import cached_property

import numba
import numpy as np

from workbench.engine.registry import lookup, register
from workbench.errors import WorkbenchError
from workbench.worlds.feed.chunks import in_blocks, prefetch
from workbench.worlds.feed.core import FeedState
from workbench.worlds.feed.state import LIKES, NONE, REPLIES, REPOSTS, Feeds

_AHEAD = 6


class Candidates:
    """What a ranker sees. Each array has a row for each reader and a column for each candidate post.

    Positions run from -1 to 1. A ranker returns scores of the same shape: the highest are shown, and
    minus infinity hides a post.
    """

    def __init__(self, world: FeedState, readers: np.ndarray, posts: np.ndarray, age: np.ndarray) -> None:
        self._world, self._readers, self._posts = world, readers, posts
        self.age = age
        self.followed = np.broadcast_to(np.arange(posts.shape[1]) < world.now.candidates, posts.shape)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self._world.posts.counts.take(self._posts, axis=0)

    @property
    def likes(self) -> np.ndarray:
        return self._counts[..., LIKES]

    @property
    def reposts(self) -> np.ndarray:
        return self._counts[..., REPOSTS]

    @property
    def replies(self) -> np.ndarray:
        return self._counts[..., REPLIES]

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
    def hostility(self) -> np.ndarray:
        """From 0 to 1. It is 0 throughout in a study without `environment.words`."""
        return self._world.words.hostility(self._posts) if self._world.words else np.zeros(self._posts.shape)

    @cached_property
    def usual(self) -> np.ndarray:
        """The scores of the study's own ranker, for one that adjusts them. To that ranker itself, engagement's."""
        settings = self._world.now
        vars(self)["usual"] = engagement(self)
        return _scores(self, settings.ranker, settings.ranker_options)

    @property
    def gumbel(self) -> np.ndarray:
        """Gumbel noise, the same in both arms. Add it to log weights to draw posts in proportion to the weights."""
        return self._world.noise.gumbel("rank", self._readers, self._posts.shape[1])


def observe(world: FeedState, readers: np.ndarray) -> Feeds:
    posts, via = in_blocks(lambda rows: _feeds(world, readers[rows]), len(readers))
    for audience, pinned in world.conditions.pinned:
        _, rows, matches = np.intersect1d(readers, audience, assume_unique=True, return_indices=True)
        posts[rows] = np.column_stack([pinned[matches], posts[rows, :-1]])
        via[rows] = np.column_stack([world.posts.author[pinned[matches]], via[rows, :-1]])
    return Feeds(readers, posts, via)


def _feeds(world: FeedState, readers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    settings, agents, conditions = world.now, world.agents, world.conditions
    strangers = world.noise.integers("stranger", readers, world.humans, settings.recommended)
    posts, via, times = _gather(
        readers,
        world.network.following,
        strangers,
        agents.timeline,
        agents.timeline_time,
        conditions.silenced,
        bool(world.planned.scenario.interventions),
        world.posts.author,
        world.elapsed - settings.post_lifetime,
        settings.candidates,
    )
    candidates = Candidates(world, readers, posts, world.elapsed - times)
    scores = _scores(candidates, settings.ranker, settings.ranker_options)
    for audience, name, options in conditions.rankers:
        scores = np.where(_among(readers, audience)[:, None], _scores(candidates, name, options), scores)
    for audience, flagged in conditions.hidden:
        hit = via != world.posts.author[posts] if flagged is None else flagged(posts)
        scores = np.where(_among(readers, audience)[:, None] & hit, -np.inf, scores)
    for flagged, penalty in conditions.penalties:
        hit = flagged(posts)
        if penalty == np.inf:
            scores = np.where(hit, -np.inf, scores)
        elif penalty:
            places = np.argsort(np.argsort(-np.where(posts >= 0, scores, -np.inf), axis=1, kind="stable"), axis=1)
            scores = np.where(scores > -np.inf, -(places + hit * (penalty + 0.5)), -np.inf)
    return _best(scores, posts, via, settings.feed_size)


def _among(readers: np.ndarray, audience: np.ndarray) -> np.ndarray:
    """`np.isin` for a sorted audience, which need not be read whole for each block of readers."""
    return np.searchsorted(audience, readers, "right") > np.searchsorted(audience, readers, "left")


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
    may_silence: bool,
    author: np.ndarray,
    oldest: float,
    limit: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The newest `limit` items from followed accounts, then each stranger's latest post."""
    shape = (len(readers), limit + strangers.shape[1])
    posts, via, times = np.full(shape, NONE), np.full(shape, NONE), np.full(shape, oldest)
    for row, reader in enumerate(readers):
        # In a large society these are all far apart in memory, and waiting for each in turn takes most of a step.
        later, soon = min(row + _AHEAD, len(readers) - 1), min(row + _AHEAD // 2, len(readers) - 1)
        for column in range(following.shape[1] + strangers.shape[1]):
            extra = column - following.shape[1]
            account = following[readers[later], column] if extra < 0 else strangers[later, extra]
            prefetch(timeline_time, 2 * account)
            prefetch(timeline, 2 * account)
        for account in following[readers[soon]]:
            prefetch(author, timeline[account, 1])
        for account in following[reader]:
            if account < 0 or (may_silence and silenced[account]):
                continue
            for slot in range(2):
                post, time = timeline[account, slot], timeline_time[account, slot]
                if time <= times[row, limit - 1]:
                    continue
                writer = author[post] if slot else account  # Only a repost is by someone else.
                if writer == reader or (may_silence and writer >= 0 and silenced[writer]):
                    continue
                place = limit - 1
                while place > 0 and times[row, place - 1] < time:
                    posts[row, place], via[row, place] = posts[row, place - 1], via[row, place - 1]
                    times[row, place] = times[row, place - 1]
                    place -= 1
                posts[row, place], via[row, place], times[row, place] = post, account, time
        for extra, account in enumerate(strangers[row]):
            if account != reader and not (may_silence and silenced[account]) and timeline_time[account, 0] > oldest:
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


def _log_engagement(posts: Candidates) -> np.ndarray:
    return np.log1p(posts.likes + 2.0 * posts.reposts + posts.replies)


@register("ranker")
def chronological(posts: Candidates) -> np.ndarray:
    """The newest posts from followed accounts, and none from strangers."""
    return np.where(posts.followed, -posts.age, -np.inf)


@register("ranker")
def engagement(posts: Candidates, strength: float = 2.0) -> np.ndarray:
    """Weight (1 + likes + 2 reposts + replies) to the power `strength`."""
    return strength * _log_engagement(posts) + posts.gumbel


@register("ranker")
def random(posts: Candidates) -> np.ndarray:
    """Equal weights."""
    return posts.gumbel


@register("ranker")
def similarity(posts: Candidates, strength: float = 4.0) -> np.ndarray:
    """Weight exp(-strength x distance from the reader's position)."""
    return -strength * np.abs(posts.position - posts.reader_position) + posts.gumbel


@register("ranker")
def bridging(posts: Candidates, strength: float = 4.0) -> np.ndarray:
    """Weight (1 + likes from outside the group that likes it most) to the power `strength`."""
    return strength * np.log1p(posts.likes - posts.likes_by_group.max(axis=-1)) + posts.gumbel


@register("ranker", "out-group-boost")
def out_group_boost(posts: Candidates, boost: float = 10.0) -> np.ndarray:
    """Engagement, with the weight of other groups' posts multiplied by `boost`."""
    return engagement(posts) + np.log(boost) * ~posts.same_group


@register("ranker", "downplay-dominant")
def downplay_dominant(posts: Candidates, strength: float = 2.0) -> np.ndarray:
    """The inverse of the engagement weight."""
    return -strength * _log_engagement(posts) + posts.gumbel


@register("ranker")
def personalised(posts: Candidates, strength: float = 1.0, affinity: float = 0.5) -> np.ndarray:
    """Engagement, with the weight of one's own group's posts multiplied by exp(`affinity`)."""
    return engagement(posts, strength) + affinity * posts.same_group


@register("ranker", "demote-hostile")
def demote_hostile(posts: Candidates, strength: float = 6.0) -> np.ndarray:
    """The study's own ranking, with each weight multiplied by exp(-`strength` x hostility)."""
    return posts.usual - strength * posts.hostility


@register("ranker", "demote-like-minded")
def demote_like_minded(posts: Candidates, strength: float = 1.5) -> np.ndarray:
    """The study's own ranking, with the weight of one's own group's posts multiplied by exp(-`strength`)."""
    return posts.usual - strength * posts.same_group

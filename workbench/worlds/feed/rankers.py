"""The built-in rankers. Those that add `luck` draw posts in proportion to a weight."""

import numpy as np

from workbench.engine.registry import register
from workbench.worlds.feed.timeline import Candidates


def _log_engagement(posts: Candidates) -> np.ndarray:
    return np.log1p(posts.likes + 2.0 * posts.reposts + posts.replies)


@register("ranker")
def chronological(posts: Candidates) -> np.ndarray:
    """The newest posts from followed accounts, and none from strangers."""
    return np.where(posts.followed, -posts.age, -np.inf)


@register("ranker")
def engagement(posts: Candidates, strength: float = 2.0) -> np.ndarray:
    """Weight (1 + likes + 2 reposts + replies) to the power `strength`."""
    return strength * _log_engagement(posts) + posts.luck


@register("ranker")
def random(posts: Candidates) -> np.ndarray:
    """Equal weights."""
    return posts.luck


@register("ranker")
def similarity(posts: Candidates, strength: float = 4.0) -> np.ndarray:
    """Weight exp(-strength x distance from the reader's position)."""
    return -strength * np.abs(posts.position - posts.reader_position) + posts.luck


@register("ranker")
def bridging(posts: Candidates, strength: float = 4.0) -> np.ndarray:
    """Weight (1 + likes from outside the group that likes it most) to the power `strength`."""
    return strength * np.log1p(posts.likes - posts.likes_by_group.max(axis=-1)) + posts.luck


@register("ranker", "out-group-boost")
def out_group_boost(posts: Candidates, boost: float = 10.0) -> np.ndarray:
    """Engagement, with the weight of other groups' posts multiplied by `boost`."""
    return engagement(posts) + np.log(boost) * ~posts.same_group


@register("ranker", "downplay-dominant")
def downplay_dominant(posts: Candidates, strength: float = 2.0) -> np.ndarray:
    """The inverse of the engagement weight."""
    return -strength * _log_engagement(posts) + posts.luck

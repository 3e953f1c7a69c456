"""Measures of how groups differ. Each takes a distribution whose second-last axis is the group."""

import numpy as np

from workbench.metrics.distribution import Distribution


def _extremes(groups: Distribution) -> tuple[np.ndarray, np.ndarray]:
    """Which groups have the lowest and the highest mean."""
    present = groups.n > 0
    lowest = np.argsort(np.where(present, groups.mean, np.inf), axis=-1, kind="stable")[..., 0]
    highest = np.argsort(np.where(present, groups.mean, -np.inf), axis=-1, kind="stable")[..., -1]
    return lowest, highest


def _contrast(groups: Distribution, values: np.ndarray) -> np.ndarray:
    """The highest group's values less the lowest's. The last axis of `values` is kept."""
    low, high = (np.take_along_axis(values, g[..., None, None], axis=-2)[..., 0, :] for g in _extremes(groups))
    return np.where(((groups.n > 0).sum(axis=-1) >= 2)[..., None], high - low, np.nan)


def group_gap(groups: Distribution) -> np.ndarray:
    """Gap between the group means furthest apart"""
    return _contrast(groups, groups.mean[..., None])[..., 0]

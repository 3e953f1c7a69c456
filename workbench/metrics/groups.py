"""Measures of how groups differ. Each takes a distribution whose second-last axis is the group."""

import numpy as np
from scipy.special import entr

from workbench.metrics.distribution import Distribution, dispersion, ratio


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


def _comparable(groups: Distribution, values: np.ndarray) -> np.ndarray:
    return np.where((groups.n > 0).sum(axis=-1) >= 2, values, np.nan)


def overlap(groups: Distribution) -> np.ndarray:
    """Overlap of the two groups furthest apart"""
    return 1 - np.abs(_contrast(groups, groups.binned)).sum(axis=-1) / 2


def distinctness(groups: Distribution) -> np.ndarray:
    """Kolmogorov-Smirnov distance between the two groups furthest apart"""
    return np.abs(_contrast(groups, np.cumsum(groups.shares, axis=-1))).max(axis=-1)


def cohens_d(groups: Distribution) -> np.ndarray:
    """The group gap in pooled standard deviations"""
    pair = np.stack(_extremes(groups), axis=-1)
    squares, n = (np.take_along_axis(v, pair, axis=-1).sum(axis=-1) for v in (groups.moment(2) * groups.n, groups.n))
    return ratio(group_gap(groups), np.sqrt(ratio(squares, n - 2)))


def sorting(groups: Distribution) -> np.ndarray:
    """Correlation ratio of group and opinion"""
    everyone = Distribution(groups.values[..., 0, :], groups.counts.sum(axis=-2), groups.low, groups.high, groups.bins)
    between = np.nansum(groups.n * (groups.mean - everyone.mean[..., None]) ** 2, axis=-1)
    return _comparable(groups, np.sqrt(ratio(between, everyone.moment(2) * everyone.n)))


def group_consensus(groups: Distribution) -> np.ndarray:
    """Agreement within groups"""
    deviation = ratio(np.nansum(dispersion(groups), axis=-1), (groups.n > 0).sum(axis=-1))
    return 1 - 2 * deviation / (groups.high - groups.low)


def size_parity(groups: Distribution) -> np.ndarray:
    """Evenness of group sizes"""
    entropy = entr(ratio(groups.n, groups.n.sum(axis=-1, keepdims=True))).sum(axis=-1)
    return ratio(entropy, np.log(np.array(groups.n.shape[-1])))

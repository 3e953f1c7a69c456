"""Measures of a distribution of opinions, and of its shares in each bin of a scale. Undefined results are NaN.

Those of how groups differ take a distribution whose second-last axis is the group.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and NaN where bottom is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True)
class Distribution:
    """Sorted `values` with the number of people at each, along the last axis. Other axes broadcast."""

    values: np.ndarray
    counts: np.ndarray
    low: float
    high: float
    """The ends of the scale."""
    bins: int

    @cached_property
    def n(self) -> np.ndarray:
        return self.counts.sum(axis=-1)

    @cached_property
    def shares(self) -> np.ndarray:
        return ratio(self.counts, self.n[..., None])

    @cached_property
    def mean(self) -> np.ndarray:
        return (self.shares * self.values).sum(axis=-1)

    @cached_property
    def spread(self) -> np.ndarray:
        held = self.counts > 0
        span = np.where(held, self.values, -np.inf).max(axis=-1) - np.where(held, self.values, np.inf).min(axis=-1)
        return np.where(self.n > 0, span, np.nan)

    @cached_property
    def deviations(self) -> np.ndarray:
        # Exactly zero when all agree, where rounding would leave 1e-17 and a meaningless skew.
        return (self.values - self.mean[..., None]) * (self.spread > 0)[..., None]

    def moment(self, order: int) -> np.ndarray:
        return (self.shares * self.deviations**order).sum(axis=-1)

    @cached_property
    def binned(self) -> np.ndarray:
        """Shares in equal bins over the scale: for survey answers, one bin for each."""
        place = (self.values - self.low) / (self.high - self.low) * self.bins
        index = np.broadcast_to(np.clip(place.astype(int), 0, self.bins - 1), self.shares.shape)
        rows = np.arange(self.n.size).reshape(*self.n.shape, 1)
        totals = np.bincount((rows * self.bins + index).ravel(), self.shares.ravel(), self.n.size * self.bins)
        return np.where((self.n > 0)[..., None], totals.reshape(*self.n.shape, self.bins), np.nan)

    def defined(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.n > 0, values, np.nan)


def mean(opinions: Distribution) -> np.ndarray:
    """Mean opinion"""
    return opinions.mean


def variance(opinions: Distribution) -> np.ndarray:
    """Variance of opinions"""
    return opinions.moment(2)


def sample_variance(opinions: Distribution) -> np.ndarray:
    """Sample variance (DiMaggio's dispersion)"""
    return ratio(opinions.moment(2) * opinions.n, opinions.n - 1)


def kurtosis(opinions: Distribution) -> np.ndarray:
    """Excess kurtosis (lower is more two-sided)"""
    return ratio(opinions.moment(4), opinions.moment(2) ** 2) - 3


def bimodality(opinions: Distribution) -> np.ndarray:
    """Sarle's bimodality coefficient"""
    n = np.where(opinions.n >= 4, opinions.n, np.nan)
    skew = ratio(opinions.moment(3), opinions.moment(2) ** 1.5) * np.sqrt(n * (n - 1)) / (n - 2)
    excess = ((n + 1) * kurtosis(opinions) + 6) * (n - 1) / ((n - 2) * (n - 3))
    return (skew**2 + 1) / (excess + 3 * (n - 1) ** 2 / ((n - 2) * (n - 3)))


def spread(opinions: Distribution) -> np.ndarray:
    """Range of opinions"""
    return opinions.spread


def dispersion(opinions: Distribution) -> np.ndarray:
    """Mean absolute deviation"""
    return (opinions.shares * np.abs(opinions.deviations)).sum(axis=-1)


def dip(opinions: Distribution) -> np.ndarray:
    """Hartigan's dip (continuous opinions only)"""
    import diptest

    result = np.where(opinions.spread == 0, 0.0, np.nan)
    values = np.broadcast_to(opinions.values, opinions.counts.shape)
    # Any scale of a few points looks multimodal to this statistic.
    for index in zip(*np.nonzero((opinions.counts > 0).sum(axis=-1) > opinions.bins), strict=True):
        result[index] = diptest.dipstat(np.repeat(values[index], opinions.counts[index].astype(int)))
    return result


def esteban_ray(opinions: Distribution, alpha: float = 1.6) -> np.ndarray:
    """Esteban-Ray polarization"""
    places, shares = np.linspace(opinions.low, opinions.high, opinions.bins), opinions.binned
    return (shares ** (1 + alpha) * (shares @ np.abs(places[:, None] - places))).sum(axis=-1)


def leik(opinions: Distribution) -> np.ndarray:
    """Leik's ordinal dispersion"""
    below = np.cumsum(opinions.binned, axis=-1)[..., :-1]
    return 2 * np.minimum(below, 1 - below).sum(axis=-1) / (opinions.bins - 1)


def consensus(opinions: Distribution) -> np.ndarray:
    """Tastle-Wierman consensus"""
    shares, places = opinions.binned, np.arange(opinions.bins)
    closeness = 1 - np.abs(places - (shares @ places)[..., None]) / (opinions.bins - 1)
    return 1 + (shares * np.log2(np.where(shares > 0, closeness, 1))).sum(axis=-1)


def agreement(opinions: Distribution) -> np.ndarray:
    """Van der Eijk's agreement"""
    shares, bins = opinions.binned, opinions.bins
    total = np.zeros(shares.shape[:-1])
    if bins < 3:
        return total * np.nan
    heights = np.concatenate([np.zeros_like(shares[..., :1]), np.sort(shares, axis=-1)], axis=-1)
    for floor, ceiling in itertools.pairwise(np.moveaxis(heights, -1, 0)):
        held = shares > floor[..., None]
        occupied, before = held.sum(axis=-1), np.cumsum(held, axis=-1)
        after = occupied[..., None] - before
        # Each empty bin makes a split triple (101) or a unimodal one (110, 011) with each pair of held bins.
        split = (~held * before * after).sum(axis=-1)
        unimodal = (~held * (before * (before - 1) + after * (after - 1)) / 2).sum(axis=-1)
        shape = np.nan_to_num(ratio((bins - 2) * unimodal - (bins - 1) * split, (bins - 2) * (unimodal + split)), nan=1)
        total += (ceiling - floor) * occupied * shape * (1 - (occupied - 1) / (bins - 1))
    return total


def coverage(opinions: Distribution) -> np.ndarray:
    """Share of bins that anyone holds"""
    return opinions.defined((opinions.binned > 0).mean(axis=-1))


def regionalization(opinions: Distribution) -> np.ndarray:
    """Number of gaps between held bins"""
    return opinions.defined((np.diff((opinions.binned > 0).astype(int), prepend=0) == 1).sum(axis=-1) - 1)


def fragmentation(opinions: Distribution) -> np.ndarray:
    """Number of peaks"""
    rising, peaks = np.zeros(opinions.n.shape, bool), np.zeros(opinions.n.shape)
    for slope in np.moveaxis(np.diff(opinions.binned, prepend=0, append=0).round(12), -1, 0):
        peaks += rising & (slope < 0)
        rising = np.where(slope == 0, rising, slope > 0)
    return opinions.defined(peaks)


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

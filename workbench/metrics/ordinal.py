"""Measures of the shares in each bin of an ordered scale."""

import itertools

import numpy as np

from workbench.metrics.distribution import Distribution, ratio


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

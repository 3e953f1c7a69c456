"""The arithmetic of shares: tilt them to meet known totals, and put intervals around them."""

import numpy as np
from scipy.special import softmax

_NEVER = 1e-9
_ROUNDS, _NEAR = 500, 1e-10


def levels_for(totals: np.ndarray, tilts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The log-weights of the options at which people with these tilts, over (person, option), give the totals.

    Examples
    --------
    >>> tilts = np.array([[0.0, -1.0], [0.0, 1.0]])
    >>> softmax(levels_for(np.array([0.2, 0.8]), tilts, np.ones(2)) + tilts, axis=1).mean(axis=0).round(6)
    array([0.2, 0.8])
    """
    totals = np.maximum(totals, _NEVER)
    levels = np.log(totals)
    for _ in range(_ROUNDS):
        found = np.average(softmax(levels + tilts, axis=1), axis=0, weights=weights)
        if np.abs(found - totals / totals.sum()).max() < _NEAR:
            break
        levels += np.log(totals / found)
    return levels


def angle(shares: np.ndarray) -> np.ndarray:
    """On this scale a share's error hardly depends on the share, and its standard error is 1 / (2 sqrt(n))."""
    return np.arcsin(np.sqrt(np.clip(shares, 0, 1)))


def around(shares: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    low, high = (np.sin(np.clip(angle(shares) + side * margin, 0, np.pi / 2)) ** 2 for side in (-1, 1))
    return low, high


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Shares, with one more answer spread over the options, so that a few answers rule none out."""
    return (counts + 1 / len(counts)) / (counts.sum() + 1)

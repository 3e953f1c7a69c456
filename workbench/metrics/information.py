"""Entropy and surprise of mixtures, in bits. Time is the second-last axis and narratives the last."""

import numpy as np
from scipy.special import entr, rel_entr


def entropy(shares: np.ndarray) -> np.ndarray:
    return entr(shares).sum(axis=-1) / np.log(2)


def novelty(mixtures: np.ndarray, window: int) -> np.ndarray:
    """The mean divergence of each mixture from the `window` before it; NaN without a full window."""
    result, length = np.full(mixtures.shape[:-1], np.nan), mixtures.shape[-2]
    if length > window:
        lagged = [
            rel_entr(mixtures[..., window:, :], mixtures[..., window - lag : length - lag, :])
            for lag in range(1, window + 1)
        ]
        result[..., window:] = np.mean(lagged, axis=0).sum(axis=-1) / np.log(2)
    return result


def transience(mixtures: np.ndarray, window: int) -> np.ndarray:
    """The same, looking forward."""
    return novelty(mixtures[..., ::-1, :], window)[..., ::-1]


def vendi(similarity: np.ndarray) -> float:
    """The effective number of different items, from their similarity matrix."""
    return float(np.exp(entr(np.maximum(np.linalg.eigvalsh(similarity / len(similarity)), 0)).sum()))

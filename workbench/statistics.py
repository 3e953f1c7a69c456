"""Statistics that several packages need, each worked out in one way."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

_RESAMPLES = 1000


def sample_needed(size: float, variance: float, power: float, *, arms: int, alpha: float = 0.05) -> float:
    """The fewest cases in each arm at which a two-sided t test has this power.

    `variance` is that of the difference between one case of each arm. With `arms=1` the cases are paired.

    Examples
    --------
    >>> sample_needed(0.5, 2, 0.8, arms=2)
    64
    """
    if not np.isfinite(variance):
        return np.nan
    n = max(2, int(variance * ((stats.norm.ppf(1 - alpha / 2) + stats.norm.ppf(power)) / size) ** 2))
    while variance and n < 10_000:
        freedom = arms * (n - 1)
        critical = stats.t.ppf(1 - alpha / 2, freedom)
        if not stats.nct.sf(critical, freedom, abs(size) * (n / variance) ** 0.5) < power:
            break
        n += 1
    return n


def effective_size(weights: np.ndarray) -> float:
    """How many equally weighted cases these are worth."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def bootstrap(cases: pd.DataFrame, cluster: str, score: Callable[[Any], float]) -> tuple[float, float, float]:
    """A score with its 95% interval, from resampling whole clusters. `score` takes the columns as arrays, by name."""
    columns = {name: values.to_numpy() for name, values in cases.items()}
    clusters, random = list(cases.groupby(cluster).indices.values()), np.random.default_rng(0)
    resampled = []
    for _ in range(_RESAMPLES):
        rows = np.concatenate([clusters[each] for each in random.integers(len(clusters), size=len(clusters))])
        resampled.append(score({name: values[rows] for name, values in columns.items()}))
    low, high = pd.Series(resampled, dtype=float).quantile([0.025, 0.975])
    return score(columns), low, high


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """0 where either does not vary, since it then tells nothing."""
    return float(np.corrcoef(first, second)[0, 1]) if min(np.ptp(first), np.ptp(second)) > 1e-9 else 0.0

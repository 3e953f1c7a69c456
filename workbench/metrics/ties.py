"""Measures of one network. Each tie counts once, whichever way it points; undefined results are NaN."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

_HUB_SHARE = 0.05


@dataclass(frozen=True)
class Ties:
    source: np.ndarray
    target: np.ndarray
    group: np.ndarray
    """An index for each node."""
    opinion: np.ndarray

    @cached_property
    def mixing(self) -> np.ndarray:
        """The share of tie ends that join each pair of groups."""
        counts = np.zeros((self.group.max(initial=0) + 1,) * 2)
        np.add.at(counts, (self.group[self.source], self.group[self.target]), 1)
        return (counts + counts.T) / (2 * len(self.source) or np.nan)

    @cached_property
    def undirected(self) -> sparse.csr_array:
        size = len(self.group)
        matrix = sparse.csr_array((np.ones(len(self.source)), (self.source, self.target)), (size, size))
        return ((matrix + matrix.T) > 0).astype(float)


def ei_index(ties: Ties) -> float:
    """Ties across groups less ties within, as a share of all"""
    return float(1 - 2 * np.trace(ties.mixing))


def ei_shuffled(ties: Ties) -> float:
    """The E-I index expected if group labels were shuffled"""
    sizes = np.bincount(ties.group)
    return (
        float(1 - 2 * (sizes * (sizes - 1)).sum() / (sizes.sum() * (sizes.sum() - 1))) if len(ties.source) else np.nan
    )


def modularity(ties: Ties) -> float:
    """Modularity of the groups"""
    return float(np.trace(ties.mixing) - (ties.mixing.sum(axis=0) ** 2).sum())


def assortativity(ties: Ties) -> float:
    """Assortativity by group"""
    room = 1 - (ties.mixing.sum(axis=0) ** 2).sum()
    return modularity(ties) / room if room > 1e-12 else np.nan


def opinion_assortativity(ties: Ties) -> float:
    """Correlation of opinions across ties"""
    ends = ties.opinion[np.concatenate([ties.source, ties.target])]
    return float(np.corrcoef(ends, np.roll(ends, len(ties.source)))[0, 1]) if len(ends) and np.ptp(ends) > 0 else np.nan


def gini(counts: np.ndarray) -> float:
    """Inequality, as the Gini coefficient: the mean absolute difference between all pairs, over twice the mean.

    Examples
    --------
    >>> gini(np.array([0, 0, 0, 8]))
    0.75
    """
    weights = 2 * np.arange(1, len(counts) + 1) - len(counts) - 1
    return float(weights @ np.sort(counts) / (len(counts) * counts.sum())) if counts.sum() > 0 else np.nan


def follower_gini(ties: Ties) -> float:
    """Inequality of followers"""
    return gini(np.bincount(ties.target, minlength=len(ties.group)))


def controversy(ties: Ties, hubs: np.ndarray | None = None) -> float:
    """Random-walk controversy between the two largest groups"""
    sizes = np.bincount(ties.group, minlength=2)
    if np.sort(sizes)[-2] == 0 or not len(ties.source):
        return np.nan
    sides = ties.group == np.argsort(-sizes, kind="stable")[:2, None]
    matrix, degree = ties.undirected, ties.undirected.sum(axis=1)
    if hubs is None:
        ranked = [np.flatnonzero(side)[np.argsort(-degree[side], kind="stable")] for side in sides]
        hubs = np.concatenate([nodes[: max(1, int(_HUB_SHARE * len(nodes)))] for nodes in ranked])
    is_hub, component = np.isin(np.arange(len(degree)), hubs), csgraph.connected_components(matrix)[1]
    walking = np.flatnonzero(~is_hub & np.isin(component, component[hubs]))
    ends = (sides & is_hub).astype(float)
    system = csgraph.laplacian(matrix).tocsr()[walking][:, walking]
    for end in ends:
        end[walking] = _solve(system, (matrix @ end)[walking])
    joint = sides / sides.sum(axis=1, keepdims=True) @ ends.T
    given_end = joint / np.where(joint.sum(axis=0) > 0, joint.sum(axis=0), np.nan)
    return float(given_end[0, 0] * given_end[1, 1] - given_end[0, 1] * given_end[1, 0])


def equilibrium(ties: Ties) -> np.ndarray:
    """Where centred opinions would settle under Friedkin-Johnsen dynamics with unit weights."""
    system = csgraph.laplacian(ties.undirected) + sparse.eye_array(len(ties.group))
    return _solve(system.tocsr(), ties.opinion - ties.opinion.mean())


def polarization_disagreement(ties: Ties) -> float:
    """Polarization-disagreement index"""
    if not len(ties.source) or np.isnan(ties.opinion).any():
        return np.nan
    return float((ties.opinion - ties.opinion.mean()) @ equilibrium(ties))


def _solve(system: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    return linalg.cg(system, values, rtol=1e-12)[0] if len(values) else values

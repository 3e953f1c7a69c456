"""What a replicate keeps of its steps, in any world."""

from typing import Any, NamedTuple

import numba
import numpy as np


class _Kept(NamedTuple):
    dims: tuple[str, ...]
    meaning: str
    absent: Any
    """For an agent who joined later than it was noted."""
    by_step: dict[int, np.ndarray]


class Recorder:
    def __init__(self, level: str) -> None:
        """`level` is `simulator.record`."""
        self.keeps_agents = level != "shares"
        self.kept: dict[str, _Kept] = {}
        self.coords: dict[str, Any] = {}

    def keep(
        self, step: int, name: str, dims: tuple[str, ...], values: np.ndarray, meaning: str = "", absent: Any = None
    ) -> None:
        """`values` must never change afterwards."""
        if self.keeps_agents or "agent" not in dims:
            self.kept.setdefault(name, _Kept(dims, meaning, absent, {})).by_step[step] = values

    def variables(self, steps: int, agents: int) -> dict[str, Any]:
        """A step at which something was not noted is blank."""
        variables = {}
        for name, (dims, meaning, absent, by_step) in self.kept.items():
            first = next(iter(by_step.values()))
            blank, kind = ("", object) if first.dtype == object else (np.nan, float)
            unnoted = np.full(first.shape, blank, kind) if len(by_step) < steps else None
            values = np.array([by_step.get(step, unnoted) for step in range(steps)], None if dims else float)
            if "agent" in dims and (late := agents - first.shape[dims.index("agent")]) > 0:
                padding = [(0, late if dim == "agent" else 0) for dim in ("step", *dims)]
                usual = blank if values.dtype.kind in "fO" else 0
                values = np.pad(values, padding, constant_values=usual if absent is None else absent)
            variables[name] = ("step", *dims), values, {"long_name": meaning} if meaning else {}
        return variables


def answers_by_group(group: np.ndarray, groups: int, position: np.ndarray, answers: int) -> np.ndarray:
    """Counts over (group, answer), from positions between -1 and 1."""
    _count_answers(group, position, totals := np.zeros((groups, answers)))
    return totals


def chances_by_group(group: np.ndarray, groups: int, chances: np.ndarray) -> np.ndarray:
    """The same, from each agent's chance of each answer."""
    _add_rows(group, chances, totals := np.zeros((groups, chances.shape[1])))
    return totals


@numba.njit(cache=True)
def _count_answers(group: np.ndarray, position: np.ndarray, totals: np.ndarray) -> None:
    """Fill `totals` by group and answer, cut as `answer_of` does."""
    answers, cells = totals.shape[1], np.empty(len(group), np.uint32)
    for agent in range(len(group)):  # Apart from the counting, so that it runs on several agents at once.
        cells[agent] = np.int32(group[agent] * answers) + np.int32(
            min(max((position[agent] + 1) / 2 * answers, 0.0), answers - 1.0)
        )
    counts = np.zeros(totals.size, np.int64)
    for cell in cells:
        counts[cell] += 1
    totals += counts.reshape(totals.shape)


@numba.njit(cache=True)
def _add_rows(group: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> None:
    for agent in range(len(group)):
        for answer in range(rows.shape[1]):
            totals[group[agent], answer] += rows[agent, answer]

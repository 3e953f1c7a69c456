"""One comparison, and how it is timed."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Ratio:
    """`ours` over `theirs`. `theirs` is None if the peer is not installed, and `note` then says how to get it."""

    work: str
    beside: str
    unit: str
    ours: float
    theirs: float | None
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return None if self.theirs is None else self.ours / self.theirs

    @property
    def met(self) -> bool | None:
        if self.ratio is None or (self.at_least is None and self.at_most is None):
            return None
        return (self.at_least or 0) <= self.ratio <= (self.at_most or math.inf)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}

    def __str__(self) -> str:
        if self.theirs is None or self.ratio is None:
            return f"{self.work}: {_figure(self.ours)} {self.unit}. Not compared with {self.beside}. {self.note}"
        target = f"at least {self.at_least:,g}" if self.at_least else f"at most {self.at_most}"
        verdict = "" if self.met is None else f" (target {target}: {'met' if self.met else 'MISSED'})"
        return (
            f"{self.work}: {_figure(self.ratio)} times {self.beside}{verdict}. "
            f"{_figure(self.ours)} against {_figure(self.theirs)} {self.unit}. {self.note}"
        ).rstrip()


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(*works: Callable[[], Any], rounds: int = 3) -> list[float]:
    """Each one's median seconds. They take turns, so that a busy moment does not fall on one alone."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]

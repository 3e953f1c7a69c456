"""What a measure is counted in, for axes and sentences."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from workbench.engine.run import study_of
from workbench.metrics.named import meanings, name_in_words

_ON_THE_SCALE = ("group_gap", "mean", "issue_polarization")


class Unit(NamedTuple):
    name: str = ""
    is_share: bool = False

    def level(self, value: float) -> str:
        if not np.isfinite(value):
            return "undefined"
        if self.is_share:
            return f"{value:.1%}".replace(".0%", "%") if 0 < value < 0.095 else f"{value:.0%}"
        return f"{value:,.0f}" if float(value).is_integer() or abs(value) >= 100 else f"{value:z.2f}"

    def change(self, value: float) -> str:
        if self.is_share:
            return f"{100 * value:+z.1f}"
        return f"{value:+z.3f}" if abs(value) < 0.095 else f"{value:+z,.2f}"

    @property
    def of_changes(self) -> str:
        return "percentage points" if self.is_share else self.name

    def label(self, meaning: str) -> str:
        return capitalised(f"{meaning} ({self.name})" if self.name else meaning)

    def change_label(self, meaning: str) -> str:
        return f"Change in the {meaning} ({self.of_changes})" if self.of_changes else f"Change in the {meaning}"


def unit_of(data: Any, metric: str, meaning: str) -> Unit:
    """`data` is the run or history that was measured."""
    answers = getattr(data, "sizes", {}).get("answer")
    if answers and metric in _ON_THE_SCALE:
        return Unit(f"points of {answers}")
    if answers and metric in ("variance", "sample_variance"):
        return Unit("squared points")
    if metric.startswith("belief_time:") and "study" in getattr(data, "attrs", {}):
        return Unit(f"{study_of(data).simulator.time_unit}s")
    return Unit(is_share=meaning.startswith("share "))


def meaning_and_unit(run: xr.Dataset, metric: str) -> tuple[str, Unit]:
    meaning = meanings(run).get(metric) or name_in_words(run, metric)
    return meaning, unit_of(run, metric, meaning)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]

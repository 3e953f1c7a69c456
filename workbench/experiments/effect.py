"""The difference that an intervention made, between paired runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from workbench.engine.run import study_of
from workbench.errors import WorkbenchError
from workbench.metrics.named import HEADLINE, measure


def interval(differences: xr.DataArray, level: float = 0.95, dim: str = "replicate") -> xr.Dataset:
    """The mean over `dim` with its t interval. One value alone has no interval."""
    if not 0 < level < 1:
        raise WorkbenchError(f"level={level} is outside 0-1. Write 95% as 0.95.")
    n = differences.count(dim)
    mean = differences.sum(dim) / n.where(n > 0)
    freedom = (n - 1).where(n > 1)
    error = (((differences - mean) ** 2).sum(dim) / freedom / n) ** 0.5
    half = error * stats.t.ppf((1 + level) / 2, freedom)
    return xr.Dataset({"mean": mean, "low": mean - half, "high": mean + half})


@dataclass(frozen=True, repr=False, eq=False)
class Effect:
    """Two runs that met the same luck, one with an intervention and one without."""

    control: xr.Dataset
    treated: xr.Dataset

    @property
    def description(self) -> str:
        """The interventions that only the treated arm had."""
        control, treated = (study_of(run).scenario.interventions for run in (self.control, self.treated))
        return " + ".join(map(str, treated[len(control) :]))

    def differences(self, metrics: Sequence[str] = HEADLINE) -> xr.DataArray:
        """Treated less control, over (metric, replicate, step)."""
        names = [metrics] if isinstance(metrics, str) else list(metrics)
        return (measure(self.treated, names) - measure(self.control, names)).to_dataarray("metric")

    def over_time(self, metrics: Sequence[str] = HEADLINE, *, level: float = 0.95) -> xr.Dataset:
        """`mean`, `low` and `high` of the effect, over (metric, step)."""
        return interval(self.differences(metrics), level)

    def summary(self, metrics: Sequence[str] = HEADLINE, *, at: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The effect on each metric, with a t interval over replicates.

        Parameters
        ----------
        at
            The time at which to measure; by default, the end.
        """
        effect = self.over_time(metrics, level=level).isel(step=self._step(at))
        return effect.reset_coords(drop=True).to_dataframe()

    def _step(self, at: Any) -> int:
        if at is None:
            return -1
        clock, last = study_of(self.control).clock, self.control.sizes["step"] - 1
        if not 0 <= clock.step_at(at) <= last:
            raise WorkbenchError(
                f"at={at} is outside the run, which goes from {clock.moment(0)} to {clock.moment(last)}."
            )
        return clock.step_at(at)

    def __repr__(self) -> str:
        table = self.summary().to_string(float_format=lambda value: f"{value:+.3f}" if np.isfinite(value) else "")
        return f"Effect of {self.description}, over {self.control.sizes['replicate']} pairs\n{table}"

"""A calibrated society."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration import nuts, scores
from workbench.calibration.baselines import baseline_forecasts
from workbench.calibration.problem import Piece, Problem
from workbench.calibration.target import FORECAST_DRAWS
from workbench.engine.priors import Prior
from workbench.engine.study import Study


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A posterior, and the forecast of the waves that it has not seen. `workbench.calibrate` makes one."""

    _problem: Problem
    priors: dict[str, Prior]
    posterior: xr.Dataset
    """Each parameter over (chain, draw)."""

    @property
    def study(self) -> Study:
        """The study as set on the history's groups, scale and calendar."""
        return self._problem.study

    @property
    def history(self) -> xr.Dataset:
        return self._problem.series.history

    @property
    def train_until(self) -> Any:
        """The time of the last training wave."""
        return self.history["time"].values[self._problem.series.waves - 1]

    @cached_property
    def forecast(self) -> xr.DataArray:
        """Held-out shares over (draw, time, group, answer), survey noise included."""
        return self._forecast_of(self._problem.pieces[0])

    @property
    def scores(self) -> pd.DataFrame:
        """CRPS, coverage and width on the held-out waves, beside persistence and a linear trend."""
        return scores.summarise(self._scored_cells)

    @property
    def scores_by_horizon(self) -> pd.DataFrame:
        """The same, by time since the last training wave."""
        return scores.summarise(self._scored_cells, ["horizon"])

    @cached_property
    def baselines(self) -> dict[str, xr.DataArray]:
        """The persistence and trend forecasts, shaped like `forecast`."""
        return baseline_forecasts(self._problem.series)

    def summary(self) -> pd.DataFrame:
        """Each parameter's posterior mean and 90% interval, beside its prior.

        `contraction` is 1 less the ratio of posterior to prior variance: near 0, the data said nothing.
        """
        rows = {}
        for name, prior in self.priors.items():
            draws, before = self.posterior[name].values.ravel(), self._prior_quantiles(name)
            scale = np.log if prior.family == "LogNormal" else np.asarray
            low, high = np.quantile(draws, [0.05, 0.95])
            contraction = 1 - scale(draws).var() / scale(before).var()
            rows[name] = {
                "mean": draws.mean(),
                "low": low,
                "high": high,
                "contraction": contraction,
                "prior": str(prior),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")

    def to_arviz(self) -> Any:
        """The posterior in the form that the installed ArviZ takes."""
        return nuts.to_arviz(self.posterior)

    def __repr__(self) -> str:
        parts = [
            f"Fit to {self._problem.sources[0].name} up to {self.train_until}",
            self.summary().round(3).to_string(),
        ]
        if self.forecast.size:
            parts += [
                "Held-out waves (crps_ratio below 1 beats persistence)",
                self.scores.round(3).to_string(),
            ]
        return "\n\n".join(parts)

    def _prior_quantiles(self, name: str) -> np.ndarray:
        """Evenly spaced quantiles of a prior, within the range that the bank covers."""
        space, distribution, ends = self._problem.space, self.priors[name].scipy(), np.array([0.0, 1.0])
        if name in space.names:
            ends = distribution.cdf([space.low[space.names.index(name)], space.high[space.names.index(name)]])
        return distribution.ppf(ends[0] + (np.arange(1000) + 0.5) / 1000 * (ends[1] - ends[0]))

    def _draws(self, count: int) -> pd.DataFrame:
        """Evenly spaced posterior draws, one row each."""
        flat = {str(name): values.values.ravel() for name, values in self.posterior.data_vars.items()}
        table = pd.DataFrame(flat)
        return table.iloc[((np.arange(count) + 0.5) / count * len(table)).astype(int)]

    def _forecast_of(self, piece: Piece) -> xr.DataArray:
        draws, space = self._draws(FORECAST_DRAWS), self._problem.space
        standard = space.standard(draws[space.names].to_numpy(float))[:, piece.columns]
        return piece.forecaster.draw(standard, draws[str(piece.discrepancy_name)].to_numpy())

    @cached_property
    def _scored_cells(self) -> pd.DataFrame:
        return scores.score_cells(self._problem.series, {"society": self.forecast, **self.baselines})

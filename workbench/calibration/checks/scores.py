"""Score forecasts against what was held out, beside the two to beat: persistence and a linear trend."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.evidence.protocol import FORECAST_DRAWS, Series
from workbench.errors import WorkbenchError

MEASURES = ["crps", "coverage_50", "coverage_90", "width_90"]


def _persistence(
    times: np.ndarray, values: np.ndarray, noise: np.ndarray, future: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """A random walk from the last wave. Its pace is that of past changes at all lags, net of sampling noise."""
    early, late = np.triu_indices(len(times), 1)
    excess = (values[late] - values[early]) ** 2 - noise[late] - noise[early]
    pace = max(excess.sum(), 0) / max((times[late] - times[early]).sum(), 1e-12)
    spread = np.sqrt(noise[-1] + pace * (future - times[-1]))
    return values[-1] + spread * random.standard_normal((FORECAST_DRAWS, len(future)))


def _trend(
    times: np.ndarray, values: np.ndarray, noise: np.ndarray, future: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """A least-squares line, with the uncertainty of the line and any scatter beyond sampling noise."""
    if len(times) < 2:
        return _persistence(times, values, noise, future, random)
    line, centred = np.polyfit(times, values, 1), times - times.mean()
    scatter = ((values - np.polyval(line, times)) ** 2).sum() / max(len(times) - 2, 1)
    leverage = 1 / len(times) + (future - times.mean()) ** 2 / (centred**2).sum()
    spread = np.sqrt(max(scatter, noise.mean()) * leverage + max(scatter - noise.mean(), 0))
    return np.polyval(line, future) + spread * random.standard_normal((FORECAST_DRAWS, len(future)))


def baseline_forecasts(series: Series) -> dict[str, xr.DataArray]:
    forecasts, held_out = {}, series.held_out
    for name, method in {"persistence": _persistence, "trend": _trend}.items():
        draws = series.baseline(method, np.random.default_rng([series.study.simulator.seed, 3]))
        forecasts[name] = xr.DataArray(draws, held_out.coords, ("draw", *held_out.dims))
    return forecasts


def crps(observed: np.ndarray, draws: np.ndarray, *, fair: bool = True) -> np.ndarray:
    """E|X - y| - E|X - X'| / 2, with draws along the last axis. The fair form is unbiased for few draws."""
    import scoringrules

    return np.asarray(scoringrules.crps_ensemble(observed, draws, estimator="pwm" if fair else "nrg"))


def score_cells(series: Series, forecasts: Mapping[str, xr.DataArray]) -> pd.DataFrame:
    """One row for each model and held-out figure. One that any model cannot forecast is left out for all."""
    horizon = series.elapsed[series.waves :] - series.elapsed[series.waves - 1]
    held_out = series.held_out.reset_coords(drop=True).assign_coords(horizon=("time", horizon), unit=series.unit)
    cells = held_out.to_dataframe().reset_index()
    observed, tables = cells[series.variable].to_numpy(), []
    scored = np.isfinite([observed, *(forecast.values[0].ravel() for forecast in forecasts.values())]).all(axis=0)
    if not scored.any():
        raise WorkbenchError("No held-out metric has a training figure, so there is no baseline to score against.")
    for model, forecast in forecasts.items():
        draws = forecast.values.reshape(len(forecast), len(cells)).T
        low, quarter, three_quarters, high = np.quantile(draws, [0.05, 0.25, 0.75, 0.95], axis=1).reshape(4, -1)
        table = cells.assign(
            model=model,
            crps=crps(np.nan_to_num(observed), np.nan_to_num(draws)) / cells["unit"],
            coverage_50=(quarter <= observed) & (observed <= three_quarters),
            coverage_90=(low <= observed) & (observed <= high),
            width_90=(high - low) / cells["unit"],
        )
        tables.append(table[scored])
    return pd.concat(tables, ignore_index=True)


def summarise(cells: pd.DataFrame, by: list[str] | None = None) -> pd.DataFrame:
    """Mean scores by `by` and model. `crps_ratio` is relative to persistence: below 1 is better."""
    by = by or []
    table = cells.groupby([*by, "model"], sort=False)[MEASURES].mean()
    persistence = cells[cells["model"] == "persistence"]
    if by:
        reference = persistence.groupby(by)["crps"].mean().reindex(table.index.droplevel("model")).to_numpy()
    else:
        reference = persistence["crps"].mean()
    table.insert(1, "crps_ratio", table["crps"] / reference)
    return table.sort_index(level=by, sort_remaining=False) if by else table

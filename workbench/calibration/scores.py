"""Score forecasts against the held-out waves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.target import Series

MEASURES = ["crps", "coverage_50", "coverage_90", "width_90"]


def crps(observed: np.ndarray, draws: np.ndarray, *, fair: bool = True) -> np.ndarray:
    """E|X - y| - E|X - X'| / 2, with draws along the last axis. The fair form is unbiased for few draws."""
    import scoringrules

    return np.asarray(scoringrules.crps_ensemble(observed, draws, estimator="pwm" if fair else "nrg"))


def score_cells(series: Series, forecasts: Mapping[str, xr.DataArray]) -> pd.DataFrame:
    """One row for each model and observed held-out share."""
    held_out = series.history["share"].isel(time=slice(series.waves, None))
    horizon = series.layout.elapsed[series.waves :] - series.layout.elapsed[series.waves - 1]
    cells = held_out.reset_coords(drop=True).assign_coords(horizon=("time", horizon)).to_dataframe().reset_index()
    observed, tables = cells["share"].to_numpy(), []
    for model, forecast in forecasts.items():
        draws = forecast.values.reshape(len(forecast), len(cells)).T
        low, quarter, three_quarters, high = np.quantile(draws, [0.05, 0.25, 0.75, 0.95], axis=1).reshape(4, -1)
        table = cells.assign(
            model=model,
            crps=crps(np.nan_to_num(observed), draws),
            coverage_50=(quarter <= observed) & (observed <= three_quarters),
            coverage_90=(low <= observed) & (observed <= high),
            width_90=high - low,
        )
        tables.append(table[np.isfinite(observed)])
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

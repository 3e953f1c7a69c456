"""The forecasts to beat: persistence and a linear trend, each with honest uncertainty.

Both treat each share alone, on the logit scale, and both add the sampling noise of the wave forecast.
"""

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from workbench.calibration.target import FORECAST_DRAWS, Series
from workbench.files.histories import smoothed_shares


def baseline_forecasts(series: Series) -> dict[str, xr.DataArray]:
    training = series.history.isel(time=slice(series.waves))
    held_out = series.history["share"].isel(time=slice(series.waves, None))
    shares, n = smoothed_shares(training), series.training_n
    past, future = np.split(series.layout.elapsed, [series.waves])
    forecasts = {}
    for name, method in {"persistence": _persistence, "trend": _trend}.items():
        random = np.random.default_rng([series.study.simulator.seed, 3])
        draws = np.empty((FORECAST_DRAWS, *held_out.shape))
        for group, answer in np.ndindex(shares.shape[1:]):
            seen = n[:, group] > 0
            share = shares[seen, group, answer]
            noise = 1 / (n[seen, group] * share * (1 - share))
            truth = expit(method(past[seen], logit(share), noise, future, random))
            draws[:, :, group, answer] = random.binomial(series.future_n[group], truth) / series.future_n[group]
        forecasts[name] = xr.DataArray(draws, held_out.coords, ("draw", *held_out.dims))
    return forecasts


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

"""A society's cohorts and ideologies, from the training waves of a history's tables.

Differences are in tilt, the unit in which agents choose: a gap in mean position, over the variance of positions.
"""

import numpy as np
import xarray as xr

from workbench.engine.scenario import ADULT_AGE
from workbench.worlds.opinions import CohortTable

_SMOOTHING = 25.0  # The precision with which neighbouring cohorts are expected to think alike.


def years_of(times: np.ndarray) -> np.ndarray | None:
    """Times as years of the calendar, unless they only count waves."""
    if times.dtype.kind == "M":
        return times.astype("datetime64[D]").astype(float) / 365.25 + 1970
    return times.astype(float) if 1800 < times[0] < 2200 else None


def sides(training: xr.Dataset) -> np.ndarray:
    """Where each group stands from -1/2 to 1/2: by ideology if that is known, or else by its answers."""
    if "group_side" in training:
        return training["group_side"].values
    known = training["group_ideology"] if has_ideology(training) else _positions(training["share"])[0]
    means = known.mean("time").values
    means = np.nan_to_num(means - (np.nanmax(means) + np.nanmin(means)) / 2)
    return means / np.ptp(means) if np.ptp(means) > 1e-9 else np.zeros(len(means))


def has_cohorts(training: xr.Dataset) -> bool:
    return "cohort_n" in training and bool(((training["cohort_n"] > 0).sum("cohort") > 1).any())


def has_ideology(training: xr.Dataset) -> bool:
    if "ideology_n" not in training or training.sizes["group"] < 2:
        return False
    return bool((training["ideology_n"].sel(ideology=["Liberal", "Conservative"]) > 0).all("ideology").any())


def cohorts_of(training: xr.Dataset, years_in_a_unit: float) -> CohortTable:
    """Each cohort's lasting lean, net of each wave's mood, and the turnover that keeps the mean age where it is."""
    training = training.isel(cohort=(training["cohort_n"] > 0).any("time").values)
    tilt, precision = _tilts(training, "cohort")
    # Within a wave, each cohort is compared with the wave's weighted mean, which takes the wave's own level out.
    total = np.maximum(precision.sum(axis=1, keepdims=True), 1e-9)
    within = np.diag(precision.sum(axis=0)) - precision.T @ (precision / total)
    steps = np.diff(np.eye(len(within)), axis=0)
    leans = np.linalg.lstsq(within + _SMOOTHING * steps.T @ steps, (precision * tilt).sum(axis=0))[0]

    years, sizes = years_of(training["time"].values), training["cohort_size"].fillna(0).values
    assert years is not None
    first = int((sizes.sum(axis=1) > 0).argmax())
    ages = years[0] - (training["cohort"].values + 4.5)
    mean_age = np.average(ages + years[first] - years[0], weights=sizes[first])
    turnover = round(years_in_a_unit / (2 * max(mean_age - ADULT_AGE, 1)), 6)
    return CohortTable(ages.round(2).tolist(), sizes[first].round(4).tolist(), leans.round(3).tolist(), turnover)


def leans_by_ideology(training: xr.Dataset) -> dict[str, float]:
    """The gap between conservatives and liberals, dealt out to the groups by their sides."""
    tilt, precision = _tilts(training.sel(ideology=["Liberal", "Conservative"]), "ideology")
    gap = np.average(tilt[:, 1] - tilt[:, 0], weights=precision.min(axis=1))
    leans = (sides(training) * gap).round(3).tolist()
    return dict(zip(map(str, training["group"].values), leans, strict=True))


def _positions(shares: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """The mean and the mean square, on a scale from -1 to 1."""
    points = xr.DataArray(np.linspace(-1, 1, shares.sizes["answer"]), dims="answer")
    return (shares * points).sum("answer", skipna=False), (shares * points**2).sum("answer", skipna=False)


def _tilts(training: xr.Dataset, by: str) -> tuple[np.ndarray, np.ndarray]:
    """Over (time, level): each level's tilt from its wave's mean, and how precisely that is known."""
    n = training[f"{by}_n"].transpose("time", by)
    mean, square = _positions(training[f"{by}_share"].transpose("time", by, "answer"))
    centre = mean.weighted(n).mean(by)
    variance = (square.weighted(n).mean(by) - centre**2).clip(0.02)
    return ((mean - centre) / variance).fillna(0).values, (n * variance).fillna(0).values

"""Fits against the surveys."""

import weakref
from typing import Any

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter1d

from workbench.calibration.fit import Fit
from workbench.calibration.sbc import SBC
from workbench.errors import WorkbenchError, suggest
from workbench.plots import style

_DASHES = {"persistence": "dotted", "trend": "dashed"}
_backgrounds: weakref.WeakKeyDictionary[Any, dict[bool, list[Any]]] = weakref.WeakKeyDictionary()


def forecast(fit: Fit, *, reveal: bool = True) -> Any:
    """Each group's mean answer: the waves, the forecast with its 90% band, and both baselines.

    With `reveal=False` the held-out waves stay hidden.
    """
    return forecast_against(fit, fit.history, reveal=reveal)


def forecast_against(fit: Fit, history: xr.Dataset, *, reveal: bool) -> Any:
    colours, layers = style.colours(list(fit.history["group"].values)), []
    groups = tuple(history["group"].values)
    if fit.forecast.size:
        draws = _mean_answer(fit.forecast).sel(group=list(groups))
        times, (low, high) = draws["time"].values, np.quantile(draws.values, [0.05, 0.95], axis=0)
        centre = draws.values.mean(axis=0)
        for column, group in enumerate(groups):
            layers.append(style.band(times, low[:, column], high[:, column], colours[group]))
            layers.append(style.line(times, centre[:, column], colours[group]))
    layers += _background(fit, history, reveal)
    ticks = style.scale_ticks(history)
    ends = f"{ticks[0][0]:g} = {ticks[0][1]}, {ticks[-1][0]:g} = {ticks[-1][1]}"
    ends = "Mean answer" if ticks[0][1] == f"{ticks[0][0]:g}" else ends
    xlabel = style.time_label(history.assign_attrs(study=fit.study.model_dump_json()))
    return style.figure(layers, "Mean answer: forecast and survey", xlabel, ends, height=440, padding=(0.02, 0.1))


def _background(fit: Fit, history: xr.Dataset, reveal: bool) -> list[Any]:
    """The waves and the baselines. No prior moves them, so they are kept for the next move of a slider."""
    kept = _backgrounds.setdefault(fit._problem, {}) if history is fit.history else {}
    if reveal in kept:
        return kept[reveal]
    origin, observed = fit.train_until, _mean_answer(history["share"])
    trained, colours = observed["time"] <= origin, style.colours(list(fit.history["group"].values))
    centres = {n: _mean_answer(draws).mean("draw") for n, draws in fit.baselines.items()} if fit.forecast.size else {}
    layers = [style.rule(origin, vertical=True)]
    for group in history["group"].values:
        waves, colour = observed.sel(group=group), colours[group]
        layers.append(style.dots(waves["time"][trained], waves[trained], colour, group))
        for name, centre in centres.items():
            layers.append(
                style.line(centre["time"], centre.sel(group=group), colour, line_dash=_DASHES[name], alpha=0.8)
            )
        if reveal:
            layers.append(style.dots(waves["time"][~trained], waves[~trained], colour, hollow=True))
    nowhere = ([origin], [float("nan")])
    layers.append(style.line(*nowhere, style.INK, "society, 90% band"))
    layers += [style.line(*nowhere, style.INK, name, line_dash=dash) for name, dash in _DASHES.items()]
    if reveal:
        layers.append(style.dots(*nowhere, style.INK, "held-out wave", hollow=True))
    kept[reveal] = layers
    return layers


def posterior(fit: Fit, name: str) -> Any:
    """One parameter's prior, and its posterior."""
    values, before, after = densities(fit, name)
    layers = [
        style.band(values, 0 * after, after, style.PALETTE[2], alpha=0.6, label="posterior"),
        style.line(values, before, style.INK, "prior", line_dash="dashed"),
    ]
    return style.figure(layers, f"Prior and posterior of {name}", name, "Density")


def densities(fit: Fit, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Values of a parameter, with the prior's density and the posterior's."""
    if name not in fit.priors:
        raise WorkbenchError(f"{name!r} was not fitted. {suggest(name, fit.priors)}")
    draws, prior = fit.posterior[name].values.ravel(), fit.priors[name]
    # The range of the prior that the bank was drawn from, so that the axis holds still as a prior moves.
    low, high = fit._problem.priors[name].scipy().ppf([0.0005, 0.99 if prior.family == "LogNormal" else 0.9995])
    edges = np.linspace(min(low, np.quantile(draws, 0.01)), max(high, np.quantile(draws, 0.99)), 81)
    values, counts = (edges[1:] + edges[:-1]) / 2, np.histogram(draws, edges)[0]
    return values, prior.scipy().pdf(values), gaussian_filter1d(counts / len(draws) / (edges[1] - edges[0]), 1.2)


def prior_predictive(check: xr.Dataset) -> Any:
    """The training waves against the 90% range of runs from the priors."""
    simulated, observed, layers = _mean_answer(check["simulated"]), _mean_answer(check["observed"]), []
    for group, colour in style.colours(list(check["group"].values)).items():
        low, high = simulated.sel(group=group).quantile([0.05, 0.95], "draw")
        layers += [
            style.band(check["time"], low, high, colour),
            style.dots(check["time"], observed.sel(group=group), colour, group),
        ]
    return style.figure(layers, "What the priors expect, and the survey", style.time_label(check), "Mean answer")


def sbc(result: SBC) -> Any:
    """Rank ECDFs less the uniform one. A line that leaves the band fails the test."""
    ecdf = result.ecdf
    layers = [style.band(ecdf["rank"], ecdf["low"], ecdf["high"], style.INK, alpha=0.1)]
    for quantity, colour in style.colours(list(ecdf["quantity"].values)).items():
        layers.append(style.line(ecdf["rank"], ecdf["difference"].sel(quantity=quantity), colour, quantity))
    title = f"Simulation-based calibration: {'passed' if result.passed else 'failed'}"
    return style.figure(layers, title, "Rank of the truth among posterior draws", "ECDF less uniform")


def mean_coverage(fit: Fit) -> float:
    """The share of the held-out dots in `forecast` that lie inside its band."""
    low, high = _mean_answer(fit.forecast).quantile([0.05, 0.95], "draw")
    observed = _mean_answer(fit.history["share"]).sel(time=low["time"])
    return float(((low <= observed) & (observed <= high)).sum() / observed.count())


def _mean_answer(shares: xr.DataArray) -> xr.DataArray:
    values = shares.transpose(..., "answer").values
    means = (values @ shares["answer"].values.astype(values.dtype)) / (values @ np.ones(values.shape[-1], values.dtype))
    return shares.isel(answer=0, drop=True).copy(data=means)

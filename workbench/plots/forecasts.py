"""Fits against the surveys."""

from typing import Any

import xarray as xr

from workbench.calibration.fit import Fit
from workbench.calibration.sbc import SBC
from workbench.plots import style

_DASHES = {"persistence": "dotted", "trend": "dashed"}


def forecast(fit: Fit, *, reveal: bool = True) -> Any:
    """Each group's mean answer: the waves, the forecast with its 90% band, and both baselines.

    With `reveal=False` the held-out waves stay hidden.
    """
    history, origin = fit.history, fit.train_until
    observed, predicted = _mean_answer(history["share"]), _mean_answer(fit.forecast)
    trained = observed["time"] <= origin
    layers = [style.rule(origin, vertical=True)]
    for group, colour in style.colours(list(history["group"].values)).items():
        waves, draws = observed.sel(group=group), predicted.sel(group=group)
        layers.append(style.dots(waves["time"][trained], waves[trained], colour, group))
        if not draws.size:
            continue
        low, high = draws.quantile([0.05, 0.95], "draw")
        layers.append(style.band(draws["time"], low, high, colour))
        layers.append(style.line(draws["time"], draws.mean("draw"), colour))
        for name, baseline in fit.baselines.items():
            centre = _mean_answer(baseline).sel(group=group).mean("draw")
            layers.append(style.line(centre["time"], centre, colour, line_dash=_DASHES[name], alpha=0.8))
        if reveal:
            layers.append(style.dots(waves["time"][~trained], waves[~trained], colour, hollow=True))
    nowhere = ([origin], [float("nan")])
    layers.append(style.line(*nowhere, style.INK, "society, 90% band"))
    layers += [style.line(*nowhere, style.INK, name, line_dash=dash) for name, dash in _DASHES.items()]
    if reveal:
        layers.append(style.dots(*nowhere, style.INK, "held-out wave", hollow=True))
    ticks = style.scale_ticks(history)
    ends = f"{ticks[0][0]:g} = {ticks[0][1]}, {ticks[-1][0]:g} = {ticks[-1][1]}"
    xlabel = style.time_label(history.assign_attrs(study=fit.study.model_dump_json()))
    return style.figure(layers, "Mean answer: forecast and survey", xlabel, ends, height=440)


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
    return (shares * shares["answer"]).sum("answer", skipna=False) / shares.sum("answer", skipna=False)

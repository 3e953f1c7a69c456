"""A forecast past the last wave."""

import textwrap
from typing import Any

import xarray as xr

from workbench.calibration.fit import Fit
from workbench.calibration.prediction import EVERYONE, together
from workbench.engine.clock import moment_label
from workbench.errors import WorkbenchError
from workbench.plots import style
from workbench.plots.forecasts import band_layers, mean_answer, survey_figure

_LINE = 80


def future(fit: Fit, predicted: xr.DataArray) -> Any:
    """The survey, the fit through it, and a prediction's 90% band, above a line on how such forecasts have done.

    Parameters
    ----------
    fit
        From `wb.calibrate`.
    predicted
        From its `predict`.

    Returns
    -------
    holoviews.Overlay
        A figure. A notebook shows it, and `wb.plots.save` writes it to a file.

    Examples
    --------
    >>> import workbench as wb
    >>> fit = wb.calibrate(wb.study("opinion-change"), wb.history("gss-god"))
    >>> figure = wb.plots.future(fit, fit.predict(until=2022))
    """
    if not isinstance(predicted, xr.DataArray) or "backtests" not in predicted.attrs:
        raise WorkbenchError("Give the fit and its prediction, as in wb.plots.future(fit, fit.predict(until=2035)).")
    if predicted.attrs["from"] != moment_label(fit.train_until):
        fit = fit.on_all_waves
    observed, fitted = fit.history["share"].sel(time=slice(None, fit.train_until)), fit.fitted
    groups = predicted["group"].values.tolist()
    if groups == [EVERYONE] != observed["group"].values.tolist():
        observed, fitted = (together(fit, shares) for shares in (observed, fitted))
    layers = [style.rule(fit.train_until, vertical=True)]
    for group, colour in style.colours(groups).items():
        past, later = (mean_answer(draws.sel(group=group)) for draws in (fitted, predicted))
        layers += band_layers(xr.concat([past, later], "time"), colour)
        layers.append(style.dots(observed["time"], mean_answer(observed.sel(group=group)), colour, group))
    record = textwrap.fill(" ".join(predicted.attrs.get(name, "") for name in ("backtests", "caveat")), _LINE)
    return survey_figure(fit, layers, f"{style.short(predicted.attrs['question'], 70)}: 90% bands", below=record)

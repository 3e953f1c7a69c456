"""Ask a fit about times after its last wave."""

from collections.abc import Callable
from typing import Any

import xarray as xr
from markupsafe import Markup

from widgets.parts.chart import Chart
from widgets.parts.console import Console
from widgets.parts.controls import Field, Tick, bar
from widgets.parts.job import Job
from widgets.parts.screen import page
from widgets.parts.source import call
from widgets.parts.visit import BANK_AGENT_STEPS
from workbench import plots
from workbench.calibration.fit import Fit
from workbench.calibration.prediction import study_until
from workbench.calibration.tables import years_of
from workbench.engine.clock import as_moment, moment_label
from workbench.files.markup import joined, quiet, tag
from workbench.reports.pieces import cautions

_YEARS_AHEAD = 15


class ForecastControls:
    def __init__(self, console: Console, on_seeing_every_wave: Callable[[], None]) -> None:
        self._on_seeing_every_wave = on_seeing_every_wave
        self._console, self._chart = console, Chart(console)
        self._fit: Fit | None = None
        self._made: tuple[Fit, xr.DataArray, dict[str, Any], list[str]] | None = None
        """The fit, its forecast, the options, and the form's texts."""
        self._until = Field(console, "Forecast until", "")
        self._population, self._noise = (
            Tick(console, "Everyone together", False),
            Tick(console, "With survey noise", False),
        )
        self._button = console.starter("Forecast", self.start, "")

    @property
    def code(self) -> list[str]:
        is_current = self._made is not None and self._fit is not None and self._made[0].posterior is self._fit.posterior
        return [f"wb.plots.future(fit, {call('fit.predict', **self._made[2])})"] if self._made and is_current else []

    @property
    def _typed(self) -> list[str]:
        return [field.text for field in (self._until, self._population, self._noise)]

    def offer(self, fit: Fit) -> None:
        if self._fit is None or fit.history is not self._fit.history:
            years = years_of(fit.history["time"].values)
            last = fit.history["time"].values[-1]
            ahead = last + 5 if years is None else int(years[-1]) + (2 if last.dtype.kind == "M" else _YEARS_AHEAD)
            self._until.value, self._made = moment_label(ahead), None
        self._fit = fit

    def start(self) -> None:
        if (fit := self._fit) is None:
            return
        typed = self._typed
        options = {
            "until": as_moment(self._until.value),
            "population": self._population.value,
            "noise": self._noise.value,
        }
        if self._console.visit:
            self._console.visit.check(study_until(fit, options["until"]), fit.study.evaluation.bank, BANK_AGENT_STEPS)

        def finish(job: Job) -> None:
            self._console.say("Stopped." if job.result is None else "The forecast is below.")
            if job.result is not None:
                self._made = fit, job.result, options, typed
                if job.result.attrs["from"] != moment_label(fit.train_until):
                    self._on_seeing_every_wave()

        self._console.start(lambda job: fit.predict(**options), finish)

    def __html__(self) -> Markup:
        if self._fit is None or "share" not in self._fit.history or (page().is_still and self._made is None):
            return Markup("")
        form = tag("div", tag("h4", "Look ahead"), "head") + bar(
            self._until, self._population, self._noise, self._button
        )
        if self._made is None:
            return form + quiet("It uses every wave, and so reveals the held-out ones." if self._fit.holds_out else "")
        fit, predicted, options, typed = self._made
        noise = f"survey noise {predicted.attrs['survey_noise']}"
        until = moment_label(options["until"])
        about = f"From waves up to {predicted.attrs['from']}, until {until}, with {noise}."
        is_stale = typed != self._typed or not self.code
        stale = ["Out of date: the fit or this form has changed since. Press Forecast."] if is_stale else []
        return joined(form, cautions(stale), quiet(about), self._chart.of(plots.future, fit, predicted))

"""Ask a fit about times after its last wave."""

from collections.abc import Callable
from typing import Any, NamedTuple

import xarray as xr
from markupsafe import Markup

from widgets.keeping.given import call
from widgets.toolkit.chart import Chart, TableView
from widgets.toolkit.console import Console
from widgets.toolkit.controls import Field, Tick, bar
from widgets.toolkit.form import to_json
from widgets.toolkit.job import Job
from widgets.toolkit.screen import page
from widgets.toolkit.visit import BANK_AGENT_STEPS
from workbench.calibration.evidence.tables import years_of
from workbench.calibration.fit.fit import Fit
from workbench.calibration.fit.forecast import study_until
from workbench.engine.clock import as_moment, moment_label
from workbench.engine.report import Report
from workbench.errors import WorkbenchError
from workbench.files.markup import cautions, finding, joined, quiet, tag
from workbench.reports.pieces import plot_of

_YEARS_AHEAD = 15


class _Made(NamedTuple):
    fit: Fit
    forecast: xr.DataArray
    report: Report
    options: dict[str, Any]
    typed: list[str]


class ForecastControls:
    def __init__(self, console: Console, on_seeing_every_wave: Callable[[], None]) -> None:
        self._on_seeing_every_wave = on_seeing_every_wave
        self._console, self._chart, self._table = console, Chart(console), TableView(console)
        self._fit: Fit | None = None
        self._made: _Made | None = None
        self._linked: dict[str, Any] = {}
        """The options of a forecast that a link or a restart asks for, until it is made."""
        self._until = Field(console, "Forecast until", "")
        console.labels["until"] = self._until.label
        self._population, self._noise = (
            Tick(console, "Everyone together", False),
            Tick(console, "With survey noise", False),
        )
        self._button = console.starter("Forecast", self.start, "")

    @property
    def _current(self) -> _Made | None:
        made, fit = self._made, self._fit
        return made if made and fit and made.fit.posterior is fit.posterior else None

    @property
    def forecast(self) -> xr.DataArray | None:
        """If it is of the fit on show."""
        return self._current.forecast if self._current else None

    @property
    def report(self) -> Report | None:
        return self._current.report if self._current else None

    @property
    def code(self) -> list[str]:
        made = self._current
        return [f"forecast = {call('fit.predict', **made.options)}", "wb.plots.future(fit, forecast)"] if made else []

    @property
    def link(self) -> str:
        return to_json(self._current.options if self._current else self._linked)

    def follow(self, options: Any) -> None:
        is_sound = isinstance(options, dict) and isinstance(options.get("until", 0), str | int | float)
        if not is_sound:
            raise WorkbenchError("The link is damaged. Ask for it again.")
        self._linked = {} if self._current and self._current.options == options else options
        self._made = self._made if options else None

    def start_if_linked(self) -> None:
        if self._linked:
            self._until.value = moment_label(self._linked.get("until"))
            self._population.value, self._noise.value = self._linked.get("population"), self._linked.get("noise")
            self.start()

    @property
    def _typed(self) -> list[str]:
        return [field.text for field in (self._until, self._population, self._noise)]

    def offer(self, fit: Fit | None) -> None:
        if fit is not None and (self._fit is None or fit.history is not self._fit.history):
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
            self._linked = {}
            if job.result is not None:
                forecast, report = job.result
                self._made = _Made(fit, forecast, report, options, typed)
                if forecast.attrs["from"] != moment_label(fit.train_until):
                    self._on_seeing_every_wave()

        self._linked = options
        self._console.start(lambda job: (forecast := fit.predict(**options), forecast.report()), finish)

    def __html__(self) -> Markup:
        if self._fit is None or (page().is_still and self._made is None):
            return Markup("")
        form = tag("div", tag("h4", "Look ahead"), "head") + bar(
            self._until, "share" in self._fit.history and self._population, self._noise, self._button
        )
        if self._made is None:
            return form + quiet("It uses every wave, and so reveals the held-out ones." if self._fit.holds_out else "")
        report, figure = self._made.report, self._made.report.figures[0]
        is_stale = self._made.typed != self._typed or not self._current
        stale = ["Out of date: the fit or this form has changed since. Press Forecast."] if is_stale else []
        chart = self._chart.of(plot_of(figure), *figure.arguments, **figure.options)
        table = self._table.of(*next(iter(report.tables.items())))
        return joined(form, cautions(stale), finding(report.finding), quiet(report.about[0]), chart, table)

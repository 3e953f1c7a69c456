"""Ask a fit about times after its last wave."""

from collections.abc import Callable
from typing import Any

import panel as pn

from widgets.parts import text
from widgets.parts.chart import Chart
from widgets.parts.console import Console
from widgets.parts.job import Job
from widgets.parts.source import call
from workbench import plots
from workbench.calibration.fit import Fit
from workbench.calibration.tables import years_of
from workbench.engine.clock import as_moment, moment_label

_YEARS_AHEAD = 15


class ForecastControls:
    """`check` may refuse a forecast that is too large, given the fit and its end."""

    def __init__(self, console: Console, check: Callable[[Fit, Any], None]) -> None:
        self._console, self._check = console, check
        self._fit: Fit | None = None
        self.code: list[str] = []
        self.until = pn.widgets.TextInput(label="Forecast until", width=120, margin=(4, 10))
        self.population = pn.widgets.Checkbox(label="Everyone together", align="end", margin=(4, 10, 12, 10))
        self.noise = pn.widgets.Checkbox(label="With survey noise", align="end", margin=(4, 10, 12, 10))
        self.button = console.button("Forecast", self.start, align="end")
        self.chart, self._about = Chart("Future", 340), text.pane()
        self._result = pn.Column(self._about, self.chart.pane, visible=False, sizing_mode="stretch_width")
        controls = pn.Row(self.until, self.population, self.noise, self.button)
        self.box = pn.Column(controls, self._result, visible=False, sizing_mode="stretch_width")

    def offer(self, fit: Fit) -> None:
        """A forecast from another fit is taken down."""
        if self._fit is None or fit.history is not self._fit.history:
            years = years_of(fit.history["time"].values)
            last = fit.history["time"].values[-1]
            ahead = last + 5 if years is None else int(years[-1]) + (2 if last.dtype.kind == "M" else _YEARS_AHEAD)
            self.until.param.update(value=moment_label(ahead), value_input=moment_label(ahead))
        if self._fit is None or fit.posterior is not self._fit.posterior:
            self._result.visible, self.code = False, []
        self._fit, self.box.visible = fit, "share" in fit.history

    def start(self) -> None:
        fit, until = self._fit, as_moment(self.until.value_input or self.until.value)
        if fit is None:
            return
        self._check(fit, until)
        options = {"until": until, "population": self.population.value, "noise": self.noise.value}

        def finish(job: Job) -> None:
            if job.result is None:
                self._console.say("Stopped.")
                return
            ignored = " To use every wave, train up to the last." if fit.holds_out else ""
            noise = f"survey noise {job.result.attrs['survey_noise']}"
            about = f"From waves up to {job.result.attrs['from']}, until {moment_label(until)}, with {noise}.{ignored}"
            self._about.object, self._result.visible = str(text.quiet(about)), True
            self.chart.show(plots.future(fit, job.result))
            self.code = [f"wb.plots.future(fit, {call('fit.predict', **options)})"]
            self._console.say("The forecast is below.")

        self._console.start(lambda job: fit.predict(**options), finish)

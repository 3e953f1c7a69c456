"""Fit a society to a survey's early waves, move its priors, and only then look at the later waves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from markupsafe import Markup

import workbench as wb
from widgets.parts.chart import Chart, Table
from widgets.parts.controls import Button, Menu, bar, choices
from widgets.parts.fit_form import FitForm
from widgets.parts.forecast_controls import ForecastControls
from widgets.parts.form import from_json, to_json
from widgets.parts.job import Job
from widgets.parts.looks import Looks
from widgets.parts.prior_sliders import PriorSliders
from widgets.parts.screen import page
from widgets.parts.source import call, literal, script, source_of
from widgets.view import Observable, View
from workbench import plots
from workbench.calibration.explanation import explain
from workbench.calibration.fit import Fit, observed_of, reweighted_at_once, sketched
from workbench.engine.clock import moment_label
from workbench.errors import WorkbenchError, counted
from workbench.files.markup import joined, quiet, tag
from workbench.reports import findings
from workbench.reports.contents import SCORES, fit_title, scores_table
from workbench.reports.pieces import cautions, finding, trust
from workbench.reports.settings import parameter_table

_SETTLING_MILLISECONDS = 400


class Calibrator(View):
    """Pick or upload a survey, choose the cut and press Fit. The result is in `fit`.

    Parameters
    ----------
    study
        A study, a preset's name or a YAML file. A fit, or a saved one, is shown at once with its own history.
    history
        A bundled history's name, what `wb.history` returned, or a `wb.Observed` for any world.
    priors
        As in `wb.calibrate`. They are added to the study's own.
    train_until
        The last wave to train on, at first. By default, the middle one.

    Examples
    --------
    >>> import workbench as wb
    >>> from widgets import Calibrator
    >>> study = wb.study("commons", {"scenario.agents": 200, "simulator.steps": 20, "evaluation.bank": 32})
    >>> figures = {"metric": "writers", "time": [5, 10, 20], "estimate": [0.62, 0.58, 0.44], "se": 0.03}
    >>> priors = {"environment.motive": {"family": "Uniform", "lower": 0.4, "upper": 1}}
    >>> calibrator = Calibrator(study, wb.Observed(figures), priors=priors)
    >>> calibrator.wait().train_until.item()
    10.0
    """

    _title, _file_name, _starter = "Test it against history", "fit", "Fit"

    def __init__(
        self,
        study: Any = "opinion-change",
        history: Any = "gss-ideology",
        *,
        priors: Mapping[str, Any] | None = None,
        train_until: Any = None,
    ) -> None:
        super().__init__()
        console, self._source = self._console, source_of(study)
        given = self._source.value if isinstance(self._source.value, Fit) else None
        if given:
            history, train_until = observed_of(given) or given.history, given.train_until
        self._form = FitForm(console, self._source, history, priors or {}, train_until)
        self._fit: Fit | None = None
        self._first_fit: Fit | None = None
        self._fit_code: list[str] = []
        self._applied: dict[str, Any] = {}
        self._linked_priors: Any = {}
        self._sliders: PriorSliders | None = None
        self._looks, self._revealed = Looks(given), False
        self._is_settled, self._words = True, (Markup(""), Markup(""))
        """While a slider moves, a sketch of the figure follows at once, and all else when it rests."""
        self._metric = Menu(console, "Show", choices(self._form.metrics))
        self._button = console.starter("Fit", self.start)
        self._reveal = Button(console, "Reveal the held-out waves", self.reveal, kind="primary")
        self._future = ForecastControls(console, self._see_every_wave)
        self._chart, self._scores, self._parameters = Chart(console), Table(console), Table(console)
        if given:
            self._take_fit(given, [self._source.defining("fit")])
            self._made_from = self._inputs
        rests_on = [self._source.recipe.study(), self._form.history, self._form.priors, given]
        self._begin(self._source.recipe.code(), self._inputs, priors, given and given.priors, given=rests_on)
        console.do(self._form.preview if self._fit is None else self._settle, afresh=False)

    @Observable
    def fit(self) -> Fit | None:
        """Under the priors on show. Its `reveals` counts the looks at the held-out waves."""
        return self._fit

    @property
    def code(self) -> str:
        """For the fit, once there is one; until then, for the form."""
        lines = self._fit_code or self._form.code
        moved = [f"fit = fit.reweight({literal(self._applied)})"] if self._applied else []
        ahead = self._future.code and ["# In a new cell, since a cell shows only its last figure:", *self._future.code]
        return script(*lines, *moved, call("wb.plots.forecast", "fit", **self._drawing), *ahead)

    def start(self) -> None:
        """Press Fit."""
        form = self._form
        form.check()
        study, history, cut, code, inputs = form.study, form.history, form.cut.value, form.code, self._inputs

        def finish(job: Job) -> None:
            if job.result is None:
                self._console.say("Stopped. The runs made so far are kept, so Fit carries on from there.")
                return
            self._made_from = inputs
            self._take_fit(job.result, code)
            self._console.say("Fitted.")
            self._follow_link()

        self._console.start(lambda job: wb.calibrate(study, history, train_until=cut), finish)

    def wait(self) -> Fit:
        """The finished fit. If there is none and none was started, this presses Fit first."""
        self._console.wait()
        if self._fit is None:
            self.start()
            self._console.wait()
        if self._fit is None:
            raise WorkbenchError("The fit was stopped. Press Fit again.")
        self._warn_if_out_of_date()
        return self._fit

    def reveal(self) -> None:
        """Press Reveal."""
        with self._console.lock:
            if self._fit is None or not self._fit.holds_out:
                raise WorkbenchError("There are no held-out waves to reveal. Choose an earlier cut, and press Fit.")
            if self._changed_since:
                raise WorkbenchError("The fit on show is not the form's. Press Fit first, or put the form back.")
            self._see_every_wave()
        self._refresh()

    def _see_every_wave(self) -> None:
        if self._fit is not None and not self._revealed:
            self._looks.add(self._fit)
            self._show(self._fit, revealed=True)

    @property
    def _result(self) -> Any:
        return self._fit

    @property
    def _inputs(self) -> dict[str, Any]:
        return self._form.inputs

    @property
    def _next_press(self) -> str:
        return "Read the file, and then Fit" if self._form.survey and self._form.survey.is_unread else "Fit"

    def _save(self) -> None:
        if self._console.visit and self._fit and self._fit.holds_out and not self._revealed:
            raise WorkbenchError("The saved page shows the held-out waves, so reveal them first.")
        super()._save()

    def _take_fit(self, fit: Fit, code: list[str]) -> None:
        self._looks.train(fit)
        self._first_fit, self._fit_code, self._applied = fit, code, {}
        self._sliders = PriorSliders(self._console, fit, self._move_priors)
        self._show(fit)

    def _move_priors(self) -> None:
        if self._first_fit is None or self._sliders is None or self._console.busy:
            return
        fit, moved = self._first_fit, self._sliders.moved
        if moved == self._applied:
            return
        reweighted = reweighted_at_once(fit, moved) if moved else fit

        def take(result: Fit | None, how: str) -> None:
            if result is None and self._sliders is not None:
                self._sliders.move_to(self._applied)
                self._console.say("Stopped, so the earlier priors stand.")
            elif result is not None:
                self._applied = moved
                self._show(result, is_settled=False)
                self._console.say(how)

        if reweighted is None:
            why = "That prior is too far from the first for reweighting, so the posterior was sampled afresh."
            self._console.start(lambda job: fit.reweight(moved), lambda job: take(job.result, why))
        else:
            take(reweighted, "Updated for the new prior.")

    def _show(self, fit: Fit, *, revealed: bool = False, is_settled: bool = True) -> None:
        """A changed fit hides the held-out waves again, so that every look at them is counted."""
        reveals = self._looks.count(fit)
        self._fit = fit if fit.reveals == reveals else replace(fit, reveals=reveals)
        self._revealed, self._is_settled = revealed, False
        self._words = quiet("Updating."), Markup("")
        self._future.offer(self._fit)
        if is_settled:
            self._settle()
        else:
            self._sketch = sketched(self._fit)

    def _settle(self) -> None:
        if (fit := self._fit) is None or self._is_settled:
            return
        self._is_settled, is_hidden = True, fit.holds_out and not self._revealed
        attrs, line = fit.history.attrs, findings.trust_line(fit)
        if is_hidden:
            line = "Fitted to real data, and not yet tested on the later waves."
        if is_hidden and fit.reveals:
            line = "Fitted to real data. You have seen the later waves, so a new test on them is not blind."
        line += f" {counted(len(fit.warnings), 'warning')}." if fit.warnings else ""
        # The cautions of a history can quote its later waves.
        notes = [*fit.warnings, attrs.get("credit", ""), "" if is_hidden else attrs.get("cautions", "")]
        paragraph = explain(fit, None, hidden=True) if is_hidden else fit.explanation
        self._words = tag("p", paragraph), trust(line, map(self._console.safe, notes))
        self._estimates = parameter_table(fit)

    def _tick(self) -> None:
        was_busy = self._console.busy
        super()._tick()
        # A slider may have moved during a job.
        self._console.do(self._move_priors if was_busy and not self._console.problem else self._settle, afresh=False)

    @property
    def _next_tick(self) -> int | None:
        return super()._next_tick or (None if self._is_settled else _SETTLING_MILLISECONDS)

    @property
    def _drawing(self) -> dict[str, Any]:
        return {"reveal": self._revealed} | ({"metric": self._metric.value} if self._metric.value else {})

    def _body(self) -> Markup:
        console, fit = self._console, self._fit
        if page().is_still:
            self._settle()
        controls = joined(self._form, bar(self._button, console.stop_button), console)
        if fit is None:
            about = "Later waves stay hidden until you reveal them, and each look is counted."
            return self._laid_out(
                finding("Fit a society to the early waves, and test it on the rest.") + quiet(about), controls
            )
        return self._laid_out(console.attempt(lambda: self._report(fit)), controls, lambda: self._details(fit))

    def _report(self, fit: Fit) -> Markup:
        is_hidden, sliders = fit.holds_out and not self._revealed, self._sliders
        looks = quiet(f"Revealed {counted(fit.reveals, 'time')}." if fit.holds_out else "No wave is held out.")
        is_behind = sliders is not None and sliders.moved != self._applied
        return joined(
            finding(findings.of_fit(fit, revealed=self._revealed)),
            quiet(f"{fit_title(fit)}, trained on data up to {moment_label(fit.train_until)}."),
            self._chart.of(plots.forecast, fit if self._is_settled else self._sketch, **self._drawing),
            bar(is_hidden and self._reveal, self._metric.if_several, looks),
            sliders and sliders.of(fit),
            tag("div", cautions(["The figure is not yet for the priors on show."] if is_behind else [])),
            tag("div", self._words[1]),
            tag("div", self._words[0]),
        )

    def _details(self, fit: Fit) -> Markup:
        scores = self._revealed and self._console.attempt(lambda: self._scores.of(SCORES, scores_table(fit), "{:.2f}"))
        estimates = self._is_settled and self._parameters.of("What was fitted", self._estimates)
        return joined(scores, self._future, estimates)

    def _address(self) -> dict[str, str]:
        return self._form.address | {"priors": to_json(self._applied or self._linked_priors)}

    @property
    def _left_out_of_links(self) -> str:
        return self._form.left_out_of_links

    def _go_to(self, address: Mapping[str, str]) -> None:
        self._form.go_to(address)
        self._linked_priors = from_json(address, "priors")
        self._follow_link()

    def _follow_link(self) -> None:
        if self._sliders is not None:
            priors, self._linked_priors = self._linked_priors, {}
            self._sliders.move_to(priors if isinstance(priors, dict) else {})
            self._move_priors()

    def _leave(self) -> None:
        super()._leave()
        if self._form.survey:
            self._form.survey.file.upload.discard()

    def _work(self) -> tuple[dict[str, Any], Any]:
        notes = {"form": self._form.work, "code": self._fit_code, "looks": self._looks.work, "revealed": self._revealed}
        return notes, self._first_fit

    def _take_up(self, notes: dict[str, Any], result: Any) -> None:
        self._looks.take_up(notes["looks"])
        self._form.take_up(notes["form"])
        self._fit = self._first_fit = self._sliders = None
        self._fit_code, self._applied = [], {}
        if result is not None:
            self._take_fit(result, notes["code"])

    def _restore(self, state: dict[str, Any], result: Any) -> None:
        super()._restore(state, result)
        if self._fit is not None and state["notes"]["revealed"] and not self._console.busy:
            self._show(self._fit, revealed=True)

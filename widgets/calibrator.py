"""Fit a society to a survey's early waves, move its priors, and only then look at the later waves."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import panel as pn
import xarray as xr

import workbench as wb
from widgets.parts import text
from widgets.parts.chart import Chart
from widgets.parts.form import Grid, from_json, to_json
from widgets.parts.job import Job
from widgets.parts.prior_sliders import PriorSliders
from widgets.parts.source import call, literal, script, source_of
from widgets.parts.survey_picker import SurveyPicker
from widgets.parts.view import View
from widgets.parts.visit import BANK_AGENT_STEPS
from workbench import plots
from workbench.calibration import reweight
from workbench.calibration.calibrate import planned
from workbench.calibration.fit import Fit
from workbench.engine.clock import as_moment
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.estimate import duration, estimate

_SAMPLING_SECONDS = 15


class Calibrator(View):
    """Pick or upload a survey, choose the cut and press Fit. The result is in `fit`.

    Parameters
    ----------
    study
        A study, a preset's name or a YAML file. A fit, or a saved one, is shown at once with its own history.
    history
        A bundled history's name, or what `workbench.history` returned.
    """

    def __init__(self, study: Any = "partisan-sorting", history: Any = "gss-ideology") -> None:
        super().__init__()
        self._source = source_of(study)
        given = self._source.value if isinstance(self._source.value, Fit) else None
        self._fit: Fit | None = None
        self._first_fit: Fit | None = None
        self._fit_code: list[str] = []
        self._applied: dict[str, Any] = {}
        self._linked_priors: Any = {}
        self._sliders: PriorSliders | None = None
        self._reveals: Counter[str] = Counter({_key(given.history): given.reveals} if given else {})
        self._seen_until: dict[str, Any] = {}
        self._revealed = False
        self._survey = SurveyPicker(self, given.history if given else history, self._offer_cuts)
        self._cut = pn.widgets.Select(label="Train on waves up to", width=150, margin=(4, 10))
        own_mind = self._source.recipe.study().model.mind.replace("live", "distilled")
        minds = list(dict.fromkeys([own_mind, "coded", "distilled"]))
        self._mind = pn.widgets.Select(label="Mind", options=minds, width=110, margin=(4, 10))
        self._starters = [self._button("Fit", self.start, color="primary", align="end"), self._survey.read_button]
        self._stop.align = "end"
        self._reveal = self._button("Reveal the held-out waves", self.reveal, width=210, align="start", visible=False)
        self._charts = [Chart("Forecast", 340)]
        self._priors, self._scores, self._cautions = Grid(), text.pane(), text.pane()
        self._watch(self._cut, self._preview)
        self._watch(self._mind, self._preview)
        self._layout = self._framed(
            "Test it against history",
            "Fit the society to the early waves. Later ones stay hidden until you reveal them, and each look counts.",
            pn.Row(self._survey.select, self._survey.upload.picker),
            self._survey.mapping,
            self._survey.about,
            pn.Row(self._cut, self._mind, self._starters[0], self._stop, self._bar),
            self._status,
            self._priors,
            self._charts[0].pane,
            self._reveal,
            self._scores,
            self._cautions,
        )
        self._do(self._offer_cuts)
        if given:
            self._cut.value = _moment(given.train_until)
            self._do(lambda: self._take_fit(given, [self._source.defining("fit")]))

    @property
    def fit(self) -> Fit | None:
        """Under the priors on show. Its `reveals` counts the looks at the held-out waves."""
        return self._fit

    @property
    def code(self) -> str:
        """For the fit, once there is one; until then, for the form."""
        lines = self._fit_code or self._calibration_code()
        moved = [f"fit = fit.reweight({literal(self._applied)})"] if self._applied else []
        return script(*lines, *moved, call("wb.plots.forecast", "fit", reveal=self._revealed))

    def start(self) -> None:
        """Press Fit."""
        study, history, cut, code = self._study(), self._survey.history, self._cut.value, self._calibration_code()
        self._planned()

        def finish(job: Job) -> None:
            if job.result is None:
                self._say("Stopped. The runs made so far are kept, so Fit carries on from there.")
            else:
                self._take_fit(job.result, code)

        self._start(lambda job: wb.calibrate(study, history, train_until=cut), finish)

    def wait(self) -> Fit:
        """The finished fit. If there is none and none was started, this presses Fit first."""
        self._wait()
        if self._fit is None:
            self.start()
            self._wait()
        if self._fit is None:
            raise WorkbenchError("The fit was stopped. Press Fit again.")
        return self._fit

    def reveal(self) -> None:
        """Press Reveal."""
        if self._fit is None or not self._fit.forecast.size:
            raise WorkbenchError("There are no held-out waves to reveal. Choose an earlier cut, and press Fit.")
        if not self._revealed:
            self._reveals[_key(self._fit.history)] += 1
            self._show(self._fit, revealed=True)

    def _recipe(self) -> Any:
        recipe = self._source.recipe
        study = recipe.study()
        changes: dict[str, Any] = {"model.mind": self._mind.value} if self._mind.value != study.model.mind else {}
        if study.scenario.interventions and not isinstance(self._source.value, Study | Fit):
            changes["scenario.interventions"] = []  # They were done to that run, and not to the history.
        if {persona.group for persona in study.scenario.personas} - set(self._survey.history["group"].values):
            changes["scenario.personas"] = []  # They describe another survey's groups.
        return recipe.changed(changes)

    def _study(self) -> Any:
        return self._recipe().study()

    def _planned(self) -> Any:
        study = planned(self._study(), self._survey.history, self._cut.value).study
        if self._visit:
            self._visit.check(study, study.evaluation.bank, BANK_AGENT_STEPS)
        return study

    def _calibration_code(self) -> list[str]:
        survey = self._survey
        return [
            f"study = {self._recipe().code()}",
            f"history = {survey.code}" if survey.code else "# history: what you gave this widget",
            f"fit = {call('wb.calibrate', 'study', 'history', train_until=self._cut.value)}",
        ]

    def _offer_cuts(self) -> None:
        history = self._survey.history
        waves = [_moment(time) for time in history["time"].values]
        cuts = waves[1:] or waves
        if "topic" not in history.attrs and self._source.recipe.study().scenario.topic.history is not None:
            self._mind.value = "coded"  # A language mind would need statements about this question.
        self._cut.param.update(options={str(cut): cut for cut in cuts}, value=cuts[(len(cuts) - 1) // 2])
        self._preview()

    def _preview(self) -> None:
        if self._finish is None and self._cut.value is not None:
            study = self._planned()
            bank = study.replace({"simulator.replicates": study.evaluation.bank, "simulator.record": "shares"})
            seconds = estimate(bank).seconds + _SAMPLING_SECONDS
            self._say(f"Fitting should take {duration(seconds)}, and up to a minute more the first time.")

    def _take_fit(self, fit: Fit, code: list[str]) -> None:
        key = _key(fit.history)
        if self._seen_until.setdefault(key, fit.train_until) > fit.train_until:
            self._reveals[key] += 1  # Waves that are held out now were on show as training waves.
        self._seen_until[key] = max(self._seen_until[key], fit.train_until)
        self._first_fit, self._fit_code, self._applied = fit, code, {}
        self._sliders = PriorSliders(fit, lambda: self._do(self._move_priors))
        self._priors.hold(self._sliders.cards)
        self._show(fit)
        self._say(
            "Fitted. Green is a posterior, and dashes its prior. Move a slider; those marked Log are in logarithms."
        )
        self._follow_link()

    def _move_priors(self) -> None:
        if self._first_fit is None or self._sliders is None or self._finish is not None:
            return
        fit, moved = self._first_fit, self._sliders.moved
        if moved == self._applied:
            return
        priors = reweight.changed_priors(fit._problem, fit.priors, moved)
        posterior = reweight.reweighted(fit._problem, priors)[0] if moved else fit.posterior

        def take(result: Fit | None, how: str) -> None:
            if result is None:
                self._say("Stopped, so the plots still show the earlier priors.")
                return
            self._applied = moved
            self._show(result)
            self._say(how)
            self._move_priors()  # A slider may have moved meanwhile.

        if posterior is None:
            why = "That prior is too far from the first for reweighting, so the posterior was sampled afresh."
            self._start(lambda job: fit.reweight(moved), lambda job: take(job.result, why))
        else:
            take(replace(fit, priors=priors, posterior=posterior), "Updated for the new prior.")

    def _show(self, fit: Fit, *, revealed: bool = False) -> None:
        """A changed fit hides the held-out waves again, so that every look at them is counted."""
        reveals = self._reveals[_key(fit.history)]
        self._fit = fit = fit if fit.reveals == reveals else replace(fit, reveals=reveals)
        self._revealed, held_out = revealed, bool(fit.forecast.size)
        self._charts[0].show(plots.forecast(fit, reveal=revealed))
        if self._sliders is not None:
            self._sliders.show(fit)
        self._reveal.visible = held_out and not revealed
        scores = text.quiet(f"Revealed {reveals} time{'s' * (reveals != 1)}." if held_out else "No wave is held out.")
        if revealed:
            columns = {"crps_ratio": "Error, relative to no change", "coverage_90": "Real shares inside the 90% band"}
            scores = text.table(fit.scores[list(columns)].rename(columns=columns).reset_index(), "{:.2f}") + scores
        if revealed or not held_out:
            scores += text.quiet(fit.history.attrs.get("cautions", ""))
        self._scores.object, self._cautions.object = str(scores), str(text.cautions(fit.warnings))

    def _address(self) -> dict[str, str]:
        name = self._survey.select.value
        chosen = {"history": name if name in self._survey.names else "", "cut": str(self._cut.value)}
        return chosen | {"mind": self._mind.value, "priors": to_json(self._applied or self._linked_priors)}

    def _go_to(self, address: Mapping[str, str]) -> None:
        for key, control in (("history", self._survey.select), ("cut", self._cut), ("mind", self._mind)):
            for value in control.values:
                if str(value) == address.get(key):
                    control.value = value
        self._linked_priors = from_json(address, "priors")
        self._follow_link()

    def _follow_link(self) -> None:
        if self._sliders is not None:
            priors, self._linked_priors = self._linked_priors, {}
            self._sliders.move_to(priors if isinstance(priors, dict) else {})


def _moment(time: Any) -> Any:
    moment = as_moment(time)
    return int(moment) if isinstance(moment, float) and moment.is_integer() else moment


def _key(history: xr.Dataset) -> str:
    return hashlib.sha256(history["share"].values[-1].tobytes()).hexdigest()

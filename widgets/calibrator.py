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
from widgets.parts.forecast_controls import ForecastControls
from widgets.parts.form import Grid, from_json, to_json
from widgets.parts.job import Job
from widgets.parts.prior_sliders import PriorSliders
from widgets.parts.source import call, literal, script, source_of
from widgets.parts.statements import Statements
from widgets.parts.survey_picker import SurveyPicker
from widgets.parts.visit import BANK_AGENT_STEPS
from widgets.view import View
from workbench import plots
from workbench.calibration.calibrate import sources_for
from workbench.calibration.explanation import explain
from workbench.calibration.fit import Fit, observed_of, reweighted_at_once
from workbench.calibration.observed import Observed
from workbench.calibration.prediction import study_until
from workbench.engine.clock import as_moment
from workbench.engine.priors import Prior, as_prior
from workbench.engine.section import validated
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, counted
from workbench.experiments.estimate import estimate, roughly
from workbench.language.asking import listed

_SAMPLING_SECONDS = 15
_FORECASTER = "opinion-change"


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

    def __init__(
        self, study: Any = "partisan-sorting", history: Any = "gss-ideology", *, priors: Mapping[str, Any] | None = None
    ) -> None:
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
        self._priors_given = {f"evaluation.priors.{key}": _plain(prior) for key, prior in (priors or {}).items()}
        if given:
            history = observed_of(given) or given.history
        self._survey = None if isinstance(history, Observed) else SurveyPicker(self._console, history, self._offer_cuts)
        self._data = self._survey or _GivenFigures(history)
        self._cut = pn.widgets.Select(label="Train on waves up to", width=150, margin=(4, 10))
        own_mind = self._source.recipe.study().model.mind.replace("live", "distilled")
        minds = list(dict.fromkeys([own_mind, "coded", "distilled"]))
        self._mind = pn.widgets.Select(
            label="Mind", options=minds, width=110, margin=(4, 10), visible=bool(self._survey)
        )
        self._learned = pn.widgets.Checkbox(
            label=f"Use {_FORECASTER}, which has learned from the catalogue",
            margin=(4, 10),
            visible=bool(self._survey) and not self._source.recipe.study().evaluation.learned,
        )
        metrics = [] if self._survey else history.table["metric"].unique().tolist()
        self._metric = pn.widgets.Select(
            label="Show", options=metrics, width=170, margin=(4, 10), visible=len(metrics) > 1
        )
        fit_button = self._console.button("Fit", self.start, color="primary", align="end")
        self._statements = Statements(self._console, self._subject)
        self._future = ForecastControls(self._console, self._check_forecast)
        self._console.starters = [fit_button, self._statements.button, self._future.button]
        self._console.starters += [self._survey.read_button] if self._survey else []
        self._console.stop_button.align = "end"
        self._reveal = self._console.button(
            "Reveal the held-out waves", self.reveal, width=210, align="start", visible=False
        )
        self._charts = [Chart("Forecast", 340)]
        self._explanation, self._out_of_date = text.pane(), text.pane()
        self._fitted_inputs: dict[str, Any] = {}
        self._priors, self._scores, self._cautions = Grid(), text.pane(), text.pane()
        self._console.watch(self._cut, self._preview)
        self._console.watch(self._mind, self._preview)
        self._console.watch(self._learned, self._preview)
        self._console.watch(self._metric, self._draw)
        self._layout = self._framed(
            "Test it against history",
            "Fit the society to the early waves. Later ones stay hidden until you reveal them, and each look counts.",
            *self._data.rows,
            pn.Row(self._cut, self._mind, self._metric, fit_button, self._console.stop_button, self._console.bar),
            self._learned,
            self._statements.box,
            self._console.status,
            self._out_of_date,
            self._explanation,
            self._priors,
            self._charts[0].pane,
            self._reveal,
            self._scores,
            self._future.box,
            self._cautions,
        )
        self._console.do(self._offer_cuts)
        if given:
            self._cut.value = _moment(given.train_until)
            self._console.do(lambda: self._take_fit(given, [self._source.defining("fit")], self._inputs))

    @property
    def fit(self) -> Fit | None:
        """Under the priors on show. Its `reveals` counts the looks at the held-out waves."""
        return self._fit

    @property
    def code(self) -> str:
        """For the fit, once there is one; until then, for the form."""
        lines = self._fit_code or self._calibration_code()
        moved = [f"fit = fit.reweight({literal(self._applied)})"] if self._applied else []
        return script(*lines, *moved, call("wb.plots.forecast", "fit", **self._drawing), *self._future.code)

    def start(self) -> None:
        """Press Fit."""
        study, history, cut, code = self._study(), self._data.history, self._cut.value, self._calibration_code()
        inputs = self._inputs
        self._planned()

        def finish(job: Job) -> None:
            if job.result is None:
                self._console.say("Stopped. The runs made so far are kept, so Fit carries on from there.")
            else:
                self._take_fit(job.result, code, inputs)

        self._console.start(lambda job: wb.calibrate(study, history, train_until=cut), finish)

    def wait(self) -> Fit:
        """The finished fit. If there is none and none was started, this presses Fit first."""
        self._console.wait()
        if self._fit is None:
            self.start()
            self._console.wait()
        if self._fit is None:
            raise WorkbenchError("The fit was stopped. Press Fit again.")
        return self._fit

    def reveal(self) -> None:
        """Press Reveal."""
        if self._fit is None or not self._fit.holds_out:
            raise WorkbenchError("There are no held-out waves to reveal. Choose an earlier cut, and press Fit.")
        if not self._revealed:
            self._reveals[_key(self._fit.history)] += 1
            self._show(self._fit, revealed=True)

    @property
    def _base(self) -> Any:
        return (source_of(_FORECASTER) if self._learned.value else self._source).recipe

    def _recipe(self) -> Any:
        recipe = self._base
        study = recipe.study()
        changes = dict(self._priors_given)
        if self._survey and self._mind.value != study.model.mind:
            changes["model.mind"] = self._mind.value
        if study.scenario.interventions and not isinstance(self._source.value, Study | Fit):
            changes["scenario.interventions"] = []  # They were done to that run, and not to the history.
        if self._statements.box.visible:
            changes["scenario.topic"] = self._statements.topic
        groups = {persona.group for persona in study.scenario.personas}
        if self._survey and groups - set(self._survey.history["group"].values):
            changes["scenario.personas"] = []  # They describe another survey's groups.
        return recipe.changed(changes)

    def _subject(self) -> tuple[list[str], str]:
        history: Any = self._data.history
        labels = history.coords.get("label", history["answer"]).values
        return list(map(str, labels)), self._base.study().model.language

    @property
    def _lacks_statements(self) -> bool:
        """Whether a language mind would have nothing to read about this survey's question."""
        is_bundled = isinstance(self._base.study().scenario.topic.history, str)
        return self._survey is not None and "topic" not in self._survey.history.attrs and is_bundled

    def _check_forecast(self, fit: Fit, until: Any) -> None:
        if self._console.visit:
            self._console.visit.check(study_until(fit, until), fit.study.evaluation.bank, BANK_AGENT_STEPS)

    def _study(self) -> Any:
        return self._recipe().study()

    def _planned(self) -> Any:
        """The study with as many replicates as its bank has runs."""
        (source,) = sources_for(self._study(), [self._data.history], self._cut.value)
        runs = source.study.evaluation.bank * (source.figures.replicates if source.figures else 1)
        if self._console.visit:
            self._console.visit.check(source.study, runs, BANK_AGENT_STEPS)
        return source.study.replace({"simulator.replicates": min(runs, 100_000), "simulator.record": "shares"})

    def _calibration_code(self) -> list[str]:
        survey = self._data
        return [
            f"study = {self._recipe().code()}",
            f"history = {survey.code}" if survey.code else "# history: what you gave this widget",
            f"fit = {call('wb.calibrate', 'study', 'history', train_until=self._cut.value)}",
        ]

    def _offer_cuts(self) -> None:
        waves = [_moment(time) for time in self._data.times]
        cuts = waves[1:] if self._survey and waves[1:] else waves
        if self._lacks_statements:
            self._mind.value = "coded"
        self._cut.param.update(options={str(cut): cut for cut in cuts}, value=cuts[(len(cuts) - 1) // 2])
        self._preview()

    def _preview(self) -> None:
        self._mark_if_out_of_date()
        self._statements.box.visible = self._lacks_statements and self._mind.value == "distilled"
        if self._statements.box.visible:
            self._console.say("A language mind reads your question through two statements. Draft or write them above.")
        elif not self._console.busy and self._cut.value is not None:
            planned = self._planned()
            seconds = estimate(planned).seconds + (0 if planned.evaluation.learned else _SAMPLING_SECONDS)
            self._console.say(f"Fitting should take {roughly(seconds)}, and up to a minute more the first time.")

    @property
    def _inputs(self) -> dict[str, Any]:
        return {
            "history": _key(self._survey.history) if self._survey else "",
            "last training wave": self._cut.value,
            "mind": self._mind.value,
            "society": self._learned.value,
        }

    def _mark_if_out_of_date(self) -> None:
        now, marks = self._inputs, []
        if self._fit is not None and (changed := [key for key in now if now[key] != self._fitted_inputs[key]]):
            marks.append(
                f"Out of date: you have changed the {listed(changed, 'and')}. What follows is still the fit to "
                f"{self._fit.history.attrs.get('name', 'your survey')} up to {_moment(self._fit.train_until)}. Press "
                "Fit for a new one."
            )
        self._out_of_date.object = str(text.cautions(marks))

    def _take_fit(self, fit: Fit, code: list[str], inputs: dict[str, Any]) -> None:
        self._fitted_inputs = inputs
        key = _key(fit.history)
        if self._seen_until.setdefault(key, fit.train_until) > fit.train_until:
            self._reveals[key] += 1  # Waves that are held out now were on show as training waves.
        self._seen_until[key] = max(self._seen_until[key], fit.train_until)
        self._first_fit, self._fit_code, self._applied = fit, code, {}
        self._sliders = PriorSliders(fit, lambda: self._console.do(self._move_priors))
        self._priors.hold(self._sliders.cards)
        self._show(fit)
        self._console.say(
            "Fitted. Green is a posterior, and dashes its prior. Move a slider; those marked Log are in logarithms."
        )
        self._follow_link()

    def _move_priors(self) -> None:
        if self._first_fit is None or self._sliders is None or self._console.busy:
            return
        fit, moved = self._first_fit, self._sliders.moved
        if moved == self._applied:
            return
        reweighted = reweighted_at_once(fit, moved) if moved else fit

        def take(result: Fit | None, how: str) -> None:
            if result is None:
                self._console.say("Stopped, so the plots still show the earlier priors.")
                return
            self._applied = moved
            self._show(result)
            self._console.say(how)
            self._move_priors()  # A slider may have moved meanwhile.

        if reweighted is None:
            why = "That prior is too far from the first for reweighting, so the posterior was sampled afresh."
            self._console.start(lambda job: fit.reweight(moved), lambda job: take(job.result, why))
        else:
            take(reweighted, "Updated for the new prior.")

    def _show(self, fit: Fit, *, revealed: bool = False) -> None:
        """A changed fit hides the held-out waves again, so that every look at them is counted."""
        reveals = self._reveals[_key(fit.history)]
        self._fit = fit = fit if fit.reveals == reveals else replace(fit, reveals=reveals)
        self._revealed, held_out = revealed, bool(fit.holds_out)
        self._draw()
        paragraph = explain(fit, None, hidden=True) if held_out and not revealed else fit.explanation
        self._explanation.object = str(text.tag("p", paragraph))
        self._future.offer(fit)
        self._mark_if_out_of_date()
        if self._sliders is not None:
            self._sliders.show(fit)
        self._reveal.visible = held_out and not revealed
        scores = text.quiet(f"Revealed {counted(reveals, 'time')}." if held_out else "No wave is held out.")
        if revealed:
            columns = {"crps_ratio": "Error, relative to no change", "coverage_90": "Real figures inside the 90% band"}
            scores = text.table(fit.scores[list(columns)].rename(columns=columns).reset_index(), "{:.2f}") + scores
        if revealed or not held_out:
            scores += text.quiet(fit.history.attrs.get("cautions", ""))
        self._scores.object, self._cautions.object = str(scores), str(text.cautions(fit.warnings))

    @property
    def _drawing(self) -> dict[str, Any]:
        return {"reveal": self._revealed} | ({"metric": self._metric.value} if self._metric.value else {})

    def _draw(self) -> None:
        if self._fit is not None:
            self._charts[0].show(plots.forecast(self._fit, **self._drawing))

    def _address(self) -> dict[str, str]:
        chosen = {"history": "", "cut": str(self._cut.value)}
        if self._survey and self._survey.select.value in self._survey.names:
            chosen["history"] = self._survey.select.value
        chosen["learned"] = "yes" if self._learned.value else ""
        return chosen | {"mind": self._mind.value, "priors": to_json(self._applied or self._linked_priors)}

    def _go_to(self, address: Mapping[str, str]) -> None:
        controls = {"history": self._survey.select} if self._survey else {}
        for key, control in (controls | {"cut": self._cut, "mind": self._mind}).items():
            for value in control.values:
                if str(value) == address.get(key):
                    control.value = value
        self._learned.value = self._learned.visible and address.get("learned") == "yes"
        self._linked_priors = from_json(address, "priors")
        self._follow_link()

    def _follow_link(self) -> None:
        if self._sliders is not None:
            priors, self._linked_priors = self._linked_priors, {}
            self._sliders.move_to(priors if isinstance(priors, dict) else {})


class _GivenFigures:
    """Stands where the survey's picker would."""

    def __init__(self, observed: Observed) -> None:
        table, self.history = observed.table, observed
        self.times = sorted(set(table["time"]))
        options = {name: value for name, value in vars(observed).items() if name != "table"}
        self.code = call("wb.Observed", literal(table.to_dict("list")), **options)
        about = (
            f"{counted(len(table), 'figure')} of {', '.join(table['metric'].unique())}, at "
            f"{counted(len(self.times), 'time')}."
        )
        self.rows = [text.pane(text.tag("p", about))]


def _plain(prior: Any) -> Any:
    """As settings, which Show code can write."""
    return None if prior is None else validated(Prior, as_prior(prior)).model_dump()


def _moment(time: Any) -> Any:
    moment = as_moment(time)
    return int(moment) if isinstance(moment, float) and moment.is_integer() else moment


def _key(history: xr.Dataset) -> str:
    return hashlib.sha256(history["share" if "share" in history else "estimate"].values[-1].tobytes()).hexdigest()

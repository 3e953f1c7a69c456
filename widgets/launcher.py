"""A form that starts a run and draws it as it goes."""

from collections.abc import Callable, Mapping
from typing import Any

import xarray as xr
from markupsafe import Markup

from widgets.parts.chart import Chart, pair
from widgets.parts.controls import bar
from widgets.parts.cutting import cut_short, running
from widgets.parts.form import Form, from_json, to_json
from widgets.parts.job import Job
from widgets.parts.run_reader import drawable
from widgets.parts.screen import page
from widgets.parts.source import Recipe, Source, script, source_of
from widgets.parts.study_forms import SECTIONS, settings_fields
from widgets.parts.visit import KEPT_AGENT_STEPS
from widgets.view import Observable, View
from workbench import plots
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, counted
from workbench.experiments.estimate import estimate
from workbench.experiments.simulate import checked
from workbench.files.markup import folded, joined, quiet
from workbench.metrics.likeness import has_people
from workbench.metrics.named import outcomes
from workbench.reports import findings
from workbench.reports.caveats import caveats
from workbench.reports.course import of_course
from workbench.reports.pieces import finding, trust
from workbench.worlds.base import described

_FIRST = ("scenario.topic", "scenario.agents", "simulator.steps", "model.mind")
_SHOWN = 5
STOPPED = "stopped"
"""In a link to a run, the key of the steps and replicates that were done."""
UNCHANGED = "{}"
"""A link's run of the study as it was given."""


class Launcher(View):
    """Start a run by clicking. The result, or the steps done before Stop, is in `run`.

    Parameters
    ----------
    study
        What the form starts from: a study, a preset's name, a YAML file, or a run whose settings to take.

    Examples
    --------
    >>> from widgets import Launcher
    >>> launcher = Launcher("commons")  # Make it the last line of a cell to show it.
    >>> launcher.wait().sizes["step"]
    81
    """

    _title, _file_name, _starter = "Run a society", "run", "Run"

    def __init__(self, study: Any = "echo-chamber") -> None:
        super().__init__()
        console, self._base = self._console, source_of(study).recipe
        first = self._base.study()
        self._run: xr.Dataset | None = None
        self._ran: dict[str, Any] = {}
        """The form's changes when it was made."""
        self._on_run: Callable[[str, Source], None] = lambda ran, source: None
        fields = settings_fields(first, for_visitor=console.visit is not None)
        self._form = Form(console, fields, self._preview)
        self._button = console.starter("Run", self.start)
        self._charts = [Chart(console), Chart(console)]
        world = described(first)
        own = world.foremost or [key for key in fields if key.startswith("environment.")]
        self._first = [key for key in (*_FIRST, *own) if key in fields][:_SHOWN]
        self._has_opinions = world.opinions
        self._begin(self._base.code(), given=[first])
        console.do(self._preview)

    @Observable
    def run(self) -> xr.Dataset | None:
        """The run so far, or None before there is one."""
        job = self._console.job
        return job.result if job and self._console.busy and job.result is not None else self._run

    @property
    def code(self) -> str:
        """For the run, once there is one; until then, for the form."""
        recipe = self._base.changed(self._form.changes) if self._run is None else self._recipe_of(self._run)
        figure = "opinions" if self._has_opinions else "measure"
        return script(f"study = {recipe.code()}", "run = wb.simulate(study)", f"wb.plots.{figure}(run)")

    def start(self) -> None:
        """Press Run."""
        self._launch(self._chosen())

    def wait(self) -> xr.Dataset:
        """The finished run. If there is none and none was started, this presses Run first."""
        if self._console.job is None and self._run is None:
            self.start()
        self._console.wait()
        if self._run is None:
            raise WorkbenchError("The run was stopped before its first step. Press Run again.")
        self._warn_if_out_of_date()
        return self._run

    @property
    def _result(self) -> Any:
        return self._run

    @property
    def _inputs(self) -> dict[str, Any]:
        return self._form.settings

    def _chosen(self) -> Study:
        study = self._base.changed(self._form.changes).study()
        if self._console.visit:
            self._console.visit.check(study, study.simulator.replicates, KEPT_AGENT_STEPS)
        return checked(study)

    def _launch(self, study: Study) -> None:
        changes, inputs = self._form.changes, self._inputs

        def finish(job: Job) -> None:
            if job.result is None:
                self._console.say(
                    "Stopped before the first step. The model's answers so far are kept, so Run carries on."
                )
                return
            self._run, self._ran, self._made_from = job.result, changes, inputs
            self._console.say(self._ending(job.result))
            recipe = self._recipe_of(job.result)
            planned, done = self._base.changed(changes).study().simulator, recipe.study().simulator
            stopped = {} if done == planned else {STOPPED: [done.steps, done.replicates]}
            self._on_run(
                to_json(changes | stopped) or UNCHANGED, Source(job.result, f"wb.simulate({recipe.code()})", recipe)
            )

        self._console.start(running(study), finish)

    def _run_again(self, ran: str) -> None:
        """From a link."""
        changes = from_json({"ran": ran}, "ran")
        stopped = changes.pop(STOPPED, None) if isinstance(changes, dict) else None
        self._form.fill(changes)
        study = self._chosen()
        match stopped:
            case [int(steps), int(count)] if (
                0 < steps <= study.simulator.steps and 0 < count <= study.simulator.replicates
            ):
                study = study.replace(cut_short(study, steps, count))
        self._launch(study)

    def _recipe_of(self, run: xr.Dataset) -> Recipe:
        recipe = self._base.changed(self._ran)
        return recipe.changed(cut_short(recipe.study(), run.sizes["step"] - 1, run.sizes["replicate"]))

    def _ending(self, run: xr.Dataset) -> str:
        study = self._base.changed(self._ran).study()
        planned = study.simulator
        if (steps := run.sizes["step"] - 1) < planned.steps:
            dropped = "scenario.interventions" in cut_short(study, steps, 1)
            later = " Interventions that had not begun were left out." if dropped else ""
            return f"Stopped after {steps} of {planned.steps} steps.{later}"
        if run.sizes["replicate"] < planned.replicates:
            return f"Stopped after {run.sizes['replicate']} of {planned.replicates} replicates."
        return f"Finished {counted(planned.steps, 'step')}."

    def _preview(self) -> None:
        if not self._console.busy and not any(control.problem for control in self._form.controls.values()):
            self._console.say(str(estimate(self._chosen())))

    def _body(self) -> Markup:
        console, form = self._console, self._form
        rest = [key for key in form.fields if key not in self._first]
        folds = joined(
            *(form.fold(title, [key for key in rest if key.startswith(part)]) for part, title in SECTIONS.items())
        )
        hidden = [form.fields[key].label for key in form.readable_changes if key in rest]
        title = f"More settings (changed: {', '.join(hidden)})" if hidden else "More settings"
        controls = joined(
            form.grid(self._first),
            folds if page().is_still else folded(title, folds),
            bar(self._button, console.stop_button),
            console,
        )
        if (run := self.run) is None:
            return self._laid_out(finding("Choose the settings, and press Run."), controls)
        return self._laid_out(console.attempt(lambda: self._report(run)), controls, is_partial=run is not self._run)

    def _report(self, run: xr.Dataset) -> Markup:
        (main, second), names = self._charts, drawable(run)
        figures = [main.of(plots.measure, run, names[0])] if names else []
        if self._has_opinions:
            figures.append(second.of(plots.opinions if "opinion" in run else plots.distribution, run))
        elif has_people(run):
            figures.append(second.of(plots.against_people, run))
        elif names[1:]:
            figures.append(second.of(plots.measure, run, names[1]))
        bands = "Bands hold 90% of the replicates." if run.sizes["replicate"] > 1 else ""
        return joined(
            names and finding(of_course(run, outcomes(run, names[:1])[names[0]])),
            pair(*figures),
            quiet(bands),
            trust(findings.trust_line(run), map(self._console.safe, caveats(run))),
        )

    def _address(self) -> dict[str, str]:
        return {"settings": to_json(self._form.readable_changes)}

    def _go_to(self, address: Mapping[str, str]) -> None:
        self._form.fill(from_json(address, "settings"))

    def _work(self) -> tuple[dict[str, Any], Any]:
        return {"ran": self._ran}, self._run

    def _take_up(self, notes: dict[str, Any], result: Any) -> None:
        self._ran, self._run = notes["ran"], result

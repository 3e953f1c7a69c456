"""A form that starts a run and draws it as it goes."""

from collections.abc import Callable, Mapping
from typing import Any

import xarray as xr
from markupsafe import Markup

from widgets.forms.study_forms import SECTIONS, settings_fields
from widgets.keeping.given import Given, Recipe, script, source_of
from widgets.scenes.unfolding import cut_short, running
from widgets.toolkit.chart import pair
from widgets.toolkit.controls import bar
from widgets.toolkit.form import Form, from_json, to_json
from widgets.toolkit.screen import page
from widgets.toolkit.visit import KEPT_AGENT_STEPS
from widgets.view import Observable, View
from workbench import plots
from workbench.engine.study import Study
from workbench.experiments.estimate import estimate
from workbench.experiments.simulate import checked
from workbench.files.markup import finding, folded, joined, quiet
from workbench.words import counted
from workbench.worlds.base import described

_FIRST = ("scenario.topic", "scenario.agents", "simulator.steps", "model.mind")
_SHOWN = 7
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
        self._on_run: Callable[[str, Given], None] = lambda ran, source: None
        fields = settings_fields(first, for_visitor=console.visit is not None)
        self._form = Form(console, fields, self._preview)
        self._button = console.starter("Run", self.start)
        world = described(first)
        own = world.foremost or [key for key in fields if key.startswith("environment.")]
        self._first = [key for key in (*_FIRST, *own) if key in fields][:_SHOWN]
        self._has_opinions = bool(world.opinions)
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
        return self._wait(self.start)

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
        changes = self._form.changes

        def take(run: xr.Dataset) -> None:
            self._run, self._ran = run, changes
            self._console.say(self._ending(run))
            recipe = self._recipe_of(run)
            self._on_run(self._link_to(run), Given(run, f"wb.simulate({recipe.code()})", recipe))

        self._make(running(study), take)

    def _link_to(self, run: xr.Dataset) -> str:
        """The form's changes, and how far the run got if it was stopped."""
        planned, done = self._base.changed(self._ran).study().simulator, self._recipe_of(run).study().simulator
        return to_json(self._ran | ({} if done == planned else {STOPPED: [done.steps, done.replicates]})) or UNCHANGED

    @property
    def _pressed(self) -> str:
        link = "" if self._run is None or self._console.busy else self._link_to(self._run)
        return link if f'"{STOPPED}"' in link else "yes"

    def _press(self, pressed: str) -> None:
        if pressed == "yes":
            self.start()
        else:
            self._run_again(pressed)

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
        return self._laid_out(console.attempt(lambda: self._lead(run)), controls, is_partial=run is not self._run)

    def _lead(self, run: xr.Dataset) -> Markup:
        report = self._report_of(run)
        bands = "Bands hold 90% of the replicates." if run.sizes["replicate"] > 1 else ""
        figures = [self._figure(report, number) for number in (0, 1)]
        if not report.figures and "expected_share" in run:
            figures = [self._charts[0].of(plots.distribution, run)]
        return joined(report.lead(), pair(*figures), quiet(bands), report.caveats())

    def _address(self) -> dict[str, str]:
        return {"settings": to_json(self._form.readable_changes)}

    def _go_to(self, address: Mapping[str, str]) -> None:
        self._form.fill(from_json(address, "settings"))

    def _work(self) -> tuple[dict[str, Any], Any]:
        return {"ran": self._ran}, self._run

    def _take_up(self, notes: dict[str, Any], result: Any) -> None:
        self._ran, self._run = notes["ran"], result

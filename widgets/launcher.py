"""A form that starts a run and draws it as it goes."""

from collections.abc import Callable, Mapping
from typing import Any

import panel as pn
import xarray as xr

from widgets.parts import text
from widgets.parts.chart import BELOW, BELOW_IN_TWO, Chart, side_by_side
from widgets.parts.form import Form, Grid, from_json, to_json
from widgets.parts.job import Job
from widgets.parts.source import Recipe, Source, script, source_of
from widgets.parts.study_forms import SECTIONS, settings_fields
from widgets.parts.visit import KEPT_AGENT_STEPS
from widgets.view import View
from workbench import plots
from workbench.engine.run import assemble
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.estimate import estimate
from workbench.experiments.simulate import checked, unfolding
from workbench.metrics.likeness import has_people
from workbench.metrics.named import headline
from workbench.worlds.base import described

_FIRST = ("scenario.topic", "scenario.agents", "simulator.steps", "simulator.seed", "model.mind")
_SHOWN = 8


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

    def __init__(self, study: Any = "echo-chamber") -> None:
        super().__init__()
        self._base = source_of(study).recipe
        self._ran: Recipe | None = None
        self._drawn: xr.Dataset | None = None
        self._on_run: Callable[[Source], None] = lambda source: None
        fields = settings_fields(self._base.study(), for_visitor=self._console.visit is not None)
        self._form = Form(fields, lambda: self._console.do(self._preview))
        self._console.starters = [self._console.button("Run", self.start, color="primary")]
        self._console.while_running = self._while_running
        world = described(self._base.study())
        own = world.foremost or [key for key in fields if key.startswith("environment.")]
        self._first = [key for key in (*_FIRST, *own) if key in fields][:_SHOWN]
        self._has_opinions = world.opinions
        names = ("Mean opinions", "Answers") if world.opinions else ("Main outcome", "Second figure")
        self._charts = [Chart(name) for name in names]
        self._more = pn.widgets.Select(options={"More settings…": ""} | {v: k for k, v in SECTIONS.items()}, width=170)
        self._others = Grid()
        self._console.watch(self._more, self._show_more)
        self._layout = self._framed(
            "Run a society",
            "Choose the settings and press Run. Stop keeps the steps done so far.",
            Grid(self._form.boxes(self._first)),
            self._others,
            pn.Row(*self._console.starters, self._console.stop_button, self._more, self._console.bar),
            self._console.status,
            side_by_side(*self._charts),
        )
        self._console.do(self._preview)

    @property
    def run(self) -> xr.Dataset | None:
        """The run so far, or None before there is one."""
        return self._console.job.result if self._console.job else None

    @property
    def code(self) -> str:
        """For the run, once there is one; until then, for the form."""
        recipe = self._base.changed(self._form.changes) if self.run is None else self._recipe_of(self.run)
        figure = "opinions" if self._has_opinions else "measure"
        return script(f"study = {recipe.code()}", "run = wb.simulate(study)", f"wb.plots.{figure}(run)")

    def start(self) -> None:
        """Press Run."""
        if not self._console.busy:
            recipe, study = self._chosen()
            self._console.start(lambda job: _run(study, job), self._finished)
            self._ran = recipe

    def wait(self) -> xr.Dataset:
        """The finished run. If none was started, this presses Run first."""
        if self._console.job is None:
            self.start()
        self._console.wait()
        if self.run is None:
            raise WorkbenchError("The run was stopped before its first step. Press Run again.")
        return self.run

    def _chosen(self) -> tuple[Recipe, Study]:
        recipe = self._base.changed(self._form.changes)
        study = recipe.study()
        if self._console.visit:
            self._console.visit.check(study, study.simulator.replicates, KEPT_AGENT_STEPS)
        return recipe, checked(study)

    def _recipe_of(self, run: xr.Dataset) -> Recipe:
        """With the steps and replicates that were done, if it was stopped."""
        recipe = self._ran or self._base
        planned = recipe.study().simulator
        done = {"steps": run.sizes["step"] - 1, "replicates": run.sizes["replicate"]}
        return recipe.changed({f"simulator.{key}": n for key, n in done.items() if n != getattr(planned, key)})

    def _preview(self) -> None:
        if not self._console.busy:
            self._console.say(str(estimate(self._chosen()[1])))

    def _show_more(self) -> None:
        keys = [key for key in self._form.fields if key.startswith(f"{self._more.value}.") and key not in self._first]
        self._others.hold(self._form.boxes(keys))

    def _while_running(self, job: Job) -> None:
        run = job.result
        if run is None or run is self._drawn:
            return
        self._drawn = run
        if not self._has_opinions:
            names = [name for name in headline(run) if name in run or "action" in run]
            self._charts[0].show(plots.measure(run, names[0]))
            if has_people(run):
                self._charts[1].show(plots.against_people(run), **BELOW)
            elif names[1:]:
                self._charts[1].show(plots.measure(run, names[1]), **BELOW)
        else:
            self._charts[0].show(plots.opinions(run) if "opinion" in run else None, **BELOW)
            self._charts[1].show(plots.distribution(run), **BELOW_IN_TWO)

    def _finished(self, job: Job) -> None:
        self._while_running(job)
        if self.run is None or self._ran is None:
            self._console.say("Stopped before the first step. The model's answers so far are kept, so Run carries on.")
            return
        planned, (replicates, steps) = self._ran.study().simulator, self.run["group_share"].shape[:2]
        if steps - 1 < planned.steps:
            message = f"Stopped after {steps - 1} of {planned.steps} steps."
        elif replicates < planned.replicates:
            message = f"Stopped after {replicates} of {planned.replicates} replicates."
        else:
            message = f"Finished {planned.steps} steps."
        if replicates > 1:
            message += " Bands hold 90% of the replicates."
        self._console.say(message, text.quiet(self.run.attrs.get("caveat", "")))
        recipe = self._recipe_of(self.run)
        self._on_run(Source(self.run, f"wb.simulate({recipe.code()})", recipe))

    def _address(self) -> dict[str, str]:
        return {"settings": to_json(self._form.changes)}

    def _go_to(self, address: Mapping[str, str]) -> None:
        self._form.fill(from_json(address, "settings"))
        self._preview()


def _run(study: Study, job: Job) -> xr.Dataset | None:
    """Replicate 0 is shown step by step, and later ones as each is finished."""
    steps, replicates, finished = study.simulator.steps, study.simulator.replicates, []
    for number in range(replicates):
        for step, replicate in enumerate(unfolding(study, number)):
            job.report(f"Replicate {number + 1} of {replicates}, step" if replicates > 1 else "Step", step, steps)
            stopping = job.stopped
            # A live step can be stopped halfway, so each one that finishes is kept.
            due = job.wanted.is_set() or stopping or study.model.needs.fresh_answers
            if step == steps:
                finished.append(replicate.dataset())
                job.result = assemble(study, finished)
            elif due and step and not number:
                job.wanted.clear()
                job.result = assemble(study.replace({"simulator.steps": step}), [replicate.dataset()])
            if stopping:
                return job.result
    return job.result

"""A form that starts a run and draws it as it goes."""

import asyncio
import html
from contextlib import suppress
from typing import Any

import holoviews as hv
import ipywidgets as ipw
import panel as pn
import xarray as xr
from IPython.display import display

import workbench as wb
from widgets.job import Job
from workbench import plots
from workbench.engine import dotted, registry
from workbench.engine.study import Study
from workbench.errors import WorkbenchError

_POLL_SECONDS = 0.25
_NUMBERS = {
    "scenario.agents": "Agents",
    "simulator.steps": "Steps",
    "model.peer_gain": "Peer gain",
    "environment.homophily": "Homophily",
    "simulator.seed": "Seed",
}
_CHOICES = {"model.mind": "mind", "environment.ranker": "ranker"}


class Launcher:
    """Start a run by clicking. The result, or the steps done before Stop, is in `run`.

    Parameters
    ----------
    study
        What the form starts from: a study, a preset's name or a YAML file.
    """

    def __init__(self, study: Study | str = "echo-chamber") -> None:
        self._study = wb.study(study)
        self._job: Job | None = None
        self._polling: asyncio.Task[None] | None = None
        self._fields = {key: self._field(key) for key in (*_CHOICES, *_NUMBERS)}
        self._start = ipw.Button(description="Run", button_style="primary")
        self._stop = ipw.Button(description="Stop", disabled=True)
        self._redraw = ipw.Button(description="Redraw", tooltip="Draw the run again after reloading the page")
        self._bar = ipw.IntProgress()
        self._status = ipw.HTML("Choose the settings and press Run.")
        self._start.on_click(lambda _: self.start())
        self._stop.on_click(lambda _: self.stop())
        self._redraw.on_click(lambda _: self._draw_afresh())
        self._pipe = hv.streams.Pipe(data=None)

    @property
    def run(self) -> xr.Dataset | None:
        return self._job.run if self._job else None

    def start(self) -> None:
        """Press Run."""
        if self._job and self._job.running:
            return
        try:
            study = self._study.replace({key: field.value for key, field in self._fields.items()})
        except WorkbenchError as error:
            self._say(str(error), problem=True)
            return
        self._job = Job(study)
        self._bar.max, self._start.disabled, self._stop.disabled = study.simulator.steps, True, False
        with suppress(RuntimeError):  # Outside a notebook there is no event loop, and `wait` finishes up.
            self._polling = asyncio.get_running_loop().create_task(self._poll(self._job))

    def stop(self) -> None:
        """Press Stop."""
        if self._job:
            self._job.stop()

    def wait(self) -> xr.Dataset:
        """The finished run. If none was started, this presses Run first."""
        if self._job is None:
            self.start()
        if self._job is not None:
            self._job.wait()
            self._refresh(self._job)
        if self.run is None:
            raise WorkbenchError((self._job and self._job.error) or "There is no run. Check the form and press Run.")
        return self.run

    def _field(self, key: str) -> Any:
        value, (section, name) = dotted.get(self._study, key), key.split(".")
        shared = {
            "value": value,
            "tooltip": type(getattr(self._study, section)).model_fields[name].description,
        }
        if key in _CHOICES:
            return ipw.Dropdown(options=registry.names(_CHOICES[key]), description=_CHOICES[key].title(), **shared)
        if isinstance(value, int):
            return ipw.IntText(description=_NUMBERS[key], **shared)
        return ipw.FloatText(description=_NUMBERS[key], step=0.1, **shared)

    async def _poll(self, job: Job) -> None:
        while job.running:
            job.ask_for_update()
            await asyncio.sleep(_POLL_SECONDS)
            self._refresh(job)
        self._refresh(job)

    def _refresh(self, job: Job) -> None:
        running, steps = job.running, job.study.simulator.steps
        self._bar.value, self._start.disabled, self._stop.disabled = job.step, running, not running
        if job.run is not self._pipe.data:
            self._pipe.send(job.run)
        if job.error:
            self._say(job.error, problem=True)
        elif running:
            self._say(f"Step {job.step} of {steps}. {job.activity}")
        else:
            self._say(
                f"Finished {steps} steps." if job.step == steps else f"Stopped after {job.step} of {steps} steps."
            )

    def _draw_afresh(self) -> None:
        # After a reload the browser shows the first frame, and only a change reaches it.
        self._pipe.send(None)
        self._pipe.send(self.run)

    def _say(self, text: str, *, problem: bool = False) -> None:
        self._status.value = f'<span style="color: {"#B00020" if problem else "inherit"}">{html.escape(text)}</span>'

    def _ipython_display_(self) -> None:
        hv.extension("bokeh", inline=True, logo=False)
        pn.extension(inline=True)
        # Until a run exists, show where this study's people start.
        still = {
            "simulator.steps": 1,
            "model.mind": "coded",
            "model.openness": 0,
            "scenario.interventions": [],
        }
        start = wb.simulate(self._study.replace(still), replicates=1)
        figure = hv.DynamicMap(lambda data: _figure(start if data is None else data), streams=[self._pipe])
        form = ipw.Box(list(self._fields.values()), layout=ipw.Layout(flex_flow="row wrap"))
        display(ipw.VBox([form, ipw.HBox([self._start, self._stop, self._redraw, self._bar]), self._status]))
        display(pn.pane.HoloViews(figure, sizing_mode="stretch_width", height=340))


def _figure(run: xr.Dataset) -> Any:
    def follow_the_run(plot: Any, element: Any) -> None:
        # HoloViews keeps an overlay's first time axis when its data grow.
        start, end = run["time"].values[[0, -1]]
        plot.state.x_range.update(start=start, end=end, reset_start=start, reset_end=end)

    return plots.opinions(run).opts(hooks=[follow_the_run])

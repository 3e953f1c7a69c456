"""One visitor's dashboard: the same views as in a notebook, with what is on show kept in the URL."""

from collections.abc import Callable
from contextvars import copy_context
from typing import Any
from urllib.parse import parse_qsl, urlencode

import panel as pn

from widgets.auditor import Auditor
from widgets.calibrator import Calibrator
from widgets.explorer import Explorer
from widgets.intervention_lab import InterventionLab
from widgets.launcher import Launcher
from widgets.parts import text, visit
from widgets.parts.source import Source
from widgets.pollster import Pollster
from widgets.view import View
from workbench.calibration.fit import Fit
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect
from workbench.language.catalogue import SERVER
from workbench.reports.caveats import caveats
from workbench.worlds.base import described

TABS = {
    "explore": "Explore",
    "run": "Run your own",
    "intervene": "What if?",
    "calibrate": "Test against history",
    "audit": "Audit",
    "ask": "Ask people",
}


class Dashboard:
    """A view is made when its tab is first opened."""

    def __init__(self, served: Source, query: str, set_query: Callable[[str], None]) -> None:
        self._served = self._shown = served
        self._set_query = set_query
        self._link = dict(parse_qsl(query.lstrip("?")[:20_000]))
        self._views: dict[str, View] = {}
        self.visit = visit.Visit(live=served.recipe.study().model.needs.fresh_answers)
        first = "calibrate" if isinstance(served.value, Fit) else "explore"
        first = "intervene" if isinstance(served.value, Effect | Comparison) else first
        has_history = isinstance(served.value, Fit) or described(served.recipe.study()).opinions
        tabs = {name: label for name, label in TABS.items() if name != "calibrate" or has_history}
        self._tabs = pn.widgets.RadioButtonGroup(
            options={label: name for name, label in tabs.items()},
            value=self._link["view"] if self._link.get("view") in tabs else first,
            color="primary",
            variant="outline",
        )
        self._tabs.param.watch(lambda _: self._open(), "value")
        self._whose, self._notes = text.pane(align="center"), text.pane()
        self._body = pn.Column(sizing_mode="stretch_width")
        self.layout = pn.Column(
            pn.Row(self._tabs, self._whose, sizing_mode="stretch_width"),
            self._body,
            self._notes,
            sizing_mode="stretch_width",
            max_width=1240,
            styles={"margin": "0 auto"},
        )
        self._open()

    def leave(self) -> None:
        self.visit.leave()
        if isinstance(calibrator := self._views.get("calibrate"), Calibrator) and calibrator._survey:
            calibrator._survey.upload.discard()

    def _open(self) -> None:
        name = self._tabs.value
        if name == "explore" and isinstance(self._shown.value, Fit):
            self._body.objects = [text.pane(text.tag("p", "A fit holds no single run. Make one under Run your own."))]
        else:
            if name not in self._views:
                self._views[name] = view = copy_context().run(self._make, name)
                view._console.do(lambda: view._go_to(self._link) if self._link.get("view", name) == name else None)
                view._on_change = self._write_address
            self._body.objects = [self._views[name]._layout]
        notes = caveats(self._shown.value) if name == "explore" else []
        self._notes.object = str(text.quiet(" ".join(map(self.visit.without_paths, notes))))
        self._link = {}
        self._write_address()

    def _make(self, name: str) -> Any:
        visit.current.set(self.visit)
        if name == "run":
            launcher = Launcher(self._served)
            launcher._on_run = self._take_run
            return launcher
        if name == "ask":
            model = self._served.recipe.study().model.language
            return Pollster(model=model) if model.startswith(SERVER) else Pollster()
        if name == "audit":
            return Auditor(self._shown)
        if name == "calibrate":
            topic = self._served.recipe.study().scenario.topic
            return Calibrator(self._served, topic.survey() if topic.history else "gss-ideology")
        return Explorer(self._shown) if name == "explore" else InterventionLab(self._shown)

    def _take_run(self, source: Source) -> None:
        self._shown = source
        self._whose.object = str(
            text.quiet("Explore, What if? and Audit now use your run, which a link does not carry.")
        )
        for name in ("explore", "intervene", "audit"):
            if (view := self._views.pop(name, None)) and isinstance(view, Explorer):
                view._play.value = False

    def _write_address(self) -> None:
        view = self._views.get(self._tabs.value)
        address = {"view": self._tabs.value} | (view._address() if view else {})
        self._set_query("?" + urlencode({key: value for key, value in address.items() if value}))

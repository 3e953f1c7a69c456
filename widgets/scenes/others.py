"""The worlds without opinions: an outcome over time, a figure of the world's own, deeds, and one agent."""

from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import xarray as xr
from markupsafe import Markup

import workbench as wb
from widgets.parts import text
from widgets.parts.chart import BELOW_IN_TWO, Chart, side_by_side
from widgets.parts.console import Console
from widgets.parts.source import call
from widgets.scenes.scene import POSTS_SHOWN, Scene
from workbench import plots
from workbench.engine.run import study_of
from workbench.errors import WorkbenchError
from workbench.metrics.action_log import deed
from workbench.metrics.likeness import has_people
from workbench.metrics.named import headline
from workbench.plots.special import town_spots
from workbench.worlds.base import described


class WorldScene(Scene):
    listed: tuple[str, ...] | None = None
    """The actions that the log shows; None for all."""

    def __init__(self, console: Console, first: xr.Dataset) -> None:
        super().__init__(console, first)
        study = study_of(first)
        self._sentences = described(study).sentences
        names = [name for name in headline(first) if name in first or "action" in first]
        names += [name for name, probe in study.evaluation.probes.items() if probe.kind in ("yes-no", "scale")]
        if not names:
            raise WorkbenchError("This run has no outcome to draw. Have its world `note` a number at each step.")
        self._second_name = names[1] if names[1:] else None
        options = {study.environment.outcomes.get(name, name): name for name in names}
        self.controls["measure"] = pn.widgets.Select(label="Measure", options=options, width=260)
        self.controls["search"].label = "Search the log"
        self.beside_the_slider = [self.controls["measure"]]
        self._course, self.own = Chart("Measure", 345), Chart("This world", 345, on_tap=self.tapped)
        self.charts = [self._course, self.own]
        self.person.param.update(height=270, styles={"overflow-y": "auto"})
        console.watch(self.controls["measure"], self._draw_course)
        self.rows = [
            side_by_side(self._course, self.own),
            side_by_side(self.under("search", self.posts), self.under("agent", self.person)),
        ]

    @property
    def time(self) -> Any:
        return self.reader.run["time"].values[self.step]

    def open(self) -> list[str]:
        self._draw_course()
        self.draw_own()
        return [] if self.reader.has_events else ["This run kept no log. For one, set simulator.record=everything."]

    def _draw_course(self) -> None:
        self._course.show(plots.measure(self.reader.run, self.controls["measure"].value, rule=self.time))

    def draw_own(self) -> None:
        if self._second_name:
            self.own.show(plots.measure(self.reader.run, self._second_name, rule=self.time))
        self.own.pane.visible = bool(self._second_name)

    def tapped(self, x: float, y: float) -> None:
        """A click in the world's own figure."""

    def scrub(self) -> None:
        for chart in self.charts:
            chart.move_rule(self.time)
        self.list_posts()
        self.pick()

    def who(self, agent: int) -> str:
        run = self.reader.run
        return f"{run['name'].values[agent]} (agent {agent})" if "name" in run else f"Agent {agent}"

    def list_posts(self) -> None:
        if self.reader.has_events:
            events = self._so_far()
            events = events if self.listed is None else events[events["action"].isin(self.listed)]
            if self.search:
                words = events["action"].astype(str) + " " + events["text"]
                events = events[words.str.contains(self.search, case=False, regex=False)]
            self.posts.object = str(text.quiet(self.tally(len(events), "entries")) + self._told(events))

    def _so_far(self) -> pd.DataFrame:
        return self.reader.events[self.reader.events["step"] <= self.step]

    def _told(self, events: pd.DataFrame) -> Markup:
        rows = events.tail(POSTS_SHOWN).iloc[::-1].to_dict("records")
        return text.posts(
            (f"Step {event['step']} · {self.who(event['agent'])}", deed(event, self._sentences)) for event in rows
        )

    def pick(self) -> None:
        if self.has_agent():
            about = text.tag("h3", f"{self.who(self.agent)}: {self.reader.run['persona'].values[self.agent]}")
            self.person.object = str(about + self._answers() + (self.story() if self.reader.has_events else ""))

    def story(self) -> Markup:
        events = self._so_far()
        return self._told(events[events["agent"] == self.agent]) or text.quiet("They have done nothing yet.")

    def _answers(self) -> Markup:
        if "probe_name" not in self.reader.run:
            return Markup("")
        table = wb.measures.probes(self.reader.run).query(f"agent == {self.agent} and step <= {self.step}")
        return text.posts((f"Step {row.step} · probe {row.probe}", str(row.answer)) for row in table.itertuples())

    def code(self) -> list[str]:
        figure = call("wb.plots.measure", "one", name=self.controls["measure"].value)
        outcomes = ["outcomes = wb.measures.outcomes(one)"] if self.reader.has_events else []
        return [*outcomes, *self.own_code(), figure]

    def own_code(self) -> list[str]:
        return []


class PeopleScene(WorldScene):
    def __init__(self, console: Console, first: xr.Dataset) -> None:
        super().__init__(console, first)
        figures = list(wb.measures.against_people(first).distances.index) if has_people(first) else [""]
        self.controls["figure"] = pn.widgets.Select(
            label="Beside people", options=figures, visible=len(figures) > 1, width=200
        )
        self.beside_the_slider.append(self.controls["figure"])
        console.watch(self.controls["figure"], self.draw_own)

    def open(self) -> list[str]:
        return [*super().open(), self.reader.run.attrs.get("caveat", "")]

    def draw_own(self) -> None:
        if figure := self.controls["figure"].value:
            self.own.show(plots.against_people(self.reader.run, figure), **BELOW_IN_TWO)

    def own_code(self) -> list[str]:
        figure = self.controls["figure"].value
        return [f"beside_people = {call('wb.plots.against_people', 'one', figure=figure)}"] if figure else []


class MapScene(WorldScene):
    listed = ("say", "reflect", "replan")

    def __init__(self, console: Console, first: xr.Dataset) -> None:
        super().__init__(console, first)
        self.controls["agent"].label = "Agent (or click one on the map)"
        self.own.name, self.own.height, self._course.height = "Map", 440, 440

    def draw_own(self) -> None:
        figure = plots.town(self.reader.run, self.step, replicate=self.reader.replicate, agent=self.agent)
        self.own.show(figure, **BELOW_IN_TWO)

    def tapped(self, x: float, y: float) -> None:
        spots = town_spots(self.reader.run, self.step, self.reader.replicate)
        self.controls["agent"].value = int(np.hypot(*(spots - [x, y]).T).argmin())

    def pick(self) -> None:
        super().pick()
        self.draw_own()

    def story(self) -> Markup:
        so_far = self.reader.run.isel(step=slice(self.step + 1))
        stream = wb.measures.memories(so_far, self.agent, replicate=self.reader.replicate).iloc[::-1]
        rows = []
        for number, memory in stream.iterrows():
            byline = f"Memory {number} · made at step {memory.created}, last recalled at {memory.accessed}"
            byline += f" · importance {memory.importance:.1f}"
            if memory.cites:
                byline += f" · cites {', '.join(map(str, memory.cites))}"
            rows.append((byline, memory.text))
        return text.posts(rows)

    def own_code(self) -> list[str]:
        where = {"replicate": self.reader.replicate, "agent": self.agent}
        lines = [f"town = {call('wb.plots.town', 'run', step=self.step, **where)}"]
        if self.reader.has_events:
            lines.append(f"memories = {call('wb.measures.memories', 'run', **where)}")
        return lines

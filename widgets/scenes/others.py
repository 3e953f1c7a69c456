"""The worlds without opinions: an outcome over time, a figure of the world's own, deeds, and one agent."""

from typing import Any

import numpy as np
import xarray as xr
from markupsafe import Markup

import workbench as wb
from widgets.keeping.given import call
from widgets.scenes.scene import Scene
from widgets.toolkit.chart import Chart, pair
from widgets.toolkit.console import Console
from widgets.toolkit.controls import Menu, Slider, choices
from workbench import plots
from workbench.errors import WorkbenchError
from workbench.files.markup import joined, quiet
from workbench.metrics.likeness import has_people
from workbench.plots.special import NAME_BELOW, town_spots
from workbench.plots.style import PALETTE
from workbench.reports.pieces import ShownPost, feed


class WorldScene(Scene):
    listed: tuple[str, ...] | None = None
    """The actions that the log shows; None for all."""

    def __init__(self, console: Console, first: xr.Dataset, slider: Slider) -> None:
        super().__init__(console, first, slider)
        if not self.measure.options:
            raise WorkbenchError("This run has no outcome to draw. Have its world `note` a number at each step.")
        self.controls["search"].label = "Search the log"

    def rest(self) -> Markup:
        return pair(self._log(), self.person(self._about))

    def _log(self) -> Markup:
        reader = self.reader
        if not reader.has_events:
            return quiet("This run kept no log. For one, set simulator.record=everything.")
        events = reader.log[reader.log["step"] <= self.step]
        if self.listed is not None:  # Within a step, talk stays in the order in which it was spoken.
            events = events[events["action"].isin(self.listed)].sort_index()
            events = events.sort_values("step", ascending=False, kind="stable")
        if self.search:
            events = events[reader.told[events.index].str.contains(self.search, case=False, regex=False)]
        counts = events["action"].value_counts()
        kinds = quiet(" · ".join(f"{action} {count:,}" for action, count in counts[counts > 0].items()))
        listed = self.listing(events, "matching action" if self.search else "action", reader.as_deeds)
        return self.section("What happened", "search", kinds + listed)

    def _about(self, agent: int) -> Markup:
        return joined(self._answers(agent), self.reader.has_events and self.story(agent))

    def story(self, agent: int) -> Markup:
        log = self.reader.log
        own = log[(log["agent"] == agent) & (log["step"] <= self.step)]
        return self.listing(own, "action", self.reader.as_deeds)

    def _answers(self, agent: int) -> Markup:
        if "probe_name" not in self.reader.run:
            return Markup("")
        table = wb.measures.probes(self.reader.run).query(f"agent == {agent} and step <= {self.step}")
        rows = table[["step", "answer", "probe"]].itertuples(index=False)
        return feed(self.reader.post(agent, step, str(answer), f"asked {probe}") for step, answer, probe in rows)

    def code(self) -> list[str]:
        figure = call("wb.plots.measure", "one", name=self.measure.value)
        outcomes = ["outcomes = wb.measures.outcomes(one)"] if self.reader.has_events else []
        return [*outcomes, *self.own_code(), figure]

    def own_code(self) -> list[str]:
        return []


class PeopleScene(WorldScene):
    """What matters of a classic experiment is how near it comes to people, so that figure leads."""

    def __init__(self, console: Console, first: xr.Dataset, slider: Slider) -> None:
        super().__init__(console, first, slider)
        figures = list(wb.measures.against_people(first).distances.index) if has_people(first) else []
        self.controls["figure"] = self._figure = Menu(console, "Beside people", choices(figures))
        self._beside = Chart(console)

    def main(self) -> Any:
        figure = self._figure.value
        return pair(figure and self._beside.of(plots.against_people, self.reader.run, figure), super().main())

    def menus(self) -> list[Any]:
        return [self._figure.if_several, *super().menus()]

    def own_code(self) -> list[str]:
        figure = self._figure.value
        return [f"beside_people = {call('wb.plots.against_people', 'one', figure=figure)}"] if figure else []


class MapScene(WorldScene):
    listed = ("say", "reflect", "replan")

    def __init__(self, console: Console, first: xr.Dataset, slider: Slider) -> None:
        super().__init__(console, first, slider)
        self.controls["agent"].help = "Or click one on the map."
        self._map = Chart(console, self._tapped)

    def main(self) -> Any:
        return self._map.of(plots.town, self.reader.run, self.step, replicate=self.reader.replicate, agent=self.agent)

    def rest(self) -> Markup:
        return joined(super().main(), super().rest())

    def _tapped(self, x: float, y: float) -> None:
        spots = town_spots(self.reader.run, self.step, self.reader.replicate)
        # A name stands under its person, and so above the next.
        distances = [np.hypot(*(spots - [x, y + drop]).T) for drop in (0, NAME_BELOW)]
        self.controls["agent"].value = int(np.min(distances, axis=0).argmin())

    def story(self, agent: int) -> Markup:
        so_far = self.reader.run.isel(step=slice(self.step + 1))
        stream = wb.measures.memories(so_far, agent, replicate=self.reader.replicate).iloc[::-1]
        return self.listing(stream, "remembered thing", lambda rows: [_memory(*row) for row in rows.iterrows()])

    def own_code(self) -> list[str]:
        where = {"replicate": self.reader.replicate, "agent": self.agent}
        lines = [f"town = {call('wb.plots.town', 'run', step=self.step, **where)}"]
        if self.reader.has_events and self.agent is not None:
            lines.append(f"memories = {call('wb.measures.memories', 'run', **where)}")
        return lines


def _memory(number: Any, memory: Any) -> ShownPost:
    about = f"made at step {memory.created}, last recalled at {memory.accessed} · importance {memory.importance:.1f}"
    cites = f" · cites {', '.join(map(str, memory.cites))}" if memory.cites else ""
    return ShownPost(f"Memory {number}", about + cites, memory.text, PALETTE[6])

"""Feeds in which a story was planted: it crosses the network, is believed by some, and is retold."""

from typing import Any

import xarray as xr
from markupsafe import Markup

from widgets.parts.chart import Chart, Table, pair
from widgets.parts.console import Console
from widgets.parts.controls import Menu, Slider, choices
from widgets.parts.source import call, literal
from widgets.scenes.opinions import OpinionScene
from workbench import plots
from workbench.files.markup import folded, joined
from workbench.metrics.personal import is_of_story, stories_for
from workbench.plots.units import Unit
from workbench.reports.course import when


class StoryScene(OpinionScene):
    def __init__(self, console: Console, first: xr.Dataset, slider: Slider) -> None:
        super().__init__(console, first, slider)
        self._stories = stories_for(first)
        self.controls["story"] = self._story = Menu(console, "Story", choices(list(self._stories)))
        self.colour.options, self.colour.value = choices(["story", "opinion", "group"]), "story"
        others = {label: name for label, name in self.measure.options.items() if not is_of_story(name)}
        self.measure.options, self.measure.value = {"Belief in the story": ""} | others, ""
        self._tree, self._wordings = Chart(console), Table(console)

    @property
    def colouring(self) -> str:
        return f"story:{self._story.value}" if self.colour.value == "story" else self.colour.value

    @property
    def _was_told(self) -> bool:
        return self.reader.has_events and bool(self.reader.course(f"reach:{self._story.value}").any())

    def finding(self) -> str:
        if self.measure.value:
            return super().finding()
        name, share = self._story.value, Unit(is_share=True)
        reach, belief = (self.reader.course(f"{kind}:{name}").values[0, self.step] for kind in ("reach", "belief"))
        moment = when(self.reader.run, self.step)
        return (
            f"By {moment}, {share.level(reach)} have seen “{self._stories[name]}” and {share.level(belief)} believe it."
        )

    def main(self) -> Any:
        if self.measure.value:
            return super().main()
        return self.course.of(plots.story, self.reader.run, self._story.value, rule=self.time)

    def menus(self) -> list[Any]:
        return [*super().menus(), self._story.if_several]

    def rest(self) -> Markup:
        reader = self.reader
        if not self._was_told:
            return super().rest()
        tree = self._tree.of(plots.wordings, reader.run, self._story.value, replicate=reader.replicate, rule=self.time)
        told = folded(
            "The commonest wordings, in full", self._wordings.of("Wordings", reader.wordings(self._story.value))
        )
        above, below = pair(self.network(), self.answers()), pair(self.means(), self.narratives())
        return joined(above, tree, told, self.voices(), below)

    def code(self) -> list[str]:
        *lines, last = super().code()
        name = literal(self._story.value)
        if self._was_told:
            tree = call("wb.plots.wordings", "run", name, replicate=self.reader.replicate)
            lines += ["wordings = wb.measures.wordings(one)", f"tree = {tree}"]
        return [*lines, last if self.measure.value else call("wb.plots.story", "one", name)]

"""Feeds in which a story was planted: it crosses the network, is believed by some, and is retold."""

from typing import Any

import xarray as xr
from markupsafe import Markup

from widgets.keeping.given import call, literal
from widgets.scenes.opinions import OpinionScene
from widgets.toolkit.chart import Chart, TableView, pair
from widgets.toolkit.console import Console
from widgets.toolkit.controls import Menu, Slider, choices
from workbench import plots
from workbench.experiments.sentences import of_story
from workbench.files.markup import folded, joined
from workbench.metrics.personal import is_of_story, stories_for


class StoryScene(OpinionScene):
    def __init__(self, console: Console, first: xr.Dataset, slider: Slider) -> None:
        super().__init__(console, first, slider)
        self._stories = stories_for(first)
        self.controls["story"] = self._story = Menu(console, "Story", choices(list(self._stories)))
        self.colour.options, self.colour.value = choices(["story", "opinion", "group"]), "story"
        others = {label: name for label, name in self.measure.options.items() if not is_of_story(name)}
        self.measure.options, self.measure.value = {"Belief in the story": ""} | others, ""
        self._tree, self._wordings = Chart(console), TableView(console)

    @property
    def colouring(self) -> str:
        return f"story:{self._story.value}" if self.colour.value == "story" else self.colour.value

    @property
    def _was_told(self) -> bool:
        return self.reader.has_events and bool(self.reader.course(f"reach:{self._story.value}").any())

    def finding(self) -> str:
        if self.measure.value:
            return super().finding()
        return of_story(self.reader.run, self._story.value, self.step)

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

"""Worlds with opinions: polarization, answers, network, posts, narratives, and one agent's decisions."""

from typing import Any

import pandas as pd
import xarray as xr
from markupsafe import Markup

import workbench as wb
from widgets.keeping.given import call, literal
from widgets.scenes.indexed_run import IndexedRun
from widgets.scenes.scene import Scene
from widgets.toolkit.chart import Chart, pair
from widgets.toolkit.console import Console
from widgets.toolkit.controls import Menu, Slider, bar, choices
from workbench import plots
from workbench.files.markup import folded, joined, quiet, tag
from workbench.metrics.decisions import PARTS
from workbench.plots.people import answer_bars
from workbench.reports.pieces import feed


class OpinionScene(Scene):
    def __init__(self, console: Console, first: xr.Dataset, slider: Slider) -> None:
        super().__init__(console, first, slider)
        self.controls["agent"].help = "Or click one in the network."
        self.controls["colour"] = self.colour = Menu(console, "Colour people by", choices(["opinion", "group"]))
        self._answers, self._network = Chart(console), Chart(console, self._tapped)
        self._means, self._stream, self._parts = Chart(console), Chart(console), Chart(console)
        self._decided: tuple[IndexedRun, int | None, pd.DataFrame | None] | None = None

    @property
    def colouring(self) -> str:
        return self.colour.value

    @property
    def decisions(self) -> pd.DataFrame | None:
        reader, agent = self.reader, self.agent
        if self._decided is None or self._decided[:2] != (reader, agent):
            is_known = agent is not None and "base_share" in reader.run
            table = wb.measures.decisions(reader.whole, agent or 0, replicate=reader.replicate) if is_known else None
            self._decided = reader, agent, table
        return self._decided[2]

    def code(self) -> list[str]:
        reader, step, replicate, agent = self.reader, self.step, self.reader.replicate, self.agent
        lines = [f"answers = {call('wb.plots.distribution', 'one', step=step)}"]
        if reader.network:
            options = {"step": step, "replicate": replicate, "colour": self.colouring, "agent": agent}
            lines.append(f"network = {call('wb.plots.network', 'run', **options)}")
        if isinstance(reader.narratives, xr.Dataset):
            lines.append("narratives = wb.plots.narratives(wb.narratives(one))")
        if reader.has_events:
            lines += [
                'posts = wb.export.table(one, "events")',
                f'posts = posts[posts.action.isin(["post", "reply", "broadcast"]) & (posts.step <= {step})]',
                *self._search_code(),
            ]
        if self.decisions is not None:
            lines.append(f"decisions = {call('wb.measures.decisions', 'run', agent=agent, replicate=replicate)}")
        return [
            *lines,
            call("wb.plots.measure", "one", literal(self.measure.value)) if self.measure.value else "answers",
        ]

    def _search_code(self) -> list[str]:
        if not self.search:
            return []
        tests = [call("posts.text.str.contains", literal(self.search), case=False, regex=False)]
        if agents := self.reader.named_like(self.search):
            tests.append(f"posts.agent.isin({agents})")
        if answers := self.reader.answers_like(self.search):
            tests.append(f"posts.value.round().isin({answers})")
        return [f"posts = posts[{' | '.join(tests)}]"]

    def rest(self) -> Markup:
        reader = self.reader
        if not reader.has_events:
            note = "This run kept no posts, ties or decisions. For those, set simulator.record=everything."
            return pair(self.answers(), self.means()) + quiet(note)
        return joined(pair(self.answers(), self.network()), self.voices(), pair(self.means(), self.narratives()))

    def answers(self) -> Chart:
        return self._answers.of(_answers, self.reader, self.step)

    def means(self) -> Any:
        return "opinion" in self.reader.run and self._means.of(plots.opinions, self.reader.run, rule=self.time)

    def network(self) -> Any:
        network = self.reader.network
        return network and joined(self._network.of(network.at, self.step, self.colouring, self.agent), bar(self.colour))

    def narratives(self) -> Any:
        found = self.reader.narratives
        if isinstance(found, xr.Dataset):
            return self._stream.of(plots.narratives, found, rule=self.time)
        return quiet(self.console.safe(found or ""))

    def voices(self) -> Markup:
        reader = self.reader
        posts = reader.posts(self.step, self.search)
        listed = self.listing(
            posts, "matching post" if self.search else "post", lambda rows: reader.as_posts(rows, "agent")
        )
        wordless = "" if reader.has_words else "These agents post opinions without words."
        return pair(self.section("The feed", "search", quiet(wordless) + listed), self.person(self._about))

    def _tapped(self, x: float, y: float) -> None:
        if self.reader.network:
            self.controls["agent"].value = self.reader.network.nearest(x, y)

    def _about(self, agent: int) -> Markup:
        reader, step, decisions = self.reader, self.step, self.decisions
        holds = reader.label(reader.run["opinion"].values[0, step, agent])
        now = holds and tag("p", f"At step {step} they answer “{holds}”.")
        if decisions is None or decisions.loc[:step].empty:
            return joined(now, quiet("They have not reconsidered yet."))
        decision = decisions.loc[:step].iloc[-1]
        when, read = int(decision.name), reader.read_by(agent, int(decision.name))
        parts = ", ".join(f"{part} {decision[part]:+.2f}" for part in PARTS if abs(decision[part]) >= 0.005)
        how = f": their group's {decision['group']:.2f}, {parts}" if parts else ""
        said = f"They chose {decision['opinion']:.3g}{how}."
        if "lasting_opinion" in reader.run:
            said += " That is their lasting opinion, in which chance set their disposition. Each answer adds noise."
        chart = decisions["peers"].notna().any() and self._parts.of(plots.decisions, decisions, rule=step)
        seen = "Their feed was empty." if read.empty else "This is what they saw then."
        return joined(
            now,
            quiet(f"They last reconsidered at step {when}. {seen}"),
            feed(reader.as_posts(read, "other")),
            folded("What their decisions were made of", joined(tag("p", said), chart)),
        )


def _answers(reader: IndexedRun, step: int) -> Any:
    top = 1.05 * float(reader.shares.max())
    return answer_bars(reader.shares[step], reader.shares[0], "at the start", f"Answers at step {step}", top)

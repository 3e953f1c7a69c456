"""Move through a run in time, and look into any one agent."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import panel as pn
import xarray as xr
from markupsafe import Markup

import workbench as wb
from widgets.parts import text
from widgets.parts.chart import BELOW, BELOW_IN_TWO, Chart
from widgets.parts.form import eager
from widgets.parts.run_reader import RunReader, reader_of
from widgets.parts.source import call, literal, script, source_of
from widgets.parts.view import View, side_by_side
from workbench import plots
from workbench.api.storage import runs_in
from workbench.engine.clock import moment_label
from workbench.errors import WorkbenchError
from workbench.experiments.effect import Effect
from workbench.metrics.decisions import PARTS
from workbench.plots.people import answer_bars

_POSTS_SHOWN = 25


class Explorer(View):
    """A time slider over a run's answers, network, narratives and posts. What is on show is in `snapshot`.

    Parameters
    ----------
    result
        A run, an effect or a comparison, or the path of a saved one.
    """

    def __init__(self, result: Any) -> None:
        super().__init__()
        self._source = source_of(result)
        self._runs = runs_in(self._source.value)
        first = next(iter(self._runs.values()))
        if not {"replicate", "step"} <= set(first.dims) or (first["step"].values != range(first.sizes["step"])).any():
            raise WorkbenchError("The Explorer needs every step of a run from 0. Pass the whole run.")
        last, replicates = first.sizes["step"] - 1, first["replicate"].values.tolist()
        widgets = pn.widgets
        self._controls = {
            "arm": widgets.Select(label="Arm", options=list(self._runs), visible=len(self._runs) > 1, width=140),
            "replicate": widgets.Select(label="Replicate", options=replicates, visible=len(replicates) > 1, width=80),
            "step": widgets.IntSlider(
                label="Step", end=max(last, 1), value=last, align="end", sizing_mode="stretch_width"
            ),
            "colour": widgets.Select(label="Colour people by", options=["opinion", "group"], width=130),
            "agent": widgets.IntInput(label="Agent (or click one in the network)", value=0, width=220),
            "search": widgets.TextInput(label="Search the posts", max_length=200, width=220),
        }
        eager(self._controls["step"])
        self._defaults = {name: control.value for name, control in self._controls.items()}
        self._play = widgets.Toggle(label="Play", color="primary", width=70, align="end")
        self._player: Any = None
        self._answers, self._network = Chart("Answers", 345), Chart("Network", 345, on_tap=self._tapped)
        self._stream, self._parts = Chart("Narratives", 330), Chart("Decisions", 260)
        self._charts = [self._answers, self._network, self._stream, self._parts]
        self._posts = text.pane(height=270, styles={"overflow-y": "auto"})
        self._person = text.pane()
        self._decisions: pd.DataFrame | None = None
        actions = {"arm": self._open, "replicate": self._open, "step": self._scrub, "colour": self._draw_network}
        for name, action in (actions | {"agent": self._pick}).items():
            self._watch(self._controls[name], action)
        self._watch(self._controls["search"], self._list_posts, "value_input")
        self._watch(self._play, self._play_or_pause)
        arm, replicate, step, colour, agent, search = self._controls.values()
        self._layout = self._framed(
            wb.study(first).scenario.topic.question,
            "Drag the slider, or press Play. Everything below follows it.",
            pn.Row(self._play, step, arm, replicate, colour, sizing_mode="stretch_width"),
            self._status,
            side_by_side(self._answers, self._network),
            side_by_side(self._stream, pn.Column(search, self._posts, sizing_mode="stretch_width")),
            side_by_side(self._parts, pn.Column(agent, self._person, sizing_mode="stretch_width")),
        )
        self._do(self._open)

    @property
    def snapshot(self) -> xr.Dataset:
        """The run at the arm, replicate and step on show."""
        return self._reader.whole.sel(replicate=self._value("replicate"), step=self._step)

    @property
    def decisions(self) -> pd.DataFrame | None:
        """The chosen agent's decisions and their parts, as `workbench.measures.decisions` gives them."""
        return self._decisions

    @property
    def code(self) -> str:
        value, arm, reader = self._source.value, self._value("arm"), self._reader
        step, replicate, agent = self._step, self._value("replicate"), self._value("agent")
        lines = [self._source.defining("run")]
        if not isinstance(value, xr.Dataset):
            named = arm == "control" or isinstance(value, Effect)
            part = arm if named else f"arms[{literal(list(value.arms)[list(self._runs).index(arm) - 1])}]"
            lines = [self._source.defining("result"), f"run = result.{part}"]
        lines += [
            f"snapshot = {call('run.sel', replicate=replicate, step=step)}",
            f"one = {call('run.sel', replicate=[replicate])}",
            f"answers = {call('wb.plots.distribution', 'one', step=step)}",
        ]
        if reader.network:
            options = {"step": step, "replicate": replicate, "colour": self._value("colour"), "agent": agent}
            lines.append(f"network = {call('wb.plots.network', 'run', **options)}")
        if reader.has_words:
            lines.append("narratives = wb.plots.narratives(wb.narratives(one))")
        if reader.has_events:
            lines += [
                'posts = wb.export.table(one, "events")',
                f'posts = posts[posts.action.isin(["post", "reply", "broadcast"]) & (posts.step <= {step})]',
                f"posts = posts[{call('posts.text.str.contains', literal(self._search), case=False, regex=False)}]",
            ]
        if self._decisions is not None:
            lines.append(f"decisions = {call('wb.measures.decisions', 'run', agent=agent, replicate=replicate)}")
        return script(*lines, "answers")

    def _value(self, name: str) -> Any:
        return self._controls[name].value

    @property
    def _search(self) -> str:
        return (self._controls["search"].value_input or "")[:200]

    @property
    def _step(self) -> int:
        return min(max(self._value("step"), 0), self._reader.run.sizes["step"] - 1)

    def _open(self) -> None:
        self._reader: RunReader = reader_of(self._runs[self._value("arm")], self._value("replicate"))
        reader, notes = self._reader, []
        try:
            found = reader.narratives
        except WorkbenchError as error:
            found, notes = None, [f"No narratives: {error}"]
        if found is not None:
            stream = plots.narratives(found, rule=reader.run["time"].values[self._step])
            self._stream.show(stream, **BELOW_IN_TWO)
        elif "opinion" in reader.run:
            self._stream.name = "Mean opinions"
            self._stream.show(plots.opinions(reader.run, rule=reader.run["time"].values[self._step]), **BELOW)
        if not reader.has_events:
            notes.append("This run kept no posts, ties or decisions. For those, set simulator.record=everything.")
        self._controls["search"].visible, self._controls["agent"].visible = reader.has_words, reader.has_events
        self._controls["colour"].visible = self._posts.visible = reader.has_events
        self._notes = text.cautions(self._visit.without_paths(note) if self._visit else note for note in notes)
        self._take_agent_apart()
        self._scrub()

    def _scrub(self) -> None:
        reader, step = self._reader, self._step
        time = reader.run["time"].values[step]
        title = f"Answers at step {step}"
        if time != step:
            title += f" ({moment_label(time)})"
        top = 1.05 * float(reader.shares.max())
        self._answers.show(
            answer_bars(reader.shares[step], reader.shares[0], "at the start", title, top), **BELOW_IN_TWO
        )
        self._stream.move_rule(time)
        self._parts.move_rule(step)
        self._draw_network()
        self._list_posts()
        self._describe_agent()
        self._status.object = str(self._notes)

    def _draw_network(self) -> None:
        if network := self._reader.network:
            self._network.show(network.at(self._step, self._value("colour"), self._value("agent")), **BELOW_IN_TWO)

    def _list_posts(self) -> None:
        if self._reader.has_events:
            posts = self._reader.posts(self._step, self._search)
            count = f"{len(posts):,} {'matching ' * bool(self._search)}posts by step {self._step}, newest first."
            wordless = "" if self._reader.has_words else " This mind posts opinions without words."
            shown = self._reader.described(posts.head(_POSTS_SHOWN), "agent")
            self._posts.object = str(text.quiet(count + wordless) + text.posts(shown))

    def _tapped(self, x: float, y: float) -> None:
        if self._reader.network:
            self._controls["agent"].value = self._reader.network.nearest(x, y)

    def _pick(self) -> None:
        self._take_agent_apart()
        self._draw_network()
        self._describe_agent()

    def _take_agent_apart(self) -> None:
        reader, agent = self._reader, self._value("agent")
        known = "base_share" in reader.run and agent in reader.run["agent"].values
        self._decisions = wb.measures.decisions(reader.whole, agent, replicate=reader.replicate) if known else None
        figure = None
        if self._decisions is not None and self._decisions["peers"].notna().any():
            figure = plots.decisions(self._decisions, rule=self._step)
        self._parts.show(figure, xlim=(0, reader.run.sizes["step"]), **BELOW)

    def _describe_agent(self) -> None:
        reader, agent, step = self._reader, self._value("agent"), self._step
        if not reader.has_events:
            return
        if agent not in reader.run["agent"].values:
            self._person.object = str(
                text.tag("p", f"Pick an agent from 0 to {reader.run.sizes['agent'] - 1}.", "problem")
            )
            return
        person = reader.run[["persona", "opinion"]].sel(agent=agent, step=step, replicate=reader.replicate)
        about = text.tag("h3", f"Agent {agent}: {person['persona'].item()}")
        if holds := reader.label(person["opinion"].item()):
            about += text.tag("p", f"At step {step} they answer “{holds}”.")
        self._person.object = str(about + self._last_decision(agent, step))

    def _last_decision(self, agent: int, step: int) -> Markup:
        if self._decisions is None or self._decisions.loc[:step].empty:
            return text.quiet("They have not reconsidered yet.")
        decision = self._decisions.loc[:step].iloc[-1]
        when, read = int(decision.name), self._reader.read_by(agent, int(decision.name))
        parts = ", ".join(f"{part} {decision[part]:+.2f}" for part in PARTS if abs(decision[part]) >= 0.005)
        how = f": their group's {decision['group']:.2f}, {parts}" if parts else ""
        story = text.tag("p", f"They last reconsidered at step {when} and chose {decision['opinion']:.3g}{how}.")
        if read.empty:
            return story + text.quiet("Their feed was empty.")
        seen = self._reader.described(read, "other")
        return story + text.quiet("What they saw then:") + text.posts(seen)

    def _play_or_pause(self) -> None:
        slider = self._controls["step"]

        def advance() -> None:
            slider.value = min(slider.value + 1, slider.end)
            self._play.value = self._play.value and slider.value < slider.end

        self._play.label = "Pause" if self._play.value else "Play"
        if self._play.value:
            slider.value = 0 if slider.value >= slider.end else slider.value
            self._player = pn.state.add_periodic_callback(advance, 400)
        elif self._player is not None:
            self._player.stop()

    def _address(self) -> dict[str, str]:
        values = {name: self._value(name) for name in self._controls} | {"search": self._search}
        return {name: "" if value == self._defaults[name] else str(value) for name, value in values.items()}

    def _go_to(self, address: Mapping[str, str]) -> None:
        for name in (name for name in self._controls if name in address):
            control, given = self._controls[name], address[name]
            if name == "search":
                control.value = control.value_input = given[:200]
                continue
            offered = getattr(control, "options", None) or range(self._reader.run.sizes.get(name, 0))
            matches = [option for option in offered if str(option) == given]
            if not matches:
                raise WorkbenchError(f"The link asks for {name} {given:.40}, which this run does not have.")
            control.value = matches[0]

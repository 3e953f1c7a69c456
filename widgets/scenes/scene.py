"""What the Explorer needs of a scene."""

from typing import Any

import panel as pn
import xarray as xr

from widgets.parts import text
from widgets.parts.chart import Chart
from widgets.parts.console import Console
from widgets.parts.run_reader import RunReader

POSTS_SHOWN = 25


class Scene:
    """Subclasses add to `controls` and `charts`, and lay them out in `rows`. The Explorer sets `reader` and `step`."""

    reader: RunReader
    step: int

    def __init__(self, console: Console, first: xr.Dataset) -> None:
        self.console = console
        self.controls: dict[str, Any] = {
            "agent": pn.widgets.IntInput(label="Agent", value=0, width=220),
            "search": pn.widgets.TextInput(label="Search the posts", max_length=200, width=220),
        }
        self.charts: list[Chart] = []
        self.beside_the_slider: list[Any] = []
        self.rows: list[Any] = []
        self.posts = text.pane(height=270, styles={"overflow-y": "auto"})
        self.person = text.pane()
        console.watch(self.controls["search"], self.list_posts, "value_input")
        console.watch(self.controls["agent"], self.pick)

    @property
    def agent(self) -> int:
        return self.controls["agent"].value

    @property
    def search(self) -> str:
        return (self.controls["search"].value_input or "")[:200]

    def under(self, control: str, pane: Any) -> Any:
        return pn.Column(self.controls[control], pane, sizing_mode="stretch_width")

    def tally(self, count: int, things: str) -> str:
        things = f"matching {things}" if self.search else things
        return f"{count:,} {things} by step {self.step}, newest first."

    def has_agent(self) -> bool:
        """If not, the person's pane says so."""
        if known := self.agent in self.reader.run["agent"].values:
            return known
        self.person.object = str(
            text.tag("p", f"Pick an agent from 0 to {self.reader.run.sizes['agent'] - 1}.", "problem")
        )
        return False

    def open(self) -> list[str]:
        """Show another arm or replicate. Returns notes for the status line."""
        raise NotImplementedError

    def scrub(self) -> None:
        """Show another step."""
        raise NotImplementedError

    def list_posts(self) -> None:
        raise NotImplementedError

    def pick(self) -> None:
        """Show another agent."""
        raise NotImplementedError

    def code(self) -> list[str]:
        """Lines that follow those which define `run` and `one`. The last is what a notebook shows."""
        raise NotImplementedError

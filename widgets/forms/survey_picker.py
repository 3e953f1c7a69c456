"""Choose a history from the catalogue, or one's own."""

import functools
from collections.abc import Callable
from typing import Any

import xarray as xr
from markupsafe import Markup

import workbench as wb
from widgets.forms.survey_file import SurveyFile
from widgets.keeping.given import call, literal
from widgets.toolkit.console import Console
from widgets.toolkit.controls import Field, Menu, bar
from workbench.files.markup import joined, quiet
from workbench.words import counted


@functools.cache
def _questions() -> dict[str, str]:
    """Each with its years, since some histories ended long ago."""
    return {row.Index: f"{row.question} ({row.first} to {row.last})" for row in wb.histories().itertuples()}


class SurveyPicker:
    """`code` is an expression for `history`, if there is one."""

    def __init__(self, console: Console, history: Any, on_history: Callable[[], None]) -> None:
        self._on_history, self._uploads = on_history, set[str]()
        self._own: dict[str, tuple[xr.Dataset, str | None]] = {}
        if isinstance(history, xr.Dataset):
            name = history.attrs.get("name", "a survey")
            if name not in _questions() or not wb.history(name)["share"].equals(history["share"]):
                self._own[name := f"{name} (as given)"] = history, None
        elif (name := history) not in _questions():
            read = wb.history(history)
            self._own[name := f"{read.attrs.get('name')} (as given)"] = read, call("wb.history", literal(str(history)))
        self.search = Field(console, "Search", "", self._narrow)
        self.menu = Menu(console, "History", {}, None, self._chosen, wide=True)
        self.file = SurveyFile(console, self._take_upload)
        self.choose(name)

    @property
    def times(self) -> Any:
        return self.history["time"].values

    @property
    def is_an_upload(self) -> bool:
        return self.menu.value in self._uploads

    @property
    def is_unread(self) -> bool:
        """Whether the file under the form is not the history that a fit would use, though it looks so."""
        return self.file.is_unread and (self.is_an_upload or not self._has_chosen_since_upload)

    @property
    def _has_chosen_since_upload(self) -> bool:
        return self._chosen_beside == self.file.path

    def choose(self, name: str) -> None:
        if name not in self._own and name not in _questions():
            raise wb.WorkbenchError(f"The link asks for the history {name:.40}, which is not in the catalogue.")
        self.history, self.code = self._own.get(name) or (wb.history(name), f"wb.history({literal(name)})")
        self._chosen_beside = self.file.path
        self.menu.options = self._offered(name)
        self.menu.value = name

    def _chosen(self) -> None:
        self.choose(self.menu.value)
        self._on_history()

    def _take_upload(self, file_name: str, history: xr.Dataset, code: str) -> None:
        self._own[name := f"{file_name} (your file)"] = history, code
        self._uploads.add(name)
        self.choose(name)
        self._on_history()

    def _offered(self, chosen: str) -> dict[str, str]:
        """What the search finds, and what is chosen now."""
        found = wb.histories(words).index if (words := self.search.value.strip()) else _questions()
        self.menu.label = f"History ({len(found)} found)" if words else "History"
        offered = {
            f"{name}: {question}": name for name, question in _questions().items() if name == chosen or name in found
        }
        return {name: name for name in self._own} | offered

    def _narrow(self) -> None:
        found = wb.histories(self.search.value).index
        if len(found) == 1 and found[0] != self.menu.value:
            self.choose(found[0])
            self._on_history()
        self.menu.offer(self._offered(self.menu.value))

    def __html__(self) -> Markup:
        history, attrs = self.history, self.history.attrs
        labels = history.coords.get("label", history["answer"]).values
        # Only what is no secret: later waves may be held out, and the cautions can quote them.
        facts = [
            attrs.get("question", ""),
            counted(history.sizes["time"], "wave"),
            f"groups: {', '.join(map(str, history['group'].values))}",
            f"scale: {' | '.join(map(str, labels))}",
        ]
        return joined(
            bar(self.search, self.menu, self.file.upload),
            self.file,
            quiet(" · ".join(filter(None, facts))),
            quiet(attrs.get("notes")),
        )

"""Choose a bundled history, or upload a survey and say what its columns are."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import panel as pn
import xarray as xr

import workbench as wb
from widgets.parts import text
from widgets.parts.console import Console
from widgets.parts.form import Field, Form, Grid, choices
from widgets.parts.job import Job
from widgets.parts.source import call, literal
from widgets.parts.upload import Upload
from workbench.files.surveys.grids import read_table
from workbench.files.surveys.options import CHOICES

_COLUMNS = {
    "time": ("Time column", "The year or date of each wave.", ("time", "year", "wave", "date")),
    "group": ("Group column", "Party, or any other group.", ("group", "party")),
    "answer": ("Answer column", "Leave it if each answer has a column, and list those as the scale.", ("answer",)),
    "weight": ("Weight column", "If each row is a respondent.", ("weight",)),
    "share": ("Share column", "If each row is a summary.", ("share",)),
    "n": ("Sample size column", "If each row is a summary.", ("n",)),
    "birth_year": ("Birth year column", "Lets cohorts replace each other in the society.", ()),
    "ideology": ("Ideology column", "A left-to-right scale, which lets the groups sort.", ()),
    "id": ("Person column", "If the same people answer in several waves.", ()),
}
_TEXTS = {
    "scale": ("Scale", "The answers from low to high, with commas between. Numbers need none."),
    "missing": (
        "Missing",
        "Codes or labels that are no answer, such as 98, 99. Put a label with a comma in double quotes.",
    ),
    "ideology_scale": ("Ideology scale", "Its answers from left to right, if they are not plain numbers."),
    "sheet": ("Sheet", "Of a workbook with several."),
    "encoding": ("Encoding", "Such as utf-8 or cp1252, if letters look wrong."),
}
_HELP = {
    "unit": "What a summary's figures are.",
    "decimal": "The decimal mark.",
    "dates": "How dates are written.",
    "period": "Pool dates into waves this long.",
}
FIRST = ("time", "group", "answer", "weight", "scale", "missing")
_OWN = "your survey"


def survey_fields(columns: Sequence[str]) -> dict[str, Field]:
    names = [name for name in dict.fromkeys(columns) if name]
    offered = {"(none)": None} | {name if name != "(none)" else f"{name} ": name for name in names}
    fields = {}
    for key, (label, help_text, usual) in _COLUMNS.items():
        guess = next((name for wanted in usual for name in names if name.casefold() == wanted), None)
        fields[key] = Field(label, help_text, offered, guess)
    fields |= {key: Field(label, help_text, str, None, optional=True) for key, (label, help_text) in _TEXTS.items()}
    for key, help_text in _HELP.items():
        fields[key] = Field(key.capitalize(), help_text, choices([None, *CHOICES[key]], "work it out"), None)
    return fields


def in_the_forms_words(message: str, form: Form) -> str:
    """The reader's messages name the command's options."""
    labels = {key.replace("_", "-"): field.label for key, field in form.fields.items()}
    return re.sub(r"--([a-z]+(-[a-z]+)?)", lambda m: f"the {labels[m[1]]} field" if m[1] in labels else m[0], message)


class SurveyPicker:
    """`code` is an expression for `history`, if there is one."""

    def __init__(self, console: Console, history: Any, on_history: Callable[[], None]) -> None:
        self._console, self._on_history = console, on_history
        self.names = wb.histories().index.tolist()
        self._own: tuple[xr.Dataset, str | None] | None = None
        if isinstance(history, xr.Dataset):
            name = history.attrs.get("name")
            if name in self.names and wb.history(name)["share"].equals(history["share"]):
                history = name
            else:
                self._own = history, None
        elif history not in self.names:
            self._own = wb.history(history), call("wb.history", literal(str(history)))
        self.search = pn.widgets.TextInput(label="Search", placeholder="such as trust", width=140, margin=(4, 10))
        value = _OWN if self._own else history
        self.select = pn.widgets.Select(
            label="History", options=self._offered(value), value=value, width=330, margin=(4, 10)
        )
        self.upload = Upload(lambda: console.do(self._receive))
        self._path: Path | None = None
        self.form, self._fields = Form({}, lambda: None), Grid()
        self.read_button = console.button("Read the file", self.read, width=120)
        self._more = pn.widgets.Toggle(label="More options", width=120)
        self._file = text.pane()
        self.mapping = pn.Column(
            self._file, self._fields, pn.Row(self.read_button, self._more), visible=False, sizing_mode="stretch_width"
        )
        self.about = text.pane()
        console.watch(self.select, self._choose)
        console.watch(self._more, self._show_fields)
        self.search.param.watch(lambda _: console.do(self._narrow), "value_input")
        self.rows: list[Any] = [pn.Row(self.search, self.select, self.upload.picker), self.mapping, self.about]
        self._take()

    @property
    def times(self) -> Any:
        return self.history["time"].values

    def read(self) -> None:
        path, options = self._path, {key: value for key, value in self.form.values.items() if value is not None}
        code = call("wb.history", literal(self.upload.name), **options)

        def finish(job: Job) -> None:
            if job.result is not None:
                self._own = job.result, code
                self.select.param.update(options=self._offered(_OWN), value=_OWN)
                self._choose()

        def work(job: Job) -> xr.Dataset:
            try:
                return wb.history(path or "", **options)
            except wb.WorkbenchError as error:
                raise wb.WorkbenchError(
                    f"{self.upload.name} was not read. {in_the_forms_words(str(error), self.form)}"
                ) from None

        self._console.start(work, finish)

    def _offered(self, chosen: str) -> dict[str, str]:
        """What the search finds, and what is chosen now, so that typing never changes the history."""
        found, questions = wb.histories(self.search.value_input or "").index, wb.histories()["question"]
        offered = {f"{name}: {question}": name for name, question in questions.items() if name in (chosen, *found)}
        return offered | ({_OWN: _OWN} if self._own else {})

    def _narrow(self) -> None:
        self.select.options = self._offered(self.select.value)
        found = len(wb.histories(self.search.value_input or ""))
        self.select.label = f"History ({found} found)" if self.search.value_input else "History"

    def _receive(self) -> None:
        self._console.say("Uploading.")
        if (path := self.upload.take_piece()) is not None:
            self._path = path
            self._console.start(lambda job: read_table(path, ()).names, self._ask_about_columns)

    def _ask_about_columns(self, job: Job) -> None:
        self.form, self.mapping.visible = Form(survey_fields(job.result or ()), lambda: None), True
        self._show_fields()
        self._file.object = str(text.tag("h3", f"The columns of {self.upload.name}"))
        self._console.say("Say what the file's columns are, then press Read the file.")

    def _show_fields(self) -> None:
        self._fields.hold(
            self.form.boxes([*FIRST, *(k for k in self.form.fields if k not in FIRST and self._more.value)])
        )

    def _choose(self) -> None:
        self._take()
        self._on_history()

    def _take(self) -> None:
        name = self.select.value
        self.history, self.code = (
            self._own if self._own and name == _OWN else (wb.history(name), f"wb.history({literal(name)})")
        )
        history, attrs = self.history, self.history.attrs
        labels = history.coords.get("label", history["answer"]).values
        # Only what is no secret: later waves may be held out, and the cautions can quote them.
        facts = (
            f"{attrs.get('question', '')} · {history.sizes['time']} waves · groups: "
            f"{', '.join(map(str, history['group'].values))} · scale: {' | '.join(map(str, labels))}"
        )
        notes = " ".join(attrs.get(key, "") for key in ("credit", "notes"))
        self.about.object = str(text.tag("p", facts.strip(" ·")) + text.quiet(in_the_forms_words(notes, self.form)))

"""Ask a population a question, or pretest messages on it."""

import io
from collections.abc import Mapping
from typing import Any

import panel as pn

import workbench as wb
from widgets.parts import text
from widgets.parts.chart import BELOW, Chart
from widgets.parts.form import eager
from widgets.parts.job import Job
from widgets.parts.source import call, literal, script
from widgets.view import View
from workbench.errors import WorkbenchError, check_known
from workbench.files.spreadsheet import as_csv
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.people.reading import DEFAULT_MODEL
from workbench.people.respondents import EVERYONE, MAX_GROUPS, Respondents

_NAME, _LONGEST = "question", 20_000
# By key: a label, what it shows at first, and its help.
_BOXES = {
    "question": ("Question", "How much do you trust the police?", "As respondents would see it."),
    "options": ("Options", "not at all\na little\na lot", "One on each line, from one end of the scale to the other."),
    "totals": ("Known totals", "0.2 0.5 0.3", "Everyone's share of each option, if you know them. These are made up."),
    "conditions": (
        "Conditions",
        "control:\nrescue: Police officers pulled a family from a burning house last night.",
        "For a pretest: a name, a colon and a text on each line. The first is the control.",
    ),
    "pilot": ("Pilot", "", "If real people answered: each condition's options by number, as in control: 1 3 2 2."),
}


class Pollster(View):
    """Type a question, and press Ask; or add conditions, and press Pretest. The prediction is in `result`.

    Parameters
    ----------
    people
        From `wb.respondents`. By default, US adults.
    model
        As in `model.language`.

    Examples
    --------
    >>> from widgets import Pollster
    >>> pollster = Pollster()  # Make it the last line of a cell to show it.
    >>> pollster.wait().crosstab("question").shape
    (3, 3)
    """

    def __init__(self, people: Respondents | None = None, *, model: str = DEFAULT_MODEL) -> None:
        super().__init__()
        if not isinstance(people, Respondents | None):
            raise WorkbenchError("Pollster takes the result of wb.respondents, or nothing for US adults.")
        self._people, self._is_own, self._model = people or wb.respondents(), people is not None, str(model)
        self._result: Poll | Pretest | None = None
        self._asked: dict[str, str] = {}
        self._boxes = {
            key: eager(
                pn.widgets.TextAreaInput(
                    label=label, value=first, rows=3, max_length=_LONGEST, sizing_mode="stretch_width"
                )
            )
            for key, (label, first, _) in _BOXES.items()
        }
        columns = {name: name for name in _columns(self._people)}
        self._by = pn.widgets.Select(
            label="Show by",
            options={EVERYONE: ""} | columns,
            value=self._people.group if self._people.group in columns else "",
            width=160,
        )
        self._console.starters = [
            self._console.button("Ask", self.ask, color="primary"),
            self._console.button("Pretest", self.pretest, color="primary"),
        ]
        self._chart, self._above, self._below = Chart("Prediction"), text.pane(), text.pane()
        self._charts = [self._chart]
        self._download = pn.widgets.FileDownload(
            label="Table as CSV", filename="prediction.csv", callback=self._csv, width=130, align="center"
        )
        self._console.watch(self._by, self._draw)
        for box in self._boxes.values():
            self._console.watch(box, self._caption)
        self._layout = self._framed(
            "What would people say?",
            f"A prediction for {self._people.describe if self._is_own else 'US adults'}. No one is asked.",
            pn.Row(*map(self._with_help, ("question", "options", "totals")), sizing_mode="stretch_width"),
            pn.Row(*map(self._with_help, ("conditions", "pilot")), sizing_mode="stretch_width"),
            pn.Row(*self._console.starters, self._console.stop_button, self._by, self._download, self._console.bar),
            self._console.status,
            self._above,
            self._chart.pane,
            self._below,
        )
        self._console.do(self._draw)

    @property
    def result(self) -> Poll | Pretest | None:
        """The latest poll or pretest, or None before there is one."""
        return self._result

    @property
    def code(self) -> str:
        typed, by = self._asked or self._typed, literal(self._by.value or None)
        question = call("wb.Question", literal(typed["question"]), literal(_lines(typed["options"])))
        people = "# people: what you gave this widget" if self._is_own else 'people = wb.respondents("us-adults")'
        if isinstance(self._result, Pretest):
            conditions = literal(_named(typed["conditions"], "Conditions"))
            made = call("wb.pretest", "people", conditions, "question", **self._options(typed, is_pretest=True))
            last = [f"test = {made}", f"test.summary(by={by})"]
        else:
            made = call("wb.ask", "people", f'{{"{_NAME}": question}}', **self._options(typed, is_pretest=False))
            last = [f"poll = {made}", f'poll.table("{_NAME}", by={by})']
        return script(people, f"question = {question}", *last)

    def ask(self) -> None:
        """Press Ask."""
        typed = self._typed
        question, options = _question(typed), self._options(typed, is_pretest=False)
        self._start(lambda job: wb.ask(self._people, {_NAME: question}, **options), typed)

    def pretest(self) -> None:
        """Press Pretest."""
        typed = self._typed
        question, options = _question(typed), self._options(typed, is_pretest=True)
        conditions = _named(typed["conditions"], "Conditions")
        self._start(lambda job: wb.pretest(self._people, conditions, question, **options), typed)

    def wait(self) -> Poll | Pretest:
        """The finished poll or pretest. If there is none and none was started, this presses Ask first."""
        if self._console.job is None:
            self.ask()
        self._console.wait()
        if self._result is None:
            raise WorkbenchError("It was stopped. Press Ask or Pretest again.")
        return self._result

    @property
    def _typed(self) -> dict[str, str]:
        return {key: box.value for key, box in self._boxes.items()}

    def _with_help(self, key: str) -> Any:
        return pn.Column(self._boxes[key], text.pane(text.quiet(_BOXES[key][2])), sizing_mode="stretch_width")

    def _options(self, typed: Mapping[str, str], *, is_pretest: bool) -> dict[str, Any]:
        options: dict[str, Any] = {} if self._model == DEFAULT_MODEL else {"model": self._model}
        if totals := _numbers(typed["totals"], "Known totals"):
            options["totals"] = totals if is_pretest else {_NAME: totals}
        if is_pretest and typed["pilot"].strip():
            options["pilot"] = {name: _numbers(line, "Pilot") for name, line in _named(typed["pilot"], "Pilot").items()}
        return options

    def _start(self, work: Any, typed: dict[str, str]) -> None:
        def finished(job: Job) -> None:
            self._console.say("" if job.result else "Stopped. The model's answers so far are kept.")
            if job.result:
                self._result, self._asked = job.result, typed
            self._draw()

        self._console.start(work, finished)

    def _caption(self) -> None:
        if self._result is not None:
            stale = ["The form has changed since. Press Ask or Pretest again."] if self._typed != self._asked else []
            self._above.object = str(text.tag("h3", self._asked["question"]) + text.cautions(stale))

    def _draw(self) -> None:
        result, by = self._result, self._by.value or None
        self._download.visible = result is not None
        if result is None:
            return
        self._caption()
        if isinstance(result, Poll):
            tables = text.table(result.crosstab(_NAME, by).reset_index(), "{:.0%}")
            caveat = result.caveat(_NAME, by)
        else:
            plan = result.people_needed().assign(people=lambda table: table["people"].map("{:,.0f}".format))
            tables = text.table(result.summary(by).reset_index(), "{:z.2f}") + text.tag("h3", "Planning the real study")
            tables += text.quiet(
                "People in each condition, for 80% power if the prediction is right; and the chance of success, given "
                "that it may not be."
            )
            tables, caveat = tables + text.table(plan.reset_index(), "{:z.2f}"), result.caveat(by)
        figure = wb.plots.prediction(result, by=by or EVERYONE)
        self._chart.show(None)
        self._chart.height = figure.opts.get("plot").kwargs["height"] + 30
        self._chart.show(figure, **BELOW)
        caveat = self._console.visit.without_paths(caveat) if self._console.visit else caveat
        self._below.object = str(text.cautions([caveat]) + tables)

    def _csv(self) -> io.BytesIO:
        return io.BytesIO(as_csv(wb.export.table(self._result, self._by.value or EVERYONE)).encode("utf-8-sig"))

    def _address(self) -> dict[str, str]:
        """What was typed may be private, and too long for a link."""
        return {"by": self._by.value or EVERYONE}

    def _go_to(self, address: Mapping[str, str]) -> None:
        if "by" in address:
            check_known("column", [address["by"][:100]], self._by.options)
            self._by.value = self._by.options[address["by"]]


def _columns(people: Respondents) -> list[str]:
    """Those that are described, and others with few values."""
    sizes = people.table.nunique()
    return [
        str(name)
        for name, size in sizes.items()
        if 1 < size <= (MAX_GROUPS if f"{{{name}}}" in people.describe else 12)
    ]


def _question(typed: Mapping[str, str]) -> wb.Question:
    return wb.Question(typed["question"], _lines(typed["options"]))


def _lines(typed: str) -> list[str]:
    return [line.strip() for line in typed.splitlines() if line.strip()]


def _named(typed: str, label: str) -> dict[str, str]:
    parts = [line.partition(":") for line in _lines(typed)]
    named = {name.strip(): rest.strip() for name, colon, rest in parts if colon}
    if len(named) < len(parts):
        raise WorkbenchError(f"In {label}, begin each line with a name of its own and a colon.")
    return named


def _numbers(typed: str, label: str) -> list[float]:
    try:
        return [float(word) for word in typed.replace(",", " ").split()]
    except ValueError:
        raise WorkbenchError(f"In {label}, write numbers with spaces between them, and 30% as 0.3.") from None

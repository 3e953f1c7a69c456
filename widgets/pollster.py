"""Ask a population a question, or pretest messages on it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from markupsafe import Markup

import workbench as wb
from widgets.keeping.given import call, literal, script
from widgets.toolkit.controls import Menu, Number, Paragraphs, bar
from widgets.toolkit.screen import page
from widgets.view import Observable, View
from workbench.errors import WorkbenchError
from workbench.files.markup import finding, folded, joined, quiet, tag
from workbench.language.model import digest_if_here
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.people.reading import DEFAULT_MODEL
from workbench.people.respondents import EVERYONE, MAX_GROUPS, Respondents

_NAME = "question"
# By key: a label, what it shows at first, and its help.
_BOXES = {
    "question": ("Question", "How much do you trust the police?", "As respondents would see it."),
    "options": ("Options", "not at all\na little\na lot", "One on each line, from one end of the scale to the other."),
    "totals": ("Known totals", "", "Everyone's share of each option, if a real survey has told you: 0.2 0.5 0.3."),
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

    _title, _file_name, _starter = "What would people say?", "prediction", "Ask or Pretest"

    def __init__(self, people: Respondents | None = None, *, model: str = DEFAULT_MODEL) -> None:
        super().__init__()
        if not isinstance(people, Respondents | None):
            raise WorkbenchError("Pollster takes the result of wb.respondents, or nothing for US adults.")
        self._people, self._is_own, self._model = people or wb.respondents(), people is not None, str(model)
        console, self._asked = self._console, dict[str, str]()
        self._prediction: Poll | Pretest | None = None
        self._boxes = {
            key: Paragraphs(console, label, first, help=about, wide=True)
            for key, (label, first, about) in _BOXES.items()
        }
        columns = {name: name for name in _columns(self._people)}
        self._by = Menu(console, "Show by", {EVERYONE: ""} | columns, self._people.group)
        about = "The least that would matter to you, in points of the scale. The real study is planned for it."
        self._effect = Number(console, "Smallest effect that matters", None, help=about)
        self._buttons = [console.starter("Ask", self.ask), console.starter("Pretest", self.pretest)]
        self._begin(repr(self._people), self._model, given=[self._people, digest_if_here(self._model)])

    @Observable
    def result(self) -> Poll | Pretest | None:
        """The latest poll or pretest, or None before there is one."""
        return self._prediction

    @property
    def code(self) -> str:
        """For the prediction, once there is one; until then, for the form."""
        typed, by = self._asked or self._typed, literal(self._by.value or None)
        question = call("wb.Question", literal(typed["question"]), literal(_lines(typed["options"])))
        people = "# people: what you gave this widget" if self._is_own else 'people = wb.respondents("us-adults")'
        if isinstance(self._prediction, Pretest):
            conditions = literal(_named(typed["conditions"], "Conditions"))
            made = call("wb.pretest", "people", conditions, "question", **self._options(typed, is_pretest=True))
            last = [f"test = {made}", f"test.summary(by={by})"]
            last += [] if self._effect.value is None else [call("test.people_needed", effect=self._effect.value)]
        else:
            made = call("wb.ask", "people", f'{{"{_NAME}": question}}', **self._options(typed, is_pretest=False))
            last = [f"poll = {made}", f'poll.table("{_NAME}", by={by})']
        return script(people, f"question = {question}", *last)

    def ask(self) -> None:
        """Press Ask."""
        typed = self._typed
        question, options = _question(typed), self._options(typed, is_pretest=False)
        self._start(lambda job: wb.ask(self._people, {_NAME: question}, **options), ["question", "options", "totals"])

    def pretest(self) -> None:
        """Press Pretest."""
        typed = self._typed
        question, options = _question(typed), self._options(typed, is_pretest=True)
        conditions = _named(typed["conditions"], "Conditions")
        self._start(lambda job: wb.pretest(self._people, conditions, question, **options), list(_BOXES))

    def wait(self) -> Poll | Pretest:
        """The finished poll or pretest. If there is none and none was started, this presses Ask first."""
        return self._wait(self.ask)

    @property
    def _typed(self) -> dict[str, str]:
        return {key: box.value for key, box in self._boxes.items()}

    @property
    def _result(self) -> Any:
        return self._prediction

    @property
    def _inputs(self) -> dict[str, Any]:
        return {box.label: box.value for box in self._boxes.values()}

    def _options(self, typed: Mapping[str, str], *, is_pretest: bool) -> dict[str, Any]:
        options: dict[str, Any] = {} if self._model == DEFAULT_MODEL else {"model": self._model}
        if totals := _numbers(typed["totals"], "Known totals"):
            options["totals"] = totals if is_pretest else {_NAME: totals}
        if is_pretest and typed["pilot"].strip():
            options["pilot"] = {name: _numbers(line, "Pilot") for name, line in _named(typed["pilot"], "Pilot").items()}
        return options

    def _start(self, work: Any, used: list[str]) -> None:
        typed = self._typed

        def take(prediction: Poll | Pretest) -> None:
            self._prediction, self._asked = prediction, typed

        self._make(work, take, [_BOXES[key][0] for key in used])

    def _body(self) -> Markup:
        console, boxes, result = self._console, self._boxes, self._prediction
        known = bar(boxes["totals"], boxes["pilot"])
        totals = f" (totals: {boxes['totals'].value:.40})" if boxes["totals"].value.strip() else ""
        controls = joined(
            tag("div", joined(boxes["question"], boxes["options"], boxes["conditions"]), "pair"),
            known if page().is_still else folded(f"What you already know{totals}", known),
            bar(*self._buttons, console.stop_button),
            console,
        )
        if result is None:
            people = self._people.describe if self._is_own else "US adults"
            return self._laid_out(
                finding(f"Predict how {people} would answer a question, or take a message."), controls
            )
        return self._laid_out(console.attempt(self._lead), controls, self._details)

    @property
    def _report_options(self) -> dict[str, Any]:
        effect = self._effect.setting if isinstance(self._prediction, Pretest) and not self._plan_problem else None
        return {"by": self._by.value or None} | ({} if effect is None else {"effect": effect})

    @property
    def _plan_problem(self) -> str:
        """Why no study can be planned for the effect that was typed, if none can."""
        try:
            if isinstance(self._prediction, Pretest) and (effect := self._effect.value) is not None:
                self._prediction.people_needed(effect=effect)
        except WorkbenchError as error:
            return str(error)
        return ""

    def _lead(self) -> Markup:
        report = self._report
        return joined(report.lead(), quiet(f"“{report.title}”"), self._figure(report), bar(self._by), report.caveats())

    def _details(self) -> Markup:
        if not isinstance(self._prediction, Pretest):
            return self._drawn_tables(self._report)
        hint = "" if self._effect.text.strip() else "To see how many people the real study needs, name an effect."
        problem = self._plan_problem and tag("p", self._plan_problem, "problem")
        return joined(self._drawn_tables(self._report), bar(self._effect), problem, quiet(hint))

    def _address(self) -> dict[str, str]:
        """What was typed may be private, and too long for a link."""
        return {"by": self._by.text, "effect": self._effect.text}

    @property
    def _left_out_of_links(self) -> str:
        return "what you typed" if self._typed != {key: first for key, (_, first, _) in _BOXES.items()} else ""

    @property
    def _pressed(self) -> str:
        return "pretest" if isinstance(self._prediction, Pretest) else "yes"

    def _press(self, pressed: str) -> None:
        (self.pretest if pressed == "pretest" else self.ask)()

    def _go_to(self, address: Mapping[str, str]) -> None:
        if address.get("by", self._by.text) not in self._by.options:
            raise WorkbenchError(f"The link asks for the column {address['by']:.40}, which these people do not have.")
        self._by.text, self._effect.text = (
            address.get("by", self._by.text),
            address.get("effect", self._effect.text)[:20],
        )

    def _work(self) -> tuple[dict[str, Any], Any]:
        return {"typed": self._typed, "asked": self._asked, "effect": self._effect.text}, self._prediction

    def _take_up(self, notes: dict[str, Any], result: Any) -> None:
        self._asked, self._prediction = notes["asked"], result and _with_every_column(result, self._people)
        for key, box in self._boxes.items():
            box.value = notes["typed"][key]
        self._effect.text = notes["effect"]


def _with_every_column(result: Poll | Pretest, people: Respondents) -> Poll | Pretest:
    """Its file holds only those that it used."""
    poll = result.baseline if isinstance(result, Pretest) else result
    if poll.people is people or len(poll.people) != len(people):
        return result
    poll = replace(poll, people=people)
    return replace(result, baseline=poll) if isinstance(result, Pretest) else poll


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
        # A comma between digits is a decimal mark if spaces part the numbers.
        words = typed.replace(", ", " ").split() if " " in typed.strip() else typed.replace(",", " ").split()
        return [float(word.replace(",", ".")) for word in words]
    except ValueError:
        raise WorkbenchError(f"In {label}, write numbers with spaces between them, and 30% as 0.3.") from None

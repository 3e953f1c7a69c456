"""The view of a lab's question, and what a student is told of an answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from markupsafe import Markup

from widgets.keeping.keeper import running_cell
from widgets.toolkit.controls import Radio
from widgets.view import View
from workbench.files.markup import joined

_COLOURS = {True: "#009E73", False: "#D55E00", None: "#7A7A7A"}


class Quiz(NamedTuple):
    question: str
    right: int
    replies: dict[str, str]


@dataclass(frozen=True, repr=False)
class Feedback:
    passed: bool | None
    message: str

    def __repr__(self) -> str:
        return {True: "Right. ", False: "Not yet. ", None: ""}[self.passed] + self.message

    def _repr_html_(self) -> str:
        box = Markup('<div style="border-left: 3px solid {}; padding: 4px 10px; line-height: 1.5">{}</div>')
        return str(box.format(_COLOURS[self.passed], repr(self)))


class QuizView(View):
    def __init__(self, quiz: Quiz) -> None:
        super().__init__()
        self._quiz, self._options = (
            quiz,
            Radio(self._console, quiz.question, {reply: place for place, reply in enumerate(quiz.replies)}),
        )
        cell = running_cell()
        self._may_rerun = bool(cell and re.fullmatch(r"\s*self_check\([^()]*\)\s*", cell.code))
        self._begin(given=quiz)

    def _kept_as(self, described: tuple[Any, ...]) -> tuple[str, str]:
        return "Quiz", repr(self._quiz)

    def _html(self) -> Markup:
        if (chosen := self._options.value) is None:
            return joined(self._options)
        feedback = Feedback(chosen == self._quiz.right, self._quiz.replies[self._options.text])
        return joined(self._options, Markup(feedback._repr_html_()))

    def _address(self) -> dict[str, str]:
        return {"chosen": str(self._options.value)}

    def _go_to(self, address: Mapping[str, str]) -> None:
        self._options.value = None
        self._options.follow(address.get("chosen", ""))

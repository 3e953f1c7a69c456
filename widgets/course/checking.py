"""Tell a student whether an answer is right, and if not, where to look."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from widgets.course.exercises import EXERCISES
from widgets.course.quizzes import QUIZZES, Quiz
from widgets.keeping.keeper import running_cell
from widgets.toolkit.controls import Radio
from widgets.view import View
from workbench.errors import WorkbenchError, suggest
from workbench.files.markup import joined

_COLOURS = {True: "#009E73", False: "#D55E00", None: "#7A7A7A"}


@dataclass(frozen=True, repr=False)
class Feedback:
    passed: bool | None
    message: str

    def __repr__(self) -> str:
        return {True: "Right. ", False: "Not yet. ", None: ""}[self.passed] + self.message

    def _repr_html_(self) -> str:
        box = Markup('<div style="border-left: 3px solid {}; padding: 4px 10px; line-height: 1.5">{}</div>')
        return str(box.format(_COLOURS[self.passed], repr(self)))


def self_check(name: str, answer: Any = None, *given: Any) -> Any:
    """Show a lab's question, or check the answer to one of its exercises.

    Parameters
    ----------
    name
        Such as "1.a" for a question or "1.2" for an exercise.
    answer, given
        Your answer, and the results that you worked it out from.

    Returns
    -------
    widget or Feedback
        Make the call the last line of a cell to show it.

    Examples
    --------
    >>> from widgets import self_check
    >>> self_check("1.1").passed is None  # Not answered yet.
    True
    """
    if name in QUIZZES:
        return _Asked(QUIZZES[name])
    if name not in EXERCISES:
        raise WorkbenchError(f"There is no self-check {name!r}. {suggest(name, [*QUIZZES, *EXERCISES])}")
    exercise = EXERCISES[name]
    if answer is None:
        return Feedback(None, "Not answered yet. Put your answer in place of None, and run the cell again.")
    try:
        passed = bool(exercise.is_right(answer, *given))
    except (TypeError, ValueError, AttributeError, KeyError, IndexError):
        return Feedback(False, f"That is not the kind of answer asked for. {exercise.hint}")
    return Feedback(passed, exercise.lesson if passed else exercise.hint)


class _Asked(View):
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

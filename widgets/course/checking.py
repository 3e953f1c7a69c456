"""Tell a student whether an answer is right, and if not, where to look."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ipywidgets as ipw
from markupsafe import Markup

from widgets.course.exercises import EXERCISES
from widgets.course.quizzes import QUIZZES, Quiz
from widgets.parts.keeper import keeper_for
from widgets.parts.still import Still
from workbench.errors import WorkbenchError, suggest
from workbench.files.keys import key_of
from workbench.files.markup import bullets, tag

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


class _Asked(ipw.VBox):
    """A question, with a copy that shows where the widget cannot."""

    def __init__(self, quiz: Quiz) -> None:
        self._quiz, self._feedback = quiz, ipw.HTML()
        self._options = ipw.RadioButtons(options=list(quiz.replies), value=None, layout={"width": "auto"})
        super().__init__([ipw.HTML(str(tag("b", quiz.question))), self._options, self._feedback])
        self._still = Still(self._as_text)
        self.add_class("wb-live")
        self.children[0].value += f"<style>.{self._still.name} {{ display: none }}</style>"
        self._options.observe(self._reply, "value")
        self._keeper = keeper_for("Quiz", repr(quiz))
        # An answer is one click, so one that cannot be read back is simply asked for again.
        with suppress(WorkbenchError, OSError, ValueError, KeyError):
            if self._keeper:
                self._keeper.load(key_of(quiz))
                self._options.index = self._keeper.work and self._keeper.work.state["chosen"]

    def _reply(self, change: Any) -> None:
        chosen = self._options
        feedback = Feedback(chosen.index == self._quiz.right, self._quiz.replies[chosen.value])
        self._feedback.value = feedback._repr_html_()
        self._still.update()
        if self._keeper:
            self._keeper.store({"chosen": chosen.index}, None)

    def _as_text(self) -> Markup:
        options = (f"{each} (your answer)" if each == self._options.value else each for each in self._quiz.replies)
        return tag("b", self._quiz.question) + bullets(options) + Markup(self._feedback.value)

    def _ipython_display_(self) -> None:
        self._still.show_under(self)

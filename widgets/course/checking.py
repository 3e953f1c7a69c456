"""Tell a student whether an answer is right, and if not, where to look."""

from typing import Any

from widgets.course.exercises import EXERCISES
from widgets.course.quizzes import QUIZZES
from widgets.quiz import Feedback, QuizView
from workbench.errors import WorkbenchError, suggest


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
        return QuizView(QUIZZES[name])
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

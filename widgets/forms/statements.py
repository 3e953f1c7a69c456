"""The user's own question, and the two statements through which a language model reads it."""

from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup

import workbench as wb
from widgets.toolkit.console import Console
from widgets.toolkit.controls import Field, bar
from widgets.toolkit.job import Job

_LABELS = ("Your question, as it was asked", "Someone at the low end would say", "Someone at the high end would say")


class Statements:
    """`subject` gives the scale's answers and the model's name."""

    def __init__(self, console: Console, subject: Callable[[], tuple[Sequence[str], str]]) -> None:
        self._console, self._subject = console, subject
        self.question, self.low, self.high = self._fields = [Field(console, label, "", wide=True) for label in _LABELS]
        self._button = console.starter("Draft statements", self.draft, "")

    @property
    def typed(self) -> list[str]:
        return [field.value.strip() for field in self._fields]

    @typed.setter
    def typed(self, texts: Sequence[str]) -> None:
        for field, text in zip(self._fields, texts, strict=True):
            field.value = text

    @property
    def topic(self) -> dict[str, Any]:
        question, *pair = self.typed
        if not all(self.typed):
            raise wb.WorkbenchError(
                "A language model needs your question and a statement for each end. Type the question, press Draft "
                "statements, and correct what the model writes. Or choose the coded mind."
            )
        return {"question": question, "pairs": [pair]}

    def draft(self) -> None:
        answers, model = self._subject()
        question = wb.Question(self.typed[0], [answers[0], answers[-1]])

        def finish(job: Job) -> None:
            if job.result is not None:
                self.low.value, self.high.value = job.result["pairs"][0]
                self._console.say("The model wrote these. Check that each fits its end of the scale, then press Fit.")

        self._console.start(lambda job: question.as_topic(model=model), finish)

    def __html__(self) -> Markup:
        return bar(self.question, self._button) + bar(self.low, self.high)

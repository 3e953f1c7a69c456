"""The user's own question, and the two statements through which a language mind reads it."""

from collections.abc import Callable, Sequence
from typing import Any

import panel as pn

import workbench as wb
from widgets.parts.console import Console
from widgets.parts.job import Job


class Statements:
    """`subject` gives the scale's answers and the model's name."""

    def __init__(self, console: Console, subject: Callable[[], tuple[Sequence[str], str]]) -> None:
        self._console, self._subject = console, subject
        wide = {"sizing_mode": "stretch_width", "margin": (4, 10), "max_length": 1000}
        self.question = pn.widgets.TextInput(label="Your question, as it was asked", **wide)
        self.low = pn.widgets.TextInput(label="Someone at the low end would say", **wide)
        self.high = pn.widgets.TextInput(label="Someone at the high end would say", **wide)
        self.button = console.button("Draft statements", self.draft, width=140, align="end")
        rows = (
            pn.Row(*each, sizing_mode="stretch_width") for each in [(self.question, self.button), (self.low, self.high)]
        )
        self.box = pn.Column(*rows, visible=False, sizing_mode="stretch_width")

    @property
    def topic(self) -> dict[str, Any]:
        question, low, high = (_typed(field) for field in (self.question, self.low, self.high))
        if not (question and low and high):
            raise wb.WorkbenchError(
                "A language mind needs your question and a statement for each end. Type the question, press Draft "
                "statements, and correct what the model writes. Or choose the coded mind."
            )
        return {"question": question, "pairs": [[low, high]]}

    def draft(self) -> None:
        answers, model = self._subject()
        question = wb.Question(_typed(self.question), [answers[0], answers[-1]])

        def finish(job: Job) -> None:
            if job.result is not None:
                for field, statement in zip((self.low, self.high), job.result["pairs"][0], strict=True):
                    field.param.update(value=statement, value_input=statement)
                self._console.say("The model wrote these. Check that each fits its end of the scale, then press Fit.")

        self._console.start(lambda job: question.as_topic(model=model), finish)


def _typed(field: Any) -> str:
    return (field.value_input or field.value).strip()

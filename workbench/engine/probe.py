"""A question put to agents, and the wordings and orders in which it is put."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

from pydantic import Field, NonNegativeInt, model_validator

from workbench.section import Section

_FIVE_POINTS = ("strongly disagree", "disagree", "not sure", "agree", "strongly agree")


class Variant(NamedTuple):
    question: str
    order: tuple[int, ...]
    """The answers' numbers, as they are listed."""
    is_reversed: bool


class Probe(Section):
    """A question put to agents, in any world, which does not change what they go on to do.

    Name it in a study's `evaluation.probes`. A world's `recollections` says what its agents have in mind when asked.

    Examples
    --------
    >>> import workbench as wb
    >>> trust = wb.extend.Probe(question="Do you trust AI?", opposite="Do you distrust AI?")
    >>> wb.study("commons", {"evaluation.probes.trust": trust}).evaluation.probes["trust"].answers
    ('no', 'yes')
    """

    question: str = Field(min_length=1, max_length=1000)
    """What is asked."""
    kind: Literal["yes-no", "choice", "scale", "text"] = "yes-no"
    """How it is answered."""
    options: tuple[str, ...] = Field((), max_length=11)
    """The answers of a choice, or of a scale from low to high. A scale's default is five points of agreement."""
    wordings: tuple[str, ...] = Field((), max_length=5)
    """Other ways to ask the same. Answers are averaged over them."""
    opposite: str | None = None
    """The question turned round, for yes-no or a scale. It cancels a model's habit of agreeing."""
    steps: tuple[NonNegativeInt, ...] = ()
    """The steps after which it is asked; 0 is the start. By default, the last."""
    sample: int = Field(30, ge=1, le=10_000)
    """How many agents are asked. They are the same at each step, and in each arm."""

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.kind in ("yes-no", "text") and self.options:
            raise ValueError(f"a {self.kind} probe takes no options. Set its kind to choice or scale.")
        answers = [answer.strip() for answer in self.answers]
        if self.kind != "text" and (len(set(answers)) < max(len(answers), 2) or not all(answers)):
            raise ValueError("a choice or scale needs at least two options, all different.")
        if self.opposite and self.kind in ("choice", "text"):
            raise ValueError(f"a {self.kind} probe has no opposite. Give other `wordings`.")
        if self.wordings and self.kind == "text":
            raise ValueError("free text cannot be averaged over wordings. Make a probe for each.")
        return self

    @property
    def answers(self) -> tuple[str, ...]:
        return {"yes-no": ("no", "yes"), "scale": self.options or _FIVE_POINTS}.get(self.kind, self.options)

    def variants(self) -> Iterator[Variant]:
        """Each wording in each order. A choice's options take every place, and a scale runs both ways."""
        places = tuple(range(len(self.answers)))
        rotations = [places[start:] + places[:start] for start in places]
        wordings = [self.question, *self.wordings]
        # The opposite counts as much as all the others together, or agreeing would not cancel.
        asked = [(wording, False) for wording in wordings] + [(self.opposite or "", True)] * len(wordings)
        for question, is_reversed in asked[: None if self.opposite else len(wordings)]:
            for order in rotations if self.kind == "choice" else (places, places[::-1]):
                yield Variant(question, order, is_reversed)

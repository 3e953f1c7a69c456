"""What agents hold opinions about, and the words in which a model meets it."""

import string
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from workbench.engine.section import Section
from workbench.files.places import locate
from workbench.files.text import read_yaml


class Topic(Section):
    """A question with an ordered scale, and statements from its two ends."""

    question: str
    """What is asked."""
    labels: tuple[str, ...] = Field(("1", "2", "3", "4", "5"), min_length=2, max_length=101)
    """The answers, from the low end to the high end. Calibration takes them from the history."""
    first_code: int = 1
    """The number of the lowest answer; the others count up from it."""
    pairs: tuple[tuple[str, str], ...] = ()
    """Nearly identical statements (low, high), whose likelihoods measure a lean. Language minds need some."""
    claims: tuple[tuple[str, str], ...] = ()
    """Positions (low, high) that posts argue for. By default, the pairs."""
    middle: tuple[str, ...] = ()
    """Positions that people at the midpoint argue for. By default they post the mildest of both sides."""
    history: str | None = None
    """A bundled history that supplies the starting opinions when `scenario.groups` does not."""
    language: str = "en"
    """The language of the statements, as a two-letter code."""

    @model_validator(mode="before")
    @classmethod
    def _read_if_named(cls, given: Any) -> Any:
        return read_yaml(locate(given, "topics", ".yaml")) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_statements(self) -> Self:
        for low, high in self.pairs:
            if not low.strip() or not high.strip() or low == high:
                raise ValueError(f"a pair needs two different statements; got {low!r} and {high!r}.")
        return self

    @property
    def points(self) -> np.ndarray:
        """Where the answers stand, from -1 to 1."""
        return np.linspace(-1, 1, len(self.labels))

    def to_scale(self, position: Any) -> Any:
        return self.first_code + (position + 1) / 2 * (len(self.labels) - 1)

    def to_position(self, opinion: Any) -> np.ndarray:
        return (np.asarray(opinion, float) - self.first_code) / (len(self.labels) - 1) * 2 - 1


def answer_of(position: np.ndarray, answers: int) -> np.ndarray:
    """The index of the answer that a position gives: -1 to 1 is cut into equal bins."""
    return np.clip(((position + 1) / 2 * answers).astype(np.int64), 0, answers - 1)


class Frame(Section):
    """The plain-text prompts. Translate these to work in another language."""

    feed: str = "Posts I liked:\n{posts}\n\n"
    """Comes first when there are posts to read."""
    speaker: str = 'As {persona}, I wrote: "'
    """Comes before each statement that is scored."""
    member: str = "a {group} voter"
    """The persona of someone known only by their group."""
    author: str = "I am {persona}.\n"
    """Comes before `writer` when a live agent writes."""
    writer: str = 'Opinion: {claim}.\nA short tweet that argues for this opinion: "'
    """Asks for a post."""

    @model_validator(mode="after")
    def _check_blanks(self) -> Self:
        blanks = {
            "feed": "posts",
            "speaker": "persona",
            "member": "group",
            "author": "persona",
            "writer": "claim",
        }
        for name, blank in blanks.items():
            if blanks_in(getattr(self, name)) != {blank}:
                raise ValueError(f"{name} must hold {{{blank}}} and no other braces.")
        return self

    def reading(self, posts: list[str]) -> str:
        return self.feed.format(posts="\n".join(f'"{post}"' for post in posts)) if posts else ""


def blanks_in(template: str) -> set[str]:
    return {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}

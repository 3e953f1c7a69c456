"""What the rest of the workbench asks of a language model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

LEAST_CHANCE = 1e-3
"""No option counts as less likely than this, so that the few likeliest tokens, which a server gives, are enough."""
SERVER_BUILD = "an OpenAI-compatible server"


class Scoring(NamedTuple):
    """A request to a model's `score`, for the log-probability of each continuation of one context.

    Parameters
    ----------
    context, continuations
        A text, and what could follow it.

    Examples
    --------
    >>> import workbench as wb
    >>> world = wb.extend.World(wb.study("forum", {"scenario.agents": 2, "model.language": "smollm2-135m"}), 0)
    >>> [[green, white]] = world.model.score([wb.extend.Scoring("Grass is", (" green", " white"))])
    >>> bool(green > white)
    True
    """

    context: str
    continuations: tuple[str, ...]


class Writing(NamedTuple):
    """A request to a model's `write`, for text that continues a prompt.

    Parameters
    ----------
    prompt, seed
        The same two always give the same text.
    max_tokens, stops
        It ends after this many tokens, or at the first of these strings.
    temperature
        At 0 it takes the likeliest token each time.

    Examples
    --------
    >>> import workbench as wb
    >>> world = wb.extend.World(wb.study("forum", {"scenario.agents": 2, "model.language": "smollm2-135m"}), 0)
    >>> [text] = world.model.write([wb.extend.Writing("Three jobs: nurse,", seed=1, max_tokens=6)])
    """

    prompt: str
    seed: int
    max_tokens: int = 32
    temperature: float = 0.8
    stops: tuple[str, ...] = ("\n",)


class Choosing(NamedTuple):
    """A chat message, and the one-token labels with which the model's reply could begin."""

    message: str
    labels: tuple[str, ...]


class Replying(NamedTuple):
    """A chat message, for the first line of the model's reply."""

    message: str
    seed: int
    max_tokens: int = 48
    temperature: float = 0.8


class Backend(Protocol):
    """A loaded model. It yields (position, answer) as each is ready, and raises on failure."""

    build: str

    def score(self, requests: Sequence[Scoring]) -> Iterator[tuple[int, list[float]]]: ...

    def write(self, requests: Sequence[Writing]) -> Iterator[tuple[int, str]]: ...

    def choose(self, requests: Sequence[Choosing]) -> Iterator[tuple[int, list[float]]]: ...

    def reply(self, requests: Sequence[Replying]) -> Iterator[tuple[int, str]]: ...


def as_label(token: str) -> str:
    """The label that a token spells. A word may have capitals, but "a" is not the letter A.

    Examples
    --------
    >>> as_label(" Yes"), as_label("A"), as_label("a")
    ('yes', 'A', 'a')
    """
    word = token.lstrip(" ")
    return word.lower() if len(word) > 1 else word

"""What the rest of the workbench asks of a language model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol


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


class Backend(Protocol):
    """A loaded model. It yields (position, answer) as each is ready, and raises on failure."""

    build: str

    def score(self, requests: Sequence[Scoring]) -> Iterator[tuple[int, list[float]]]: ...

    def write(self, requests: Sequence[Writing]) -> Iterator[tuple[int, str]]: ...

"""What the rest of the workbench asks of a language model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol


class Scoring(NamedTuple):
    """Asks for the log-probability of each continuation of one context."""

    context: str
    continuations: tuple[str, ...]


class Writing(NamedTuple):
    """Asks for text that continues the prompt, up to the first of `stops`."""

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

"""A GGUF model running in this process."""

import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import logsumexp

from workbench.errors import WorkbenchError
from workbench.language import chat, scoring, writing
from workbench.language.library import CPU, build_name, device
from workbench.language.native import EXACT_BATCH, Context, Token, Weights
from workbench.language.protocol import Choosing, Replying, Scoring, Writing
from workbench.language.scoring import Reading
from workbench.language.vocabulary import Tokens
from workbench.machine import cpu_threads

MAX_CONTEXT = 4096
_CACHE_BLOCK = 256
_READING_CACHE = 500  # Each token's attention passes over the whole cache, other texts' entries too.
_WRITING_CACHE = 8192


class LlamaBackend:
    """Reads and writes through llama.cpp. It has one owner: callers take turns.

    On a CPU an answer never depends on the other requests. `exact=False` gives that up, to measure what it costs.
    """

    def __init__(self, path: Path, *, slots: int = 32, threads: int | None = None, exact: bool = True) -> None:
        self.weights = Weights(path)
        self.vocabulary = self.weights.vocabulary
        self._slots, self._threads, self._exact = slots, threads or cpu_threads(), exact and device() == CPU
        self._limit = min(MAX_CONTEXT, self.weights.context_limit)
        self.build = build_name()

    @cached_property
    def shares_work(self) -> bool:
        """Whether requests go through together. Where that would change a CPU's logits, each goes alone."""
        return self.weights.can_rewind and (not self._exact or self._is_batch_invariant())

    def score(self, requests: Sequence[Scoring]) -> Iterator[tuple[int, list[float]]]:
        for index, found in self._read([self.readings(request) for request in requests]):
            yield index, [sum(each.tolist()) for each in found]

    def choose(self, requests: Sequence[Choosing]) -> Iterator[tuple[int, list[float]]]:
        for index, (found,) in self._read([self.readings(request) for request in requests]):
            ends = np.cumsum([len(self.vocabulary.spellings(label)) for label in requests[index].labels])
            yield index, [float(logsumexp(each)) for each in np.split(found, ends[:-1])]

    def write(self, requests: Sequence[Writing | Replying]) -> Iterator[tuple[int, str]]:
        tokenised = [(self.prompt(request, room=request.max_tokens), request) for request in requests]
        for start, batch in self._batches(len(requests)):
            longest = max(len(prompt) + request.max_tokens for prompt, request in tokenised[batch])
            slots = max(1, min(self._slots, len(tokenised[batch]), _WRITING_CACHE // _padded(longest)))
            with self._context(longest, max(slots, 2), shared=False) as context:
                for index, text in writing.write_all(self.vocabulary, context, slots, tokenised[batch]):
                    yield start + index, text

    reply = write

    def prompt(self, request: Scoring | Writing | Choosing | Replying, *, room: int = 0) -> Tokens:
        if isinstance(request, Choosing | Replying):
            tokens = self.vocabulary.marked_up(self._wrapping.before, request[0], self._wrapping.after)
        else:
            tokens = self.vocabulary.text(request[0], first=True)
        if not tokens:
            raise WorkbenchError("A prompt is empty. Give the model some text to continue.")
        if len(tokens) + room > self._limit:
            raise WorkbenchError(
                f"A prompt needs {len(tokens) + room} tokens and the limit is {self._limit}. It begins "
                f"{request[0][:60]!r}. Shorten the texts in the study, or let agents read fewer at once."
            )
        return tokens

    def readings(self, request: Scoring | Choosing) -> list[Reading]:
        """All that has to be evaluated. A continuation's last token does not."""
        if isinstance(request, Choosing):
            prompt = self.prompt(request)
            labels = tuple(token for label in request.labels for token in self.vocabulary.spellings(label))
            return [Reading(prompt, {len(prompt) - 1: labels})]
        endings = [self.vocabulary.continuation(request.context, text) for text in request.continuations]
        prompt = self.prompt(request, room=max(map(len, endings), default=0))
        last = len(prompt) - 1
        return [
            Reading(prompt + ending[:-1], {last: ()} | {at: (token,) for at, token in enumerate(ending, last)})
            for ending in endings
        ]

    @cached_property
    def _wrapping(self) -> chat.Wrapping:
        return chat.wrapping_for(self.vocabulary)

    def _batches(self, count: int) -> list[tuple[int, slice]]:
        size = count if count and self.shares_work else 1
        return [(start, slice(start, start + size)) for start in range(0, count, size)]

    def _read(self, requests: Sequence[list[Reading]]) -> Iterator[tuple[int, list[np.ndarray]]]:
        """Each request's number, with what was found for each of its readings."""
        yield from ((index, []) for index, own in enumerate(requests) if not own)
        for start, batch in self._batches(len(requests)):
            readings = [reading for own in requests[batch] for reading in own]
            places = [(index, row) for index, own in enumerate(requests[batch], start) for row in range(len(own))]
            lengths, found = [len(each.tokens) for each in readings], dict[int, dict[int, np.ndarray]]()
            read, branches = (scoring.read_together, scoring.BRANCHES)
            if not self.weights.can_rewind:
                read, branches = scoring.read_apart, 1
            with self._context(max([*lengths, min(sum(lengths), _READING_CACHE)]), branches, shared=True) as context:
                for number, values in read(context, readings):
                    index, row = places[number]
                    found.setdefault(index, {})[row] = values
                    if len(found[index]) == len(requests[index]):
                        yield index, [values for _, values in sorted(found.pop(index).items())]

    def _context(self, tokens: int, sequences: int, *, shared: bool) -> closing[Context]:
        size = {"length": _padded(tokens), "sequences": sequences, "threads": self._threads}
        return closing(Context(self.weights, shared=shared, exact=self._exact, observer=None, **size))

    def _is_batch_invariant(self) -> bool:
        """Try it, since it rests on the kernels that this build picks for this processor and quantisation.

        Every layer's output is compared: rounding between layers can hide a difference from the logits, by luck.
        """
        length, mates = EXACT_BATCH, 5
        text = [Token(100 + at, at, (0,), at == length - 1) for at in range(length)]
        others = [Token(50 + slot, 0, (slot,), True) for slot in range(1, mates)]
        outputs: dict[int, list[np.ndarray]] = {}

        def trial(*batches: list[Token]) -> list[np.ndarray]:
            context.clear()
            outputs.clear()
            logits = [row for batch in batches for row in context.decode(batch)]
            outputs.pop(self.weights.shape.layers - 1, None)  # It has rows only for the tokens that want logits.
            return [logits[0], *(np.array(rows[:length]) for rows in outputs.values())]

        def observe(layer: int, output: np.ndarray) -> None:
            outputs.setdefault(layer, []).extend(output)

        size = {"length": _padded(length), "sequences": mates, "threads": self._threads}
        with closing(Context(self.weights, shared=False, exact=True, observer=observe, **size)) as context:
            pieces = [text[start:end] for start, end in itertools.pairwise((0, 1, 4, 12, length - 1))]
            return all(map(np.array_equal, trial(text), trial(*pieces, [text[-1], *others])))


def reading_rate(weights: Weights, tokens: int = 248) -> float:
    """Tokens a second for one plain prompt in one batch, exact or not: the most that reading can do."""
    batch = [Token(100 + at, at, (0,), at == tokens - 1) for at in range(tokens)]
    with closing(Context(weights, length=256, sequences=1, shared=True, threads=cpu_threads(), exact=False)) as context:
        context.decode(batch[:4])
        context.clear()
        started = time.perf_counter()
        context.decode(batch)
        return tokens / (time.perf_counter() - started)


def _padded(tokens: int) -> int:
    return (tokens // _CACHE_BLOCK + 1) * _CACHE_BLOCK

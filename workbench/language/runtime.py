"""A GGUF model running in this process."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.language import scoring, writing
from workbench.language.native import Context, Weights, cpu_threads, llama
from workbench.language.protocol import Scoring, Writing
from workbench.language.scoring import Tokens

MAX_CONTEXT = 4096
_CACHE_BLOCK = 256
_WRITING_CACHE = 8192


class LlamaBackend:
    """Scores and writes through llama.cpp. It has one owner: callers take turns."""

    def __init__(self, path: Path, *, slots: int = 32, threads: int | None = None) -> None:
        self._weights = Weights(path)
        self._slots, self._threads = slots, threads or cpu_threads()
        self._limit = min(MAX_CONTEXT, self._weights.context_limit)
        features = llama().llama_print_system_info().decode().replace(" = 1", "").replace(" |", "")
        self.build = f"llama-cpp-python {llama().__version__} ({features.strip()})"

    def score(self, requests: Sequence[Scoring]) -> Iterator[tuple[int, list[float]]]:
        tokenised, longest = [], 0
        for request in requests:
            continuations = [tuple(self._weights.tokenize(text, first=False)) for text in request.continuations]
            tree = sum(sorted(map(len, continuations))[-scoring.BRANCHES :])
            prompt = self._prompt(request.context, room=tree)
            tokenised.append((prompt, continuations))
            longest = max(longest, len(prompt) + tree)
        context = self._context(longest, scoring.BRANCHES + 1, shared=True)
        try:
            yield from scoring.score_all(context, tokenised)
        finally:
            context.close()

    def write(self, requests: Sequence[Writing]) -> Iterator[tuple[int, str]]:
        tokenised = [(self._prompt(request.prompt, room=request.max_tokens), request) for request in requests]
        longest = max((len(prompt) + request.max_tokens for prompt, request in tokenised), default=1)
        slots = max(1, min(self._slots, len(requests), _WRITING_CACHE // _padded(longest)))
        context = self._context(longest, slots, shared=False)
        try:
            yield from writing.write_all(self._weights, context, slots, tokenised)
        finally:
            context.close()

    def _prompt(self, text: str, *, room: int) -> Tokens:
        tokens = tuple(self._weights.tokenize(text, first=True))
        if not tokens:
            raise WorkbenchError("A prompt is empty. Give the model some text to continue.")
        if len(tokens) + room > self._limit:
            raise WorkbenchError(
                f"A prompt needs {len(tokens) + room} tokens and the limit is {self._limit}. It begins "
                f"{text[:60]!r}. Shorten the message or statements, or lower environment.feed_size."
            )
        return tokens

    def _context(self, tokens: int, sequences: int, *, shared: bool) -> Context:
        return Context(self._weights, length=_padded(tokens), sequences=sequences, shared=shared, threads=self._threads)


def _padded(tokens: int) -> int:
    return (tokens // _CACHE_BLOCK + 1) * _CACHE_BLOCK

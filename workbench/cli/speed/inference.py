"""The model's work in a live society, beside its peers."""

import copy
import shutil
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from workbench.cli.speed.model_peers import PerAgentLoop, llama_server
from workbench.cli.speed.ratio import Ratio, in_turns, seconds
from workbench.engine.loop import Replicate
from workbench.language.catalogue import model_file
from workbench.language.model import LanguageModel
from workbench.language.native import Weights
from workbench.language.protocol import Backend, Scoring, Writing
from workbench.language.runtime import LlamaBackend, reading_rate
from workbench.language.store import AnswerStore
from workbench.worlds.presets import study

AGENTS = 32
_ROUNDS = 2


class Step(NamedTuple):
    seconds: float
    decisions: int
    requests: list[Any]


class _Noting:
    """A backend that keeps a list of what it was asked."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.build = backend, backend.build
        self.requests: list[Any] = []

    def score(self, requests: Sequence[Scoring]) -> Iterator[tuple[int, list[float]]]:
        self.requests += requests
        return self._backend.score(requests)

    def write(self, requests: Sequence[Writing]) -> Iterator[tuple[int, str]]:
        self.requests += requests
        return self._backend.write(requests)


class Inference:
    def __init__(self, model: str, server: Path | None) -> None:
        self._model, self._server = model, server or shutil.which("llama-server")

    @cached_property
    def _backend(self) -> LlamaBackend:
        return LlamaBackend(model_file(self._model))

    @cached_property
    def _weights(self) -> Weights:
        return self._backend.weights

    @cached_property
    def _first_step(self) -> Step:
        return self._step(self._backend)

    def _step(self, backend: Backend, **overrides: Any) -> Step:
        """The first step of the echo chamber, through a store that starts empty. Measuring the topic is not timed."""
        live = {"model.mind": "live", "model.language": self._model, "scenario.agents": AGENTS}
        replicate, noting = Replicate(study("echo-chamber", live | overrides), 0), _Noting(backend)
        mind: Any = replicate.world.mind
        measured, mind.instrument = mind.instrument, copy.copy(mind.instrument)
        measured.test_feeds(mind.reading_size)
        with tempfile.TemporaryDirectory() as folder:
            mind.instrument.test_feeds = measured.test_feeds
            mind.instrument.model = LanguageModel(self._model, "", lambda: noting, AnswerStore(Path(folder) / "store"))
            taken = seconds(lambda: next(replicate.steps()))
        mind.instrument = measured
        return Step(taken, int((replicate.dataset()["action"] == "reconsider").sum()), noting.requests)

    def decisions_a_second(self) -> float:
        return self._first_step.decisions / self._first_step.seconds

    def live_step(self) -> Iterator[Ratio]:
        step, loop = self._first_step, PerAgentLoop(model_file(self._model))
        writings = [request for request in step.requests if isinstance(request, Writing)]
        as_long = dict(zip(writings, self._as_long_as_ours(writings), strict=True))

        def per_agent() -> None:
            loop.reset()
            for request in step.requests:
                loop.write(as_long[request]) if isinstance(request, Writing) else loop.score(request)

        theirs = [seconds(per_agent)]
        ours = [step.seconds, self._step(self._backend).seconds]
        theirs.append(seconds(per_agent))
        loose = self._step(LlamaBackend(model_file(self._model), exact=False)).seconds
        tokens = len(self._prefix_tree(step.requests)) + sum(request.max_tokens - 1 for request in as_long.values())
        ceiling = statistics.mean(theirs) * reading_rate(self._weights) / tokens
        note = (
            f"{len(step.requests) - len(writings)} scorings and {len(writings)} drafts. With all their {tokens:,} "
            f"distinct tokens at the raw prompt rate, it would be {ceiling:.2f}."
        )
        rate, their_rate = 60 / statistics.mean(ours), 60 / statistics.mean(theirs)
        yield Ratio(
            f"Live step of {AGENTS} agents", "a per-agent loop", "steps a minute", rate, their_rate, 2, note=note
        )
        yield Ratio("The same without exactness", "the exact step", "steps a minute", 60 / loose, rate)

    def writing(self) -> Iterator[Ratio]:
        everyone = {"model.openness": 0, "environment.posting": 99, "environment.silence": 0, "model.drafts": 1}
        requests = [each for each in self._step(_Filler(), **everyone).requests if isinstance(each, Writing)]
        work, unit = f"Writing {len(requests)} posts", "posts a second"
        as_long, ours, theirs = self._as_long_as_ours(requests), [], []
        for _ in range(_ROUNDS if self._server else 1):
            ours.append(seconds(lambda: list(self._backend.write(requests))))
            if self._server:
                # A new server each time, or it would have these very prompts in its cache.
                with llama_server(Path(self._server), model_file(self._model), AGENTS) as server:
                    theirs.append(seconds(lambda server=server: server.write(as_long)))  # type: ignore[misc]
        rates = [len(requests) / statistics.mean(times) if times else None for times in (ours, theirs)]
        note = "" if theirs else "Build it as docs/performance.md says, and pass --llama-server."
        yield Ratio(work, "llama-server", unit, rates[0] or 0, rates[1], 1, note=note)

    def scoring(self) -> Iterator[Ratio]:
        requests = [request for request in self._first_step.requests if isinstance(request, Scoring)]
        tokens, rates = len(self._prefix_tree(requests)), []
        (taken, _) = in_turns(
            lambda: list(self._backend.score(requests)),
            lambda: rates.append(reading_rate(self._weights)),
            rounds=_ROUNDS,
        )
        note = f"{tokens:,} distinct tokens."
        yield Ratio("Scoring", "the raw prompt rate", "tokens a second", tokens / taken, max(rates), 0.75, note=note)

    def _prefix_tree(self, requests: Sequence[Scoring | Writing]) -> set[tuple[int, ...]]:
        """Every token that has to be evaluated. A continuation's last does not."""
        tokenize, nodes = self._weights.tokenize, set[tuple[int, ...]]()
        for request in requests:
            for continuation in getattr(request, "continuations", [""]):
                path = (*tokenize(request[0], first=True), *tokenize(continuation, first=False)[:-1])
                nodes.update(path[: depth + 1] for depth in range(len(path)))
        return nodes

    def _as_long_as_ours(self, requests: Sequence[Writing]) -> list[Writing]:
        """A peer samples other words, so it is held to as many tokens as we wrote, the closing one included."""
        texts = [text for _, text in sorted(self._backend.write(requests))]
        lengths = [len(self._weights.tokenize(text, first=False)) + 1 for text in texts]
        return [r._replace(max_tokens=min(n, r.max_tokens), stops=()) for r, n in zip(requests, lengths, strict=True)]


class _Filler:
    """Stands in for the model where only a step's requests are wanted."""

    build = ""

    def score(self, requests: Sequence[Scoring]) -> Iterator[tuple[int, list[float]]]:
        yield from enumerate([0.0] * len(request.continuations) for request in requests)

    def write(self, requests: Sequence[Writing]) -> Iterator[tuple[int, str]]:
        yield from enumerate("filler" for _ in requests)

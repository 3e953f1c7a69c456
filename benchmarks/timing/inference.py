"""The model's work in a live society, beside its peers."""

import copy
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cached_property, partialmethod
from pathlib import Path
from typing import Any, NamedTuple

from timing.model_peers import Job, PerAgentLoop, llama_server
from timing.ratio import Ratio, seconds
from workbench.engine.loop import Replicate
from workbench.language.catalogue import approximate_bytes, model_file
from workbench.language.model import LanguageModel, language_model
from workbench.language.protocol import Choosing, Replying, Scoring, Writing
from workbench.language.runtime import LlamaBackend, reading_rate
from workbench.language.store import AnswerStore
from workbench.worlds.presets import study

AGENTS = 32
_SLOTS_FOR_A_STEP = 8  # With one for each request, the server would read every shared prefix anew.
_LARGE_BYTES = 10**9


class Call(NamedTuple):
    """One batch that the model was given."""

    requests: Sequence[Any]
    answers: list[Any]
    seconds: float

    @property
    def is_reading(self) -> bool:
        return isinstance(self.requests[0], Scoring | Choosing)


class Step(NamedTuple):
    seconds: float
    decisions: int
    calls: list[Call]


class _Noting:
    """A backend that keeps a list of what it was asked. With no model behind it, it gives filler."""

    build = ""

    def __init__(self, backend: LlamaBackend | None) -> None:
        self._backend = backend
        self.calls: list[Call] = []

    def _answer(self, method: str, requests: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        started = time.perf_counter()
        if self._backend:
            answers = [answer for _, answer in sorted(getattr(self._backend, method)(requests))]
        else:
            answers = [[0.0] * len(each[1]) if method in ("score", "choose") else "filler" for each in requests]
        self.calls.append(Call(requests, answers, time.perf_counter() - started))
        yield from enumerate(answers)

    score, choose = partialmethod(_answer, "score"), partialmethod(_answer, "choose")
    write, reply = partialmethod(_answer, "write"), partialmethod(_answer, "reply")


class Inference:
    def __init__(self, model: str, server: Path | None) -> None:
        self._model, self._server = model, server or shutil.which("llama-server")
        self._rounds = 1 if approximate_bytes(model) > _LARGE_BYTES else 2

    @cached_property
    def _backend(self) -> LlamaBackend:
        backend = LlamaBackend(model_file(self._model))
        list(backend.score([Scoring("The", (" end",))]))  # Its trial of exactness is not to be timed.
        return backend

    @cached_property
    def _opening(self) -> tuple[Step, float]:
        """The first step, and the better raw prompt rate of just before and just after: a shared machine drifts."""
        before = reading_rate(self._backend.weights)
        return self._step(self._backend), max(before, reading_rate(self._backend.weights))

    def _step(self, backend: LlamaBackend | None, **overrides: Any) -> Step:
        """The first step of the echo chamber, through a store that starts empty. Measuring the topic is not timed."""
        live = {"model.mind": "live", "model.language": self._model, "scenario.agents": AGENTS}
        replicate = Replicate(study("echo-chamber", live | overrides), 0)
        noting: Any = _Noting(backend)
        mind: Any = replicate.world.readings
        measured, mind.instrument = mind.instrument, copy.copy(mind.instrument)
        measured.test_feeds(mind.reading_size)
        with tempfile.TemporaryDirectory() as folder:
            store, chats = AnswerStore(Path(folder) / "store"), language_model(self._model).chats
            mind.instrument.test_feeds = measured.test_feeds
            mind.instrument.model = LanguageModel(self._model, "", lambda: noting, store, chats=chats)
            taken = seconds(lambda: next(replicate.steps()))
        mind.instrument = measured
        return Step(taken, int((replicate.dataset()["action"] == "reconsider").sum()), noting.calls)

    def decisions_a_second(self) -> float:
        step, _ = self._opening
        return step.decisions / step.seconds

    def live_step(self) -> Iterator[Ratio]:
        (step, raw), loop = self._opening, PerAgentLoop(model_file(self._model))
        batches = [self._jobs(call) for call in step.calls]
        jobs = [job for batch in batches for job in batch]
        loop.answer_all(jobs[:1])  # So that loading is not timed.
        ours, theirs = [step.seconds], [seconds(lambda: loop.answer_all(jobs))]
        for _ in range(1, self._rounds):
            ours.append(self._step(self._backend).seconds)
            theirs.append(seconds(lambda: loop.answer_all(jobs)))
        tokens = sum(len(self._prefix_tree(call.requests)) for call in step.calls)
        tokens += sum(job.length - 1 for job in jobs if job.length)
        ceiling = statistics.mean(theirs) * raw / tokens
        drafts = sum(bool(job.length) for job in jobs)
        note = (
            f"{len(jobs) - drafts} readings and {drafts} drafts. With all their {tokens:,} distinct tokens at the raw "
            f"prompt rate, it would be {ceiling:.2f}."
        )
        work, unit, rate = f"Live step of {AGENTS} agents", "steps a minute", 60 / statistics.mean(ours)
        yield Ratio(work, "a per-agent loop", unit, rate, 60 / statistics.mean(theirs), 2, note=note)
        if language_model(self._model).chats:
            yield self._beside_server(work, unit, 60, statistics.mean(ours), batches, _SLOTS_FOR_A_STEP)
        else:  # A server cannot score plain text.
            loose = self._step(LlamaBackend(model_file(self._model), exact=False)).seconds
            yield Ratio("The same without exactness", "the exact step", unit, 60 / loose, rate)

    def writing(self) -> Iterator[Ratio]:
        everyone = {"model.openness": 0, "environment.posting": 99, "environment.silence": 0, "model.drafts": 1}
        (requests,) = [call.requests for call in self._step(None, **everyone).calls if not call.is_reading]
        noting = _Noting(self._backend)
        list(noting.write(requests))
        (call,) = noting.calls
        work = f"Writing {len(requests)} posts"
        yield self._beside_server(work, "posts a second", len(requests), call.seconds, [self._jobs(call)], AGENTS)

    def scoring(self) -> Iterator[Ratio]:
        step, raw = self._opening
        calls = [call for call in step.calls if call.is_reading]
        tokens = sum(len(self._prefix_tree(call.requests)) for call in calls)
        rate = tokens / sum(call.seconds for call in calls)
        yield Ratio("Reading", "the raw prompt rate", "tokens a second", rate, raw, 0.9, note=f"{tokens:,} distinct.")

    def _beside_server(
        self, work: str, unit: str, amount: float, ours: float, batches: list[list[Job]], slots: int
    ) -> Ratio:
        if not self._server:
            note = "Install it as docs/performance.md says, and pass --llama-server."
            return Ratio(work, "llama-server", unit, amount / ours, None, 1, note=note)
        with llama_server(Path(self._server), model_file(self._model), slots) as server:
            theirs = seconds(lambda: list(map(server.answer_all, batches)))
        return Ratio(work, "llama-server", unit, amount / ours, amount / theirs, 1)

    def _prefix_tree(self, requests: Sequence[Any]) -> set[tuple[int, ...]]:
        """Every token that has to be evaluated before any is written."""
        paths = []
        for request in requests:
            is_reading = isinstance(request, Scoring | Choosing)
            paths += (
                [r.tokens for r in self._backend.readings(request)] if is_reading else [self._backend.prompt(request)]
            )
        return {path[: depth + 1] for path in paths for depth in range(len(path))}

    def _jobs(self, call: Call) -> list[Job]:
        """A peer samples other words, so it is held to as many tokens as we wrote, the closing one included."""
        jobs = []
        for request, answer in zip(call.requests, call.answers, strict=True):
            length = 0
            if isinstance(request, Writing | Replying):
                length = min(len(self._backend.vocabulary.text(answer, first=False)) + 1, request.max_tokens)
            jobs.append(Job(request, list(self._backend.prompt(request)), length))
        return jobs

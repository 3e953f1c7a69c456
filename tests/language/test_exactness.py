"""On the real 135M model: an answer is the same bits whatever else is asked with it."""

import random

import numpy as np
import pytest
from helpers import worded

import workbench as wb
from workbench.language import library, native, runtime, writing
from workbench.language.catalogue import model_file
from workbench.language.protocol import Choosing, Scoring, Writing
from workbench.language.runtime import LlamaBackend

STORY = "The council met on Monday to talk about the new bridge, and most of those who came were against it. "
PROMPTS = [STORY * 28 + "So", STORY * 28 + "So then", STORY * 4 + "I think", "I think", "I think", "I think that", "A"]
OPTIONS = (" we should build it", " we should not", " no")
SCORINGS = [Scoring(prompt, OPTIONS) for prompt in PROMPTS]
LONG_AND_SHORT = [Scoring(STORY * times + "I think", OPTIONS) for times in (4, 1)]
WRITINGS = [Writing(prompt, seed, 3 + 2 * (seed % 3), stops=()) for seed, prompt in enumerate(PROMPTS)]


@pytest.fixture
def answers(monkeypatch):
    """Scores, and every logit that was sampled from: equal texts could hide unequal logits."""
    sample, seen = writing._sample, {}

    def noting(draft):
        seen[draft.request, len(draft.pieces)] = draft.logits.tobytes()
        return sample(draft)

    monkeypatch.setattr(writing, "_sample", noting)

    def ask(rows, at_once=99, **options):
        backend, rows, scores = LlamaBackend(model_file("smollm2-135m"), **options), list(rows), {}
        seen.clear()
        for start in range(0, len(rows), at_once):
            batch = rows[start : start + at_once]
            scores |= {batch[index]: answer for index, answer in backend.score([SCORINGS[row] for row in batch])}
            list(backend.write([WRITINGS[row] for row in batch]))
        return scores | seen

    return ask


@pytest.mark.slow
def test_batch_size_order_slots_and_threads_change_no_bit_in_long_prompts_or_short(answers):
    together = answers(range(len(PROMPTS)), threads=2)
    shuffled = random.Random(0).sample(range(1, len(PROMPTS)), len(PROMPTS) - 1)
    assert answers(rows=shuffled, at_once=3, slots=2, threads=1).items() < together.items()
    assert answers(rows=range(2, len(PROMPTS)), at_once=1, threads=2).items() < together.items()


def test_without_the_precautions_batch_mates_do_change_the_bits():
    loose = LlamaBackend(model_file("smollm2-135m"), exact=False)
    assert dict(loose.score(LONG_AND_SHORT))[1] != dict(loose.score(LONG_AND_SHORT[1:]))[0]


@pytest.mark.slow
def test_a_choice_is_the_same_alone_as_among_more_than_one_tree_holds():
    backend = LlamaBackend(model_file("smollm2-135m"))
    requests = [
        Choosing(f"Answer yes or no. Is it {kind}? {n}", ("yes", "no")) for kind in ("odd", "big") for n in range(35)
    ]
    together = dict(backend.choose(requests))
    assert len({tuple(answer) for answer in together.values()}) == len(requests)
    for index in (0, 21, 36, 69):
        assert dict(backend.choose([requests[index]]))[0] == together[index]


def test_the_trial_sees_a_difference_that_never_reaches_the_logits(monkeypatch):
    observing = native._observing

    def off_by_a_bit_when_alone(observer, width):
        return observing(lambda layer, rows: observer(layer, np.nextafter(rows, 9) if len(rows) == 1 else rows), width)

    monkeypatch.setattr(native, "_observing", off_by_a_bit_when_alone)
    assert not LlamaBackend(model_file("smollm2-135m")).shares_work


@pytest.mark.slow
def test_a_build_that_fails_the_trial_takes_requests_one_at_a_time_and_is_still_exact(monkeypatch):
    assert LlamaBackend(model_file("smollm2-135m")).shares_work
    for module in (native, runtime):
        monkeypatch.setattr(module, "EXACT_BATCH", 128)  # Large enough for the other kernel.
    backend = LlamaBackend(model_file("smollm2-135m"))
    assert not backend.shares_work
    assert dict(backend.score(LONG_AND_SHORT))[1] == dict(backend.score(LONG_AND_SHORT[1:]))[0]


def test_a_gpu_build_batches_and_records_its_device(monkeypatch):
    """With a pretended GPU: what llama.cpp does on a real one is not tested."""
    monkeypatch.setattr(library.llama(), "llama_supports_gpu_offload", lambda: True)
    monkeypatch.setattr(library.llama(), "llama_print_system_info", lambda: b"CUDA : ARCHS = 900 | CPU : AVX2 = 1 | ")
    for chosen, expected in (("", "CPU"), ("gpu", "CUDA")):
        monkeypatch.setenv("WORKBENCH_DEVICE", chosen)
        assert library.build_name().endswith(f" on {expected}")
    backend, batches, decode = LlamaBackend(model_file("smollm2-135m")), [], library.llama().llama_decode
    assert backend.shares_work
    monkeypatch.setattr(library.llama(), "llama_decode", lambda *given: batches.append(1) or decode(*given))
    assert len(list(backend.score([Scoring(f"Number {n} is", OPTIONS) for n in range(16)]))) == 16
    assert len(batches) == 1


@pytest.mark.slow
def test_a_live_run_from_an_empty_store_is_the_same_on_workers(tmp_path, monkeypatch):
    tiny = {"model.pool": 5, "environment.feed_size": 1, "environment.memory": 0, "model.openness": 1}
    study = worded("live", scenario__agents=4, simulator__steps=1, environment__posting=0.5, **tiny)
    study = study.replace(
        {
            "model.language": str(model_file("smollm2-135m")),
            "scenario.topic.pairs": [["I am a liberal", "I am a conservative"]],
        }
    )
    runs = []
    for workers in (1, 2):
        monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / str(workers)))
        runs.append(wb.simulate(study.replace({"simulator.workers": workers}), replicates=3))
    assert runs[0].equals(runs[1])
    assert (
        np.unique(runs[0]["event_replicate"][np.isfinite(runs[0]["peer_term"]) & (runs[0]["peer_term"] != 0)]).size > 1
    )
    assert runs[0].attrs["device"] == library.device()

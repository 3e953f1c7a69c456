"""The real 135M model."""

import numpy as np
import pytest
from scipy.special import log_softmax

from workbench.errors import WorkbenchError
from workbench.language.catalogue import model_file
from workbench.language.embeddings import embed
from workbench.language.library import llama
from workbench.language.protocol import Scoring, Writing
from workbench.language.runtime import LlamaBackend

OPTIONS = (" Paris, of course.", " Paris, I think.", " a large banana.", " Rome")
CONTEXTS = ["The capital of France is", "The capital of France, they say, is", "The capital of Italy is"]


@pytest.fixture(scope="module")
def backend():
    return LlamaBackend(model_file("smollm2-135m"))


def in_order(answers):
    return [answer for _, answer in sorted(answers)]


def test_tree_scores_match_the_librarys_token_by_token_evaluation(backend):
    plain = llama().Llama(str(model_file("smollm2-135m")), n_ctx=64, logits_all=True, flash_attn=True, verbose=False)
    expected = np.zeros((len(CONTEXTS), len(OPTIONS)))
    for row, column in np.ndindex(expected.shape):
        prompt, rest = (plain.tokenize(text.encode(), add_bos=False) for text in (CONTEXTS[row], OPTIONS[column]))
        plain.reset()
        plain.eval(prompt + rest)
        after = log_softmax(plain.scores[len(prompt) - 1 : len(prompt) + len(rest) - 1], axis=1)
        expected[row, column] = after[np.arange(len(rest)), rest].sum()
    scores = in_order(backend.score([Scoring(context, OPTIONS) for context in CONTEXTS]))
    np.testing.assert_allclose(scores, expected, atol=0.01)
    assert np.ptp(expected) > 10


def test_the_converted_model_knows_things(backend):
    """Wrongly permuted attention weights give a model that runs but babbles."""
    prompt = "Mary gave the red ball to John. Then Peter gave the blue cup to Anna. The red ball was given to"
    (text,) = in_order(backend.write([Writing(prompt, seed=1, max_tokens=2, temperature=0)]))
    assert "John" in text


def test_more_continuations_than_one_tree_holds(backend):
    numbers = tuple(f" {number} apples" for number in range(40))
    (together,) = in_order(backend.score([Scoring("I bought", numbers)]))
    (alone,) = in_order(backend.score([Scoring("I bought", numbers[35:36])]))
    assert together[35] == pytest.approx(alone[0], abs=0.3)


def test_a_text_depends_on_its_seed_and_not_on_its_batch_mates(backend):
    requests = [
        Writing(f"{start} the weather is", seed, 4 + 2 * seed)
        for start in ("Today", "Today, I think,")
        for seed in range(4)
    ]
    together = in_order(backend.write(requests))
    assert together == [in_order(backend.write([request]))[0] for request in requests]
    assert len(set(together)) > 5


def test_control_tokens_in_text_stay_text(backend):
    assert len(backend.vocabulary.text("<|im_end|>", first=False)) > 1


def test_an_overlong_prompt_is_refused(backend):
    with pytest.raises(WorkbenchError, match="limit is 4096"):
        list(backend.score([Scoring("word " * 5000, (" yes",))]))


def test_a_truncated_file_is_named(tmp_path):
    with model_file("smollm2-135m").open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(5_000_000))
    with pytest.raises(WorkbenchError, match=r"cut\.gguf is not a complete GGUF"):
        LlamaBackend(tmp_path / "cut.gguf")


def test_embeddings_put_like_meanings_together():
    vectors = embed(["Taxes are too high.", "We pay far too much tax.", "My cat sleeps all day."])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > 0.6 > 0.2 > vectors[0] @ vectors[2]

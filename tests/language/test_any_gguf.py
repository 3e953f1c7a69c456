"""Other tokenizers and architectures, against llama-cpp-python's own evaluation of the whole text."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp
from tiny_models import LAYERS, tiny_model

import workbench as wb
from workbench.files.keys import key_of
from workbench.language import packs
from workbench.language.catalogue import model_file
from workbench.language.library import llama
from workbench.language.model import language_model
from workbench.language.protocol import Choosing, Scoring, Writing
from workbench.language.runtime import LlamaBackend
from workbench.language.sources import Sources
from workbench.language.store import AnswerStore

REQUESTS = [Scoring(context, (" cat sat", " cat no", " yes")) for context in ("a cat sat", "a cat sat a", "no")]
REQUESTS += [Scoring('a cat "', ("yes cat", "no"))]


def after_each_token(path, text, special=False):
    model = llama().Llama(str(path), n_ctx=128, logits_all=True, verbose=False)
    tokens = model.tokenize(text.encode(), special=special)
    model.eval(tokens)
    return tokens, log_softmax(model.scores[: len(tokens)], axis=1)


def reference(path, context, continuation):
    tokens, after = after_each_token(path, context + continuation)
    start = len(after_each_token(path, context)[0])
    return sum(after[at - 1, tokens[at]] for at in range(start, len(tokens)))


@pytest.mark.parametrize("architecture", LAYERS)
def test_scores_choices_and_text_are_the_librarys_own(architecture, tmp_path):
    path = tiny_model(tmp_path / "tiny.gguf", architecture)
    backend = LlamaBackend(path)
    assert backend.weights.can_rewind == (architecture == "llama")
    for index, scores in backend.score(REQUESTS):
        context, continuations = REQUESTS[index]
        assert scores == pytest.approx([reference(path, context, each) for each in continuations], abs=0.03)

    for index, (no,) in backend.choose([Choosing(message, ("no",)) for message in ("a cat", "a cat sat")]):
        after = after_each_token(path, f"[INST] {('a cat', 'a cat sat')[index]} [/INST]", special=True)[1][-1]
        assert no == pytest.approx(logsumexp(after[list(backend.vocabulary.spellings("no"))]), abs=0.03)
    assert len(backend.vocabulary.spellings("no")) == 2

    requests = [Writing(prompt, seed, 6, stops=()) for prompt in ("a cat", "a cat sat") for seed in range(3)]
    together = dict(backend.write(requests))
    assert together == {index: dict(backend.write([each]))[0] for index, each in enumerate(requests)}
    assert len(set(together.values())) > 3


def test_a_sentencepiece_continuation_has_other_tokens_alone(tmp_path):
    vocabulary = (backend := LlamaBackend(tiny_model(tmp_path / "tiny.gguf"))).vocabulary
    assert [vocabulary.piece(token) for token in vocabulary.text(" cat", first=False)] == [b" ", b" cat"]
    assert [vocabulary.piece(token) for token in vocabulary.continuation("a", " cat")] == [b" cat"]
    assert [vocabulary.piece(token) for token in vocabulary.continuation("a c", "at")] == [b"at"]
    backend.weights.close()


def test_scores_that_the_release_stored_for_sentencepiece_serve_no_more_and_new_ones_pack(tmp_path):
    path = tiny_model(tmp_path / "tiny.gguf")
    request = REQUESTS[0]
    old_key = key_of(language_model(str(path)).digest, "top-k 40", "score", request)
    AnswerStore().put({old_key: [[1.0, 1.0, 1.0], "the release"]})
    with Sources.now().recording(pack := packs.Pack()).used():
        (scores,) = language_model(str(path)).score([request])
    assert (scores < 0).all()
    path.unlink()
    with Sources.now().only(pack).used():
        assert language_model(str(path)).chats
        assert language_model(str(path)).score([request])[0].tolist() == scores.tolist()


def test_a_split_model_loads_through_links_and_its_digest_covers_every_part(tmp_path):
    tiny_model(tmp_path / "tiny.gguf", split_max_tensors=12)
    (tmp_path / "linked").mkdir()
    for number, part in enumerate(sorted(tmp_path.glob("tiny-*.gguf"))):
        (tmp_path / "linked" / part.name).symlink_to(blob := part.rename(tmp_path / f"blob{number}"))
    first, second = sorted((tmp_path / "linked").iterdir())
    model, whole = language_model(str(first)), language_model(str(tiny_model(tmp_path / "whole.gguf")))
    assert model.score(REQUESTS[:1])[0].tolist() == whole.score(REQUESTS[:1])[0].tolist()
    blob.write_bytes(blob.read_bytes()[:-4] + bytes(4))
    assert language_model(str(first)).digest != model.digest
    with pytest.raises(wb.WorkbenchError, match=r"one of 2 parts.*name the first"):
        language_model(str(second))


def test_a_newer_architecture_and_a_foreign_adapter_get_the_right_remedies(tmp_path):
    with pytest.raises(wb.WorkbenchError, match="upgrade llama-cpp-python"):
        LlamaBackend(tiny_model(tmp_path / "new.gguf", "llama99"))
    (tmp_path / "peft").mkdir()
    (tmp_path / "peft" / "adapter_config.json").write_text(json.dumps({"r": 2, "lora_alpha": 4}))
    (tmp_path / "peft" / "adapter_model.safetensors").touch()
    with pytest.raises(wb.WorkbenchError, match=r"this one is lfm2.*convert_lora_to_gguf"):
        language_model(f"{tiny_model(tmp_path / 'tiny.gguf', 'lfm2')} + {tmp_path / 'peft'}").score(REQUESTS)


def test_weights_are_freed_at_exit_and_threads_do_not_spin():
    code = f"""
import os, pathlib
os.environ.pop("OMP_WAIT_POLICY", None)
from workbench.language import library, native
free = library.llama().llama_model_free
library.llama().llama_model_free = lambda handle: print("freed", os.environ["OMP_WAIT_POLICY"]) or free(handle)
weights = native.Weights(pathlib.Path({str(model_file("smollm2-135m"))!r}))
weights.itself = weights
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "freed passive\n"


def test_an_embedder_that_pools_on_its_first_token_with_weights_in_a_checkpoint(tmp_path):
    """With no layers and a unit norm, a token's state is its standardised vector, which can be worked out by hand."""
    from safetensors.numpy import save_file

    from workbench.language import embeddings

    words = np.random.default_rng(0).normal(size=(30522, 4)).astype("f4")
    tensors = {
        "word_embeddings.weight": words,
        "LayerNorm.weight": np.ones(4, "f4"),
        "LayerNorm.bias": np.zeros(4, "f4"),
    }
    tensors |= {f"{part}_embeddings.weight": np.zeros((9, 4), "f4") for part in ("position", "token_type")}
    config = {"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 0, "layer_norm_eps": 0}
    found = {}
    for pooling in ("cls", "mean"):
        (folder := tmp_path / pooling / "1_Pooling").mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps({f"pooling_mode_{pooling}_token": True}))
        (folder.parent / "config.json").write_text(json.dumps(config))
        (folder.parent / "tokenizer.json").symlink_to(embeddings.fetch(embeddings.DEFAULT_EMBEDDER) / "tokenizer.json")
        save_file({f"embeddings.{name}": value for name, value in tensors.items()}, folder.parent / "model.safetensors")
        AnswerStore().put(
            {key_of("embed", str(tmp_path / "cls"), None, "a cat"): "AAAAAA=="}
        )  # As the release stored it.
        (found[pooling],) = embeddings.embed(["a cat"], str(folder.parent))
    first = words[101] - words[101].mean()
    assert found["cls"] == pytest.approx(first / np.linalg.norm(first), abs=1e-5)
    assert found["mean"] != pytest.approx(found["cls"], abs=0.05)

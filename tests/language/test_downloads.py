"""Downloads, from a pretended hub on loopback."""

import hashlib
import json
import shutil
from types import SimpleNamespace

import pytest
from serving import serving

from workbench.errors import WorkbenchError
from workbench.language import catalogue, convert, embeddings, hub


@pytest.fixture
def offered(tmp_path, monkeypatch):
    """The hub's `files`. `cut` ends the next download early, and `ranges` lists where each began."""
    state = SimpleNamespace(files={}, cut=False, gated=False, damaged=False, ranges=[])

    def answer(request, body):
        if state.gated:
            return 401, b"", {"X-Error-Code": "GatedRepo"}
        content = state.files[request.path[1:]]
        headers = {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": "0" * 40}
        if request.command == "HEAD":
            return 200, content, headers
        state.ranges.append(start := int(request.headers.get("Range", "bytes=0-")[6:-1]))
        rest, cut, state.cut = content[start:], state.cut, False
        sent = rest[: len(rest) // 2] if cut else rest[::-1] if state.damaged else rest
        return 206 if start else 200, sent, {"Content-Length": len(rest)}

    with serving(answer) as address:
        monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
        monkeypatch.setattr(hub, "listing", lambda *_: list(state.files))
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda repository, name, revision: f"{address}/{name}")
        yield state


def test_a_repository_with_several_quantisations_a_split_one_and_a_projector(offered):
    names = ["README.md", "m-Q4_0.gguf", "m-BF16.gguf", "m-F16.gguf", "mmproj-m-F16.gguf"]
    names += [f"Q8_0/m-Q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]
    offered.files = {name: name.encode() for name in names}
    assert catalogue.fetch("owner/m").read_text() == "m-Q4_0.gguf"
    assert catalogue.fetch("owner/m:f16").read_text() == "m-F16.gguf"
    assert [part.read_text() for part in catalogue.files_of(catalogue.fetch("owner/m:q8_0"))] == names[-2:]
    with pytest.raises(WorkbenchError, match="no single q2_k file"):
        catalogue.fetch("owner/m:q2_k")


def test_a_download_says_its_size_and_goes_on_from_where_it_broke(offered, tmp_path, capsys):
    offered.files, offered.cut = {"m.gguf": bytes(range(250)) * 20_000}, True
    with pytest.raises(WorkbenchError, match="Could not download owner/m"):
        catalogue.fetch("owner/m")
    assert "owner/m: 5 MB" in capsys.readouterr().err
    assert not list((tmp_path / "models").iterdir())
    assert catalogue.fetch("owner/m").read_bytes() == offered.files["m.gguf"]
    assert offered.ranges[0] == 0 and offered.ranges[1] >= 2_000_000


def test_a_damaged_download_a_gated_one_and_a_full_disk_are_each_named(offered, monkeypatch):
    offered.files, offered.damaged = {"m.gguf": b"ab" * 10**6}, True
    with pytest.raises(WorkbenchError, match="arrived damaged"):
        catalogue.fetch("owner/m")
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10**6))
    with pytest.raises(WorkbenchError, match=r"needs 2 MB of disk.*has 1 MB free"):
        catalogue.fetch("owner/m")
    assert len(offered.ranges) == 1
    offered.gated = True
    with pytest.raises(WorkbenchError, match=r"gated.*HF_TOKEN"):
        catalogue.fetch("owner/m")


def test_an_embedders_separate_weights_and_pooling_are_fetched(offered):
    wanted = ["tokenizer.json", "onnx/model.onnx", "onnx/model.onnx_data", "1_Pooling/config.json"]
    offered.files = dict.fromkeys([*wanted, "onnx/model_q4.onnx", "model.safetensors"], b"{}")
    folder = embeddings.fetch("owner/embedder")
    assert [name for name in offered.files if (folder / name).is_file()] == wanted


def test_a_sharded_bfloat16_checkpoint_saved_by_transformers_5(offered):
    import gguf
    import ml_dtypes
    import numpy as np
    from safetensors.numpy import save

    sizes = dict.fromkeys(("num_hidden_layers", "num_attention_heads", "num_key_value_heads"), 1)
    sizes |= dict.fromkeys(("hidden_size", "intermediate_size", "max_position_embeddings"), 32)
    config = sizes | {"model_type": "smollm3", "rope_parameters": {"rope_type": "default", "rope_theta": 5e6}}
    config |= {"rms_norm_eps": 1e-6, "vocab_size": 3, "bos_token_id": 2, "eos_token_id": 2}
    tokenizer = {"pre_tokenizer": {"pretokenizers": [{"type": "Split"}, {"type": "ByteLevel"}]}}
    tokenizer |= {"model": {"vocab": {"a": 0, "b": 1}, "merges": [["a", "b"]]}}
    tokenizer |= {"added_tokens": [{"content": "<think>", "id": 2, "special": False}]}
    table = np.arange(96).reshape(3, 32).astype(ml_dtypes.bfloat16)
    offered.files = {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        convert.TEMPLATE_FILE: b"a template",
        "model-00001-of-00002.safetensors": save({"model.embed_tokens.weight": table}),
        "model-00002-of-00002.safetensors": save({"model.norm.weight": table[1]}),
    }
    made = gguf.GGUFReader(catalogue.fetch("owner/checkpoint:f16"))
    assert {tensor.name: tensor.data.tolist() for tensor in made.tensors} == {
        "token_embd.weight": table.astype(float).tolist(),
        "output_norm.weight": table[1].astype(float).tolist(),
    }
    keys = ("smollm3.rope.freq_base", "tokenizer.ggml.pre", "tokenizer.chat_template", "tokenizer.ggml.token_type")
    assert [made.fields[key].contents() for key in keys] == [5e6, "smaug-bpe", "a template", [1, 1, 4]]

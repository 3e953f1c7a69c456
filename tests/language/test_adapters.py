import json

import gguf
import numpy as np
import pytest

import workbench as wb
from workbench.language.adapters import directions_in, write_direction
from workbench.language.catalogue import card_of, model_file
from workbench.language.model import language_model
from workbench.language.native import Shape
from workbench.language.protocol import Scoring

MODEL = "smollm2-135m"
MOOD = Scoring("Today I feel", (" happy", " sad"))


def scores(name, request=MOOD):
    return language_model(name).score([request])[0]


@pytest.mark.slow
def test_a_steering_vector_moves_the_model_its_way_and_back(tmp_path):
    glad = ["What a wonderful, joyful day.", "I love this, it is great."]
    glum = ["What a miserable, gloomy day.", "I hate this, it is awful."]
    name = wb.steering_vector(MODEL, toward=glad, away=glum, path=tmp_path / "mood.gguf")
    against, plain, along = (-np.diff(scores(each))[0] for each in (f"{name} * -1", MODEL, name))
    assert against + 0.5 < plain < along - 0.5
    assert np.array_equal(scores(f"{name} * 0"), scores(MODEL))
    assert "mood.gguf at scale -1" in card_of(f"{name} * -1").source
    assert len({language_model(each).digest for each in (MODEL, name, f"{name} * -1")}) == 3


def save_peft(folder, tensors, **config):
    folder.mkdir()
    (folder / "adapter_config.json").write_text(json.dumps({"r": 2, "lora_alpha": 4} | config))
    header, data = {}, b""
    for name, values in tensors.items():
        raw = values.astype("<f4").tobytes()
        header[f"base_model.model.model.layers.{name}.weight"] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    text = json.dumps(header).encode()
    (folder / "adapter_model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    return folder


@pytest.mark.slow
def test_a_lora_does_what_adding_it_to_the_weights_does(tmp_path):
    random, merged, tensors = np.random.default_rng(0), tmp_path / "merged.gguf", {}
    merged.write_bytes(model_file(MODEL).read_bytes())
    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(merged, "r+").tensors}
    for module, name, rows in (("self_attn.q_proj", "attn_q", 576), ("self_attn.v_proj", "attn_v", 192)):
        for layer in (3, 20):
            a, b = random.normal(0, 0.25, (2, 576)), random.normal(0, 0.25, (rows, 2))
            tensors |= {f"{layer}.{module}.lora_A": a, f"{layer}.{module}.lora_B": b}
            # A GGUF file keeps rows i and i + 32 of each query head side by side.
            order = (
                np.arange(rows).reshape(-1, 2, 32).transpose(0, 2, 1).ravel() if name == "attn_q" else np.arange(rows)
            )
            tensor = stored[f"blk.{layer}.{name}.weight"]
            weights = gguf.dequantize(tensor.data, tensor.tensor_type) + 4 / 2 * (b @ a)[order]
            tensor.data[:] = gguf.quantize(weights.astype(np.float32), tensor.tensor_type)
            tensor.data.flush()
    request = Scoring(
        "The people of the town met to talk about",
        tuple(f" {w}" for w in ["it", "cats", "war", "rain", "the", "us", "tax"]),
    )
    plain, expected = scores(MODEL, request), scores(str(merged), request)
    adapted = scores(f"{MODEL} + {save_peft(tmp_path / 'lora', tensors)}", request)
    assert np.abs(adapted - expected).mean() < 0.25 * np.abs(plain - expected).mean()


def test_what_does_not_fit_is_refused(tmp_path):
    write_direction(tmp_path / "wide.gguf", 5, np.ones(960))
    (tmp_path / "text.gguf").write_text("not a vector at all")
    save_peft(tmp_path / "dora", {"0.self_attn.q_proj.lora_magnitude_vector": np.ones(576)})
    messages = {
        "wide.gguf": "another size",
        "text.gguf": "not a complete GGUF",
        "dora": "not a plain LoRA",
        "none": "no file",
    }
    for name, message in messages.items():
        with pytest.raises(wb.WorkbenchError, match=message):
            scores(f"{MODEL} + {tmp_path / name}")


def test_a_steering_vector_is_read_from_the_model_with_its_add_ons(tmp_path):
    texts, shape = {"toward": ["I feel so glad today."], "away": ["I feel so glum today."]}, Shape(30, 576, 9, 3)
    write_direction(tmp_path / "early.gguf", 3, np.random.default_rng(0).normal(0, 5, shape.width))
    for name, model in (("plain", "smollm2-135m"), ("steered", f"smollm2-135m + {tmp_path / 'early.gguf'}")):
        wb.steering_vector(model, **texts, path=tmp_path / f"{name}.gguf")
    plain, steered = (directions_in(tmp_path / f"{name}.gguf", shape) for name in ("plain", "steered"))
    assert np.linalg.norm(plain - steered) > 0.1 * np.linalg.norm(plain) > 0
    with pytest.raises(wb.WorkbenchError, match="a part of it"):
        wb.steering_vector(model, **texts, path=tmp_path / "early.gguf")

"""Turn a SmolLM2 or SmolLM3 checkpoint (safetensors) into a quantised GGUF file."""

import itertools
import json
import math
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 - teaches NumPy the bfloat16 in which checkpoints are saved
import numpy as np
from safetensors import safe_open

from workbench.errors import WorkbenchError
from workbench.files.atomic import replacing
from workbench.language import quantise
from workbench.progress import progress

SETTINGS_FILES = ("config.json", "tokenizer.json")
TEMPLATE_FILE = "chat_template.jinja"
QUANTISATIONS = ("q4_0", "q4_k_m", "q5_k_m", "q8_0", "f16")
# llama.cpp's name for how text is split into words, by architecture and the steps of the checkpoint's tokenizer.
_SPLITTERS = {("llama", "Digits", "ByteLevel"): "smollm", ("smollm3", "Split", "ByteLevel"): "smaug-bpe"}


def check_convertible(folder: Path, name: str) -> None:
    """Refuse what would convert into a model that runs but tokenises or attends wrongly."""
    config, tokenizer = _json(folder / "config.json"), _json(folder / "tokenizer.json")
    is_scaled = config.get("rope_scaling") or _rope(config).get("rope_type", "default") != "default"
    if is_scaled or _splitter(config, tokenizer) is None:
        raise WorkbenchError(
            f"{name} has no GGUF file, and only SmolLM2 and SmolLM3 checkpoints can be converted here. "
            "Name a repository that holds GGUF files, or the path of one."
        )


def _splitter(config: dict[str, Any], tokenizer: dict[str, Any]) -> str | None:
    steps = [part["type"] for part in (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])]
    return _SPLITTERS.get((config.get("model_type"), *steps))  # type: ignore[arg-type]


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """From version 5, transformers saves these settings apart."""
    return config.get("rope_parameters") or config


def convert(folder: Path, target: Path, quantisation: str) -> None:
    try:
        _write_f16(folder, folder / quantise.SOURCE)
        command = [sys.executable, "-P", "-m", quantise.__name__, quantisation]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise WorkbenchError(f"Quantising failed ({reason}). Check the free disk space and retry.")
        with replacing(target) as temporary:
            shutil.move(folder / quantise.RESULT, temporary)
    finally:
        for name in (quantise.SOURCE, quantise.RESULT):
            (folder / name).unlink(missing_ok=True)


def _write_f16(folder: Path, target: Path) -> None:
    config = _json(folder / "config.json")
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    _add_tokenizer(writer, _json(folder / "tokenizer.json"), config)
    if (folder / TEMPLATE_FILE).is_file():
        writer.add_chat_template((folder / TEMPLATE_FILE).read_text(encoding="utf-8"))

    # A tensor at a time, since a large model would not fit in a laptop's memory.
    shards = sorted(folder.glob("model*.safetensors"))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    shapes = {name: shape for shard in shards for name, shape in _shapes_in(shard).items()}
    for name, shape in shapes.items():
        kind = np.dtype(np.float32 if len(shape) == 1 else np.float16)
        own_name = str(names.get_name(name, try_suffixes=(".weight",)))
        writer.add_tensor_info(own_name, shape, kind, math.prod(shape) * kind.itemsize)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    with closing(writer), progress("Converting the model", len(shapes)) as advance:
        for name, weights in itertools.chain.from_iterable(map(tensors_in, shards)):
            if name.endswith("q_proj.weight"):
                weights = interleave(weights, heads)
            elif name.endswith("k_proj.weight"):
                weights = interleave(weights, config["num_key_value_heads"])
            writer.write_tensor_data(weights if weights.ndim == 1 else weights.astype(np.float16))
            advance(1)


def write_gguf(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
    added = tokenizer["added_tokens"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = {t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED for t in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(str(_splitter(config, tokenizer)))
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def tensors_in(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each tensor of a safetensors file, as float32."""
    with safe_open(path, "numpy") as file:
        for name in sorted(file.keys()):
            yield name, file.get_tensor(name).astype(np.float32)


def _shapes_in(path: Path) -> dict[str, list[int]]:
    with safe_open(path, "numpy") as file:
        return {name: file.get_slice(name).get_shape() for name in sorted(file.keys())}


def interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head, where the checkpoint pairs its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).transpose(0, 2, 1, 3).reshape(weights.shape)


def _json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))

"""From a text's tokens to a vector for each: by an ONNX file, or by a BERT checkpoint that has none."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import erf, softmax

from workbench.errors import WorkbenchError
from workbench.machine import cpu_threads

Encoder = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From ids and a mask of the real tokens, both over (text, token), to states over (text, token, width)."""


def from_onnx(path: Path) -> Encoder:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # In case it was imported before the workbench was.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_threads()
    options.enable_cpu_mem_arena = False
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def encode(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        return session.run(None, {entry.name: offered[entry.name] for entry in session.get_inputs()})[0]

    return encode


class Bert:
    """In NumPy, since the libraries that run a checkpoint need PyTorch."""

    def __init__(self, folder: Path) -> None:
        from workbench.language.convert import tensors_in

        self._config = config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        kind = config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute")
        if kind != ("bert", "gelu", "absolute"):
            raise WorkbenchError(f"The embedder in {folder} is not a plain BERT. Use one that has onnx/model.onnx.")
        tensors = tensors_in(folder / "model.safetensors")
        self._weights = {name.removeprefix("bert."): tensor for name, tensor in tensors}

    def __call__(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        words, places, segments = (
            self._weights[f"embeddings.{part}_embeddings.weight"] for part in ("word", "position", "token_type")
        )
        states = self._normed("embeddings", words[ids] + places[: ids.shape[1]] + segments[0])
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", states, mask)
            states = self._added(f"{layer}.attention.output", attended, states)
            hidden = self._linear(f"{layer}.intermediate.dense", states)
            states = self._added(f"{layer}.output", hidden * (1 + erf(hidden / 2**0.5)) / 2, states)
        return states

    def _attention(self, name: str, states: np.ndarray, mask: np.ndarray) -> np.ndarray:
        by_head = (*mask.shape, self._config["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{name}.{part}", states).reshape(by_head).swapaxes(1, 2) for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        shares = softmax(np.where(mask[:, None, None], scores, -np.inf), axis=-1)
        return (shares @ value).swapaxes(1, 2).reshape(states.shape)

    def _added(self, name: str, new: np.ndarray, states: np.ndarray) -> np.ndarray:
        return self._normed(name, states + self._linear(f"{name}.dense", new))

    def _linear(self, name: str, states: np.ndarray) -> np.ndarray:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normed(self, name: str, states: np.ndarray) -> np.ndarray:
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        standard = (states - states.mean(axis=-1, keepdims=True)) / spread
        return standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]

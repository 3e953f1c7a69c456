"""Train a LoRA adapter with PyTorch, on the very weights of a GGUF file.

The usual trainers need the original checkpoint, and a release of `tokenizers` that the workbench cannot share an
environment with. A Llama-style model is short enough to run here instead.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import psutil
import torch
from torch.nn import functional

from workbench.errors import WorkbenchError
from workbench.files.ownership import exporting
from workbench.language import chat
from workbench.language.catalogue import files_of, model_file, parts_of
from workbench.language.convert import write_gguf
from workbench.language.vocabulary import vocabulary_of
from workbench.machine import cpu_threads
from workbench.progress import progress

RANK, EPOCHS, BATCH, RATE = 4, 3, 8, 1e-3
_ADAPTED = ("attn_q", "attn_v")
_LONGEST = 512


class AdaptedModel:
    """A model that answers yes or no, with an adapter on its attention."""

    def __init__(self, path: Path) -> None:
        reader = gguf.GGUFReader(path)
        self.architecture = reader.fields["general.architecture"].contents()
        self._settings = {name.partition(".")[2]: field for name, field in reader.fields.items()}
        is_plain = not any(
            tensor.name.endswith((".bias", "rope_freqs.weight", "_exps.weight")) for tensor in reader.tensors
        )
        if self.architecture not in ("llama", "smollm3") or not is_plain or len(files_of(path)) > 1:
            raise WorkbenchError(
                "LoRA adapters are trained here for SmolLM and plain Llama models in one file. Use another method, or "
                "train with PEFT and name its folder after a +."
            )
        if (needed := 5 * sum(int(each.n_elements) for each in reader.tensors)) > psutil.virtual_memory().available:
            raise WorkbenchError(
                f"Training this model needs {needed / 2**30:.0f} GiB of free memory. Use a smaller one."
            )
        self._weights = {
            tensor.name.removesuffix(".weight"): torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type))
            for tensor in reader.tensors
        }
        self.adapter = {
            name: (
                (torch.randn(RANK, weights.shape[1]) / weights.shape[1] ** 0.5).requires_grad_(),
                torch.zeros(weights.shape[0], RANK, requires_grad=True),
            )
            for name, weights in self._weights.items()
            if name.endswith(_ADAPTED)
        }

    def odds(self, prompts: Sequence[Sequence[int]], no: Sequence[int], yes: Sequence[int]) -> Any:
        """The log-odds that each prompt goes on with a token of `yes`, and not one of `no`."""
        tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(prompt) for prompt in prompts], batch_first=True)
        state = self._weights["token_embd"][tokens]
        for layer in range(self._setting("block_count")):
            state = state + self._attend(self._norm(state, f"blk.{layer}.attn_norm"), layer)
            inner = self._norm(state, f"blk.{layer}.ffn_norm")
            gate, up = (self._times(inner, f"blk.{layer}.ffn_{part}") for part in ("gate", "up"))
            state = state + self._times(functional.silu(gate) * up, f"blk.{layer}.ffn_down")
        last = self._norm(state[range(len(prompts)), [len(prompt) - 1 for prompt in prompts]], "output_norm")
        output = self._weights.get("output", self._weights["token_embd"])
        return (last @ output[list(yes)].T).logsumexp(1) - (last @ output[list(no)].T).logsumexp(1)

    def write(self, path: Path) -> None:
        with exporting(path) as temporary:
            writer = gguf.GGUFWriter(temporary, self.architecture)
            writer.add_type("adapter")
            writer.add_string("adapter.type", "lora")
            writer.add_float32("adapter.lora.alpha", RANK)  # At the rank, the product is added unscaled.
            for name, pair in self.adapter.items():
                for part, weights in zip("ab", pair, strict=True):
                    writer.add_tensor(f"{name}.weight.lora_{part}", weights.detach().numpy())
            write_gguf(writer)

    def _setting(self, name: str) -> Any:
        return self._settings[name].contents()

    def _norm(self, state: Any, name: str) -> Any:
        epsilon = self._setting("attention.layer_norm_rms_epsilon")
        return functional.rms_norm(state, state.shape[-1:], self._weights[name], epsilon)

    def _times(self, state: Any, name: str) -> Any:
        product = state @ self._weights[name].T
        if name in self.adapter:
            down, up = self.adapter[name]
            return product + state @ down.T @ up.T
        return product

    def _attend(self, state: Any, layer: int) -> Any:
        size = len(self._weights[f"blk.{layer}.attn_q"]) // self._setting("attention.head_count")
        query, key, value = (
            self._times(state, f"blk.{layer}.attn_{part}").unflatten(2, (-1, size)).transpose(1, 2) for part in "qkv"
        )
        if self.architecture != "smollm3" or (layer + 1) % 4:  # Every fourth of its layers ignores position.
            query, key = self._rotated(query), self._rotated(key)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        return self._times(mixed.transpose(1, 2).flatten(2), f"blk.{layer}.attn_output")

    def _rotated(self, heads: Any) -> Any:
        """Rotary positions, on neighbouring pairs as GGUF lays them out."""
        length, size = heads.shape[2:]
        angles = torch.outer(
            torch.arange(length), self._setting("rope.freq_base") ** -(torch.arange(0, size, 2) / size)
        )
        pairs = torch.view_as_complex(heads.unflatten(3, (-1, 2)).contiguous())
        return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)).flatten(3)


def tokenised(path: Path, messages: Sequence[str]) -> tuple[list[Any], Sequence[int], Sequence[int]]:
    """The messages as llama.cpp will see them, and the tokens that spell no and yes."""
    with vocabulary_of(path) as vocabulary:
        if vocabulary is None:
            raise WorkbenchError(f"{path} is not a complete GGUF model. Delete it and download it again.")
        before, after = chat.wrapping_for(vocabulary)
        prompts = [vocabulary.marked_up(before, message, after) for message in messages]
        return prompts, vocabulary.spellings("no"), vocabulary.spellings("yes")


def train_adapter(model: str, messages: Sequence[str], chances: np.ndarray, path: Path, seed: int) -> None:
    """Write an adapter under which the model answers each message yes with nearly that chance."""
    if parts_of(model)[1]:
        raise WorkbenchError("An adapter is trained on the plain model. Leave out what follows the +.")
    prompts, no, yes = tokenised(model_file(model), messages)
    if max(map(len, prompts)) > _LONGEST:
        raise WorkbenchError(f"A LoRA adapter is trained on texts of up to {_LONGEST} tokens. Shorten the longest.")
    torch.set_num_threads(cpu_threads())
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network, targets = AdaptedModel(model_file(model)), torch.tensor(chances, dtype=torch.float32)
        batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(prompts)).split(BATCH)]
    optimiser = torch.optim.AdamW([weights for pair in network.adapter.values() for weights in pair], RATE)
    with progress("Training the adapter", len(batches)) as advance:
        for rows in batches:
            odds = network.odds([prompts[row] for row in rows], no, yes)
            optimiser.zero_grad()
            functional.binary_cross_entropy_with_logits(odds, targets[rows]).backward()
            optimiser.step()
            advance(1)
    network.write(path)

"""The low-level llama.cpp calls, and the differences between the releases that we support."""

import ctypes
import functools
import itertools
import math
import os
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import WorkbenchError

# On a CPU, flash attention adds up each token's row by itself, in the order of the cache, whatever else is in the
# batch. It switches to other sums from 64 tokens a batch, and for a lone token from 512 in the cache.
EXACT_BATCH, _FAST_BATCH, _LONG_CACHE = 60, 512, 512
CPU = "CPU"
_log: deque[bytes] = deque(maxlen=20)
_callbacks: list[Any] = []  # llama.cpp keeps only a pointer to each.


@functools.cache
def llama() -> ModuleType:
    """The library, with its chatter kept for error messages."""
    import llama_cpp

    _callbacks.append(llama_cpp.llama_log_callback(lambda level, text, data: _log.append(text)))
    llama_cpp.llama_log_set(_callbacks[-1], ctypes.c_void_p(0))
    llama_cpp.llama_backend_init()
    return llama_cpp


@functools.cache
def ggml() -> ctypes.CDLL:
    """The few calls that read a tensor, which llama-cpp-python does not wrap."""
    from llama_cpp import _ctypes_extensions

    package = llama().llama_cpp
    # conda's build keeps its libraries elsewhere, but outside Windows they are found through llama's own.
    lib = _ctypes_extensions.load_shared_library("ggml-base", package._base_path) if os.name == "nt" else package._lib
    lib.ggml_get_name.argtypes, lib.ggml_get_name.restype = [ctypes.c_void_p], ctypes.c_char_p
    lib.ggml_nbytes.argtypes, lib.ggml_nbytes.restype = [ctypes.c_void_p], ctypes.c_size_t
    lib.ggml_backend_tensor_get.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]
    return lib


def last_error() -> str:
    lines = [line.decode("utf-8", "replace").strip() for line in _log]
    return next((line for line in lines if "error" in line or "failed" in line), "no reason given")


def device() -> str:
    """Where the model runs: "CPU", or the build's GPU backend, unless `WORKBENCH_DEVICE` is cpu."""
    lib = llama()
    if os.environ.get("WORKBENCH_DEVICE", "").lower() == "cpu" or not lib.llama_supports_gpu_offload():
        return CPU
    backends = re.findall(r"(\w+) : ", lib.llama_print_system_info().decode())
    return next((name for name in backends if name not in (CPU, "BLAS")), "GPU")


def build_name() -> str:
    """All that can change a model's logits, besides its file."""
    features = llama().llama_print_system_info().decode().replace(" = 1", "").replace(" |", "")
    return f"llama-cpp-python {llama().__version__} ({features.strip()}) on {device()}"


class Token(NamedTuple):
    """One entry of a batch."""

    id: int
    position: int
    sequences: Sequence[int]
    wants_logits: bool


class Shape(NamedTuple):
    layers: int
    width: int
    heads: int
    key_heads: int


class Weights:
    """A GGUF file in memory, with its tokenizer."""

    def __init__(self, path: Path) -> None:
        lib = llama()
        settings = lib.llama_model_default_params()
        settings.n_gpu_layers = 0 if device() == CPU else 999
        _log.clear()
        self.handle = lib.llama_model_load_from_file(os.fsencode(path), settings)
        if not self.handle:
            raise WorkbenchError(
                f"{path} is not a complete GGUF model ({last_error()}). Delete it and download it again."
            )
        self._vocabulary = lib.llama_model_get_vocab(self.handle)
        self.vocabulary_size: int = lib.llama_vocab_n_tokens(self._vocabulary)
        self.context_limit: int = lib.llama_model_n_ctx_train(self.handle)
        sizes = ("layer", "embd", "head", "head_kv")
        self.shape = Shape(*(getattr(lib, f"llama_model_n_{size}")(self.handle) for size in sizes))
        self.directions = np.zeros((self.shape.layers, self.shape.width), np.float32)
        self._loras: dict[Any, float] = {}

    def add_lora(self, path: Path, scale: float) -> None:
        _log.clear()
        if not (adapter := llama().llama_adapter_lora_init(self.handle, os.fsencode(path))):
            raise WorkbenchError(
                f"The adapter does not fit this model ({last_error()}). Name the model it was trained on."
            )
        self._loras[ctypes.cast(adapter, ctypes.c_void_p).value] = scale

    def adapt(self, context: Any) -> None:
        """Apply the steering vectors and adapters to a new context."""
        lib, status = llama(), 0
        if self.directions.any():
            steer = getattr(lib, "llama_set_adapter_cvec", None) or lib.llama_apply_adapter_cvec
            data = self.directions[1:]  # The first layer cannot be steered.
            status = steer(
                context, data.ctypes.data_as(ctypes.POINTER(ctypes.c_float)), data.size, data.shape[1], 1, len(data)
            )
        if adapters := [ctypes.cast(address, lib.llama_adapter_lora_p_ctypes) for address in self._loras]:
            scales = list(self._loras.values())
            if hasattr(lib, "llama_set_adapters_lora"):
                pointers, floats = lib.llama_adapter_lora_p_ctypes * len(scales), ctypes.c_float * len(scales)
                status |= lib.llama_set_adapters_lora(context, pointers(*adapters), len(scales), floats(*scales))
            else:
                status |= sum(lib.llama_set_adapter_lora(context, *pair) for pair in zip(adapters, scales, strict=True))
        if status:
            raise WorkbenchError(f"A steering vector or adapter could not be applied ({last_error()}). Leave it out.")

    def close(self) -> None:
        llama().llama_model_free(self.handle)

    def tokenize(self, text: str, *, first: bool) -> list[int]:
        """Control tokens spelt out in the text stay text. `first` adds a start token if the model has one."""
        raw = text.encode("utf-8", "replace")
        out = (ctypes.c_int32 * (len(raw) + 8))()
        return list(out[: llama().llama_tokenize(self._vocabulary, raw, len(raw), out, len(out), first, False)])

    def piece(self, token: int) -> bytes:
        out = ctypes.create_string_buffer(256)
        size = llama().llama_token_to_piece(self._vocabulary, token, out, len(out), 0, False)
        return out.raw[:size]

    def ends_text(self, token: int) -> bool:
        return bool(llama().llama_vocab_is_eog(self._vocabulary, token))


class Context:
    """A key-value cache of `length` tokens: one shared by all sequences, or one for each."""

    def __init__(
        self,
        weights: Weights,
        *,
        length: int,
        sequences: int,
        shared: bool,
        threads: int,
        exact: bool = True,
        observer: Any = None,
    ) -> None:
        lib = llama()
        settings = lib.llama_context_default_params()
        settings.n_ctx = length if shared else length * sequences
        self._batch_size = EXACT_BATCH if exact and device() == CPU else _FAST_BATCH
        settings.n_batch = settings.n_ubatch = self._batch_size
        settings.n_seq_max = sequences
        settings.kv_unified = shared
        settings.n_threads = settings.n_threads_batch = threads
        settings.op_offload = settings.offload_kqv = device() != CPU
        # ctypes ignores unknown fields, so look. On a GPU, llama.cpp decides whether it has flash attention.
        fields = {field[0] for field in settings._fields_}
        if device() == CPU:
            setattr(settings, "flash_attn_type" if "flash_attn_type" in fields else "flash_attn", 1)
        if observer:
            settings.cb_eval = observer
        self._handle = lib.llama_init_from_model(weights.handle, settings)
        if not self._handle:
            raise WorkbenchError(f"The model does not fit in memory ({last_error()}). Use a smaller one.")
        weights.adapt(self._handle)
        self.needs_company = exact and length >= _LONG_CACHE
        self._vocabulary_size = weights.vocabulary_size
        self._memory = lib.llama_get_memory(self._handle)
        self._batch = lib.llama_batch_init(self._batch_size, 0, sequences)

    def decode(self, tokens: Sequence[Token]) -> list[np.ndarray]:
        """Evaluate the tokens, and return the logits after each one that wants them."""
        lib, batch, logits = llama(), self._batch, []
        for start, end in itertools.pairwise(_cuts(len(tokens), self._batch_size)):
            chunk = tokens[start:end]
            batch.n_tokens = len(chunk)
            for row, token in enumerate(chunk):
                batch.token[row] = token.id
                batch.pos[row] = token.position
                batch.logits[row] = token.wants_logits
                batch.n_seq_id[row] = len(token.sequences)
                for slot, sequence in enumerate(token.sequences):
                    batch.seq_id[row][slot] = sequence
            if status := lib.llama_decode(self._handle, batch):
                raise RuntimeError(f"llama.cpp could not evaluate a batch (status {status}: {last_error()})")
            logits += [
                np.ctypeslib.as_array(lib.llama_get_logits_ith(self._handle, row), (self._vocabulary_size,)).copy()
                for row, token in enumerate(chunk)
                if token.wants_logits
            ]
        return logits

    def copy(self, source: int, target: int) -> None:
        llama().llama_memory_seq_cp(self._memory, source, target, -1, -1)

    def forget(self, sequence: int, start: int = 0) -> None:
        llama().llama_memory_seq_rm(self._memory, sequence, start, -1)

    def clear(self) -> None:
        llama().llama_memory_clear(self._memory, False)

    def close(self) -> None:
        llama().llama_batch_free(self._batch)
        llama().llama_free(self._handle)


def _cuts(count: int, most: int) -> list[int]:
    """Even batches, so that none is a lone token, in fours, which is how the matrix kernels take rows.

    Examples
    --------
    >>> _cuts(61, 60), _cuts(120, 60), _cuts(0, 60)
    ([0, 32, 61], [0, 60, 120], [0])
    """
    fours, batches = math.ceil(count / 4), math.ceil(count / most)
    return [min(count, 4 * (fours * index // max(batches, 1))) for index in range(batches + 1)]

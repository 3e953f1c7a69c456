"""Sentence embeddings from a small ONNX model, stored like every other answer."""

import base64
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError
from workbench.language import hub, packs
from workbench.language.sources import Sources
from workbench.language.store import AnswerStore, key_of
from workbench.machine import cpu_threads
from workbench.progress import progress

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
_REVISIONS = {DEFAULT_EMBEDDER: "751bff37182d3f1213fa05d7196b954e230abad9"}
_FILES = ("tokenizer.json", "onnx/model.onnx")
_MAX_TOKENS = 256
_BATCH = 16


def embed(texts: Sequence[str], embedder: str = DEFAULT_EMBEDDER) -> np.ndarray:
    """One unit vector for each text. `embedder` is a hub repository or a folder laid out like one."""
    store, sources = AnswerStore(), Sources.now()
    keys = [key_of("embed", embedder, _REVISIONS.get(embedder), text) for text in texts]
    known = store.recall(keys)
    new = sorted({(len(text), text, key) for key, text in zip(keys, texts, strict=True) if key not in known})
    packed = any(embedder in pack.embedders for pack in sources.packs)
    if new and (sources.lent or (packed and not is_present(embedder))):
        raise packs.outside_the_pack(f"the embedding of {new[-1][1][:120]!r}", embedder)
    if new:
        sources.check_asking()
    with progress("Embedding texts", len(new)) as advance:
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            vectors = _run(embedder, [text for _, text, _ in batch])
            store.put({key: base64.b64encode(v).decode() for (*_, key), v in zip(batch, vectors, strict=True)})
            advance(len(batch))
    known |= store.recall([key for *_, key in new])
    for pack in sources.recordings:
        pack.embedders = list({*pack.embedders, embedder})
    return np.array([np.frombuffer(base64.b64decode(known[key]), "<f4") for key in keys])


def is_present(embedder: str) -> bool:
    folder = Path(embedder).expanduser()
    return folder.is_dir() or all((hub.download_folder(embedder) / file).is_file() for file in _FILES)


def fetch(embedder: str) -> list[Path]:
    """The tokenizer and the weights, downloaded if need be."""
    folder = Path(embedder).expanduser()
    if not folder.is_dir():
        return [hub.fetch(embedder, file, _REVISIONS.get(embedder)) for file in _FILES]
    if not all((folder / file).is_file() for file in _FILES):
        raise WorkbenchError(f"The embedder in {folder} needs the files {' and '.join(_FILES)}.")
    return [folder / file for file in _FILES]


def _run(embedder: str, texts: list[str]) -> np.ndarray:
    tokenizer, session = _load(embedder)
    encodings = tokenizer.encode_batch([text.encode("utf-8", "replace").decode() for text in texts])
    ids = np.array([encoding.ids for encoding in encodings], np.int64)
    mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
    offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    states = session.run(None, {entry.name: offered[entry.name] for entry in session.get_inputs()})[0]
    pooled = (states * mask[..., None]).sum(axis=1)
    return (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).astype("<f4")


@functools.cache
def _load(embedder: str) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Padding, Tokenizer, Truncation

    vocabulary, weights = fetch(embedder)
    tokenizer = Tokenizer.from_file(str(vocabulary))
    tokenizer.truncation, tokenizer.padding = Truncation(_MAX_TOKENS), Padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_threads()
    options.enable_cpu_mem_arena = False
    return tokenizer.compile(), onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

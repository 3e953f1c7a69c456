"""Sentence embeddings from a small model, stored like every other answer."""

import base64
import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError
from workbench.files.keys import key_of
from workbench.language import encoders, hub, packs
from workbench.language.detection import foreign_share
from workbench.language.sources import Sources
from workbench.language.store import AnswerStore, digest_of
from workbench.progress import progress

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISIONS = {DEFAULT_EMBEDDER: "751bff37182d3f1213fa05d7196b954e230abad9"}
# The revision is part of a key only for the default, so that what is stored for the others still serves.
_PINNED = _REVISIONS | {MULTILINGUAL_EMBEDDER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"}
_TOKENIZER, _ONNX, _POOLING = "tokenizer.json", "onnx/model.onnx", "1_Pooling/config.json"
_CHECKPOINT = ("config.json", "model.safetensors")
_LISTED = ".complete"  # Marks a download that has every file which the repository offers for it.
_MAX_TOKENS = 256
_BATCH = 16
_FEW_FOREIGN = 0.1


def embed(texts: Sequence[str], embedder: str = DEFAULT_EMBEDDER, *, shipped: bool = True) -> np.ndarray:
    """One unit vector for each text. `embedder` is a hub repository or a folder laid out like one."""
    store, sources = AnswerStore(), Sources.now()
    kind = f"embed{edition_of(embedder)}"
    keys = [key_of(kind, embedder, _REVISIONS.get(embedder), text) for text in texts]
    known = store.recall(keys, shipped=shipped)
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


def embedder_for(texts: Sequence[str], chosen: str = DEFAULT_EMBEDDER) -> str:
    """The default knows only English, and finds any two texts in another language alike."""
    is_foreign = chosen == DEFAULT_EMBEDDER and foreign_share(texts) > _FEW_FOREIGN
    return MULTILINGUAL_EMBEDDER if is_foreign else chosen


def is_present(embedder: str) -> bool:
    folder = _folder(embedder)
    return Path(embedder).expanduser().is_dir() or (folder / _LISTED).is_file() or (folder / _ONNX).is_file()


def _at_hand(embedder: str) -> Path:
    """Only the two that the workbench pins are fetched on first use. A study from someone else can name any."""
    if embedder not in _PINNED and not is_present(embedder):
        raise WorkbenchError(
            f"The embedder {embedder} is not on this machine, and is not downloaded unless you ask. If you want it, "
            f"run `workbench fetch --embedder {embedder}`."
        )
    return fetch(embedder)


def fetch(embedder: str) -> Path:
    """The folder with the tokenizer and the weights, downloaded if need be."""
    folder = _folder(embedder)
    if Path(embedder).expanduser().is_dir():
        _needed(embedder, [file.relative_to(folder).as_posix() for file in folder.rglob("*")])
    elif not (folder / _LISTED).is_file():
        revision = _PINNED.get(embedder)
        if embedder == DEFAULT_EMBEDDER:
            files = [_TOKENIZER, _ONNX]
        else:
            files = _needed(embedder, hub.listing(embedder, revision))
            hub.prepare(embedder, files, revision)
        for file in files:
            hub.fetch(embedder, file, revision)
        (folder / _LISTED).touch()
    return folder


def _folder(embedder: str) -> Path:
    own = Path(embedder).expanduser()
    return own if own.is_dir() else hub.download_folder(embedder)


def _needed(embedder: str, files: Sequence[str]) -> list[str]:
    # A large ONNX model keeps its weights beside it, in model.onnx_data or model.onnx.data.
    weights = [file for file in files if file.startswith(_ONNX)] if _ONNX in files else _CHECKPOINT
    if not {_TOKENIZER, *weights} <= set(files):
        raise WorkbenchError(
            f"The embedder {embedder} needs {_TOKENIZER}, and either {_ONNX} or {' and '.join(_CHECKPOINT)}."
        )
    return [_TOKENIZER, *weights, *({_POOLING} & set(files))]


def _pools_on_first_token(folder: Path) -> bool:
    path = folder / _POOLING
    settings = json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
    return bool(settings.get("pooling_mode_cls_token")) or settings.get("pooling_mode") == "cls"


def edition_of(embedder: str) -> str:
    """Part of each key: a digest of its files, unless a pinned revision says what they are. Packs carry it."""
    if embedder in _PINNED:
        return ""
    sources, key = Sources.now(), key_of("pooling", embedder)
    is_packed = any(embedder in pack.embedders for pack in sources.packs)
    if sources.lent or not sources.local or (is_packed and not is_present(embedder)):
        return AnswerStore().fact(key, None)
    if not is_present(embedder):
        sources.check_asking()
    folder = _at_hand(embedder)
    names = _needed(embedder, sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*")))
    edition = key_of([digest_of(folder / name) for name in names])
    for pack in sources.recordings:
        pack.answers[key] = edition
    return edition


def _run(embedder: str, texts: list[str]) -> np.ndarray:
    tokenizer, encoder, on_first_token = _load(embedder, edition_of(embedder))
    encodings = tokenizer.encode_batch([text.encode("utf-8", "replace").decode() for text in texts])
    ids = np.array([encoding.ids for encoding in encodings], np.int64)
    mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
    states = encoder(ids, mask)
    pooled = states[:, 0] if on_first_token else (states * mask[..., None]).sum(axis=1)
    return (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).astype("<f4")


@functools.cache
def _load(embedder: str, edition: str) -> tuple[Any, encoders.Encoder, bool]:
    from tokenizers import Padding, Tokenizer, Truncation

    folder = _at_hand(embedder)
    tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
    tokenizer.truncation, tokenizer.padding = Truncation(_MAX_TOKENS), Padding()
    encoder = encoders.from_onnx(folder / _ONNX) if (folder / _ONNX).is_file() else encoders.Bert(folder)
    return tokenizer.compile(), encoder, _pools_on_first_token(folder)

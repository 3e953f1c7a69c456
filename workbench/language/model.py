"""The language model as worlds see it: each question is asked once, and then replayed."""

import functools
import hashlib
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from workbench.files.places import cache_folder
from workbench.language.catalogue import model_file
from workbench.language.protocol import Backend, Scoring, Writing
from workbench.language.store import AnswerStore, key_of
from workbench.progress import progress

# Part of every key. Change it with anything that changes what a request means, such as the sampler.
_SETTINGS = "top-k 40"


class LanguageModel:
    """Answers batches from the store, and loads the backend only for what is new."""

    def __init__(self, name: str, digest: str, load: Callable[[], Backend], store: AnswerStore) -> None:
        self.name, self.digest = name, digest
        self.builds: set[str] = set()
        self._load = functools.cache(load)
        self._store = store
        self._turn = threading.Lock()

    def score(self, requests: Sequence[Scoring]) -> list[np.ndarray]:
        return [np.array(scores) for scores in self._answer("score", requests, "The model is reading")]

    def write(self, requests: Sequence[Writing]) -> list[str]:
        return self._answer("write", requests, "The model is writing")

    def _answer(self, method: str, requests: Sequence[Any], label: str) -> list[Any]:
        keys = [key_of(self.digest, _SETTINGS, method, request) for request in requests]
        with self._turn:
            known = self._store.get(keys)
            new = {key: request for key, request in zip(keys, requests, strict=True) if key not in known}
            if new:
                backend, new_keys = self._load(), list(new)
                answers = getattr(backend, method)(list(new.values()))
                with progress(label, len(new)) as advance, closing(answers):
                    for index, answer in answers:
                        self._store.put({new_keys[index]: [answer, backend.build]})
                        advance(1)
                known |= self._store.get(new)
            self.builds.update(build for _, build in known.values())
        return [known[key][0] for key in keys]


def language_model(name: str) -> LanguageModel:
    """The one shared instance of the model that `model.language` names."""
    path = model_file(name).resolve()
    status = path.stat()
    return _open(path, status.st_size, status.st_mtime_ns, cache_folder())


@functools.cache
def _open(path: Path, size: int, modified: int, cache: Path) -> LanguageModel:
    def load() -> Backend:
        from workbench.language.runtime import LlamaBackend

        return LlamaBackend(path)

    store, key = AnswerStore(), key_of("digest", str(path), size, modified)
    if not store.get([key]):
        with path.open("rb") as file:
            store.put({key: hashlib.file_digest(file, "sha256").hexdigest()})
    return LanguageModel(path.name, store.get([key])[key], load, store)

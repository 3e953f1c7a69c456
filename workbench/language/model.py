"""The language model as worlds see it: each question is asked once, and then replayed."""

import functools
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from workbench.files.places import cache_folder
from workbench.language import packs
from workbench.language.catalogue import AddOn, model_file, parts_of, present_file
from workbench.language.protocol import Backend, Scoring, Writing
from workbench.language.sources import Sources
from workbench.language.store import AnswerStore, digest_of, key_of
from workbench.progress import progress

# Part of every key. Change it with anything that changes what a request means, such as the sampler.
_SETTINGS = "top-k 40"
_ENOUGH_TO_TIME = 16
_turn = threading.Lock()


class LanguageModel:
    """A world's `model`, for what its `ask` and `write` cannot do.

    It answers batches from the store, and loads the model itself only for what is new.

    Parameters
    ----------
    name, digest, load, store
        The workbench gives these. Take the model from a world.

    Examples
    --------
    >>> import workbench as wb
    >>> world = wb.extend.World(wb.study("forum", {"scenario.agents": 2, "model.language": "smollm2-135m"}), 0)
    >>> [[green, white]] = world.model.score([wb.extend.Scoring("Grass is", (" green", " white"))])
    >>> bool(green > white)
    True
    """

    def __init__(self, name: str, digest: str, load: Callable[[], Backend | None], store: AnswerStore) -> None:
        self.name, self.digest = name, digest
        self.builds: set[str] = set()
        self._load, self._store = load, store

    def score(self, requests: Sequence[Scoring]) -> list[np.ndarray]:
        """For each request, the log-probability of each of its continuations."""
        return [np.array(scores) for scores in self._answer("score", requests, "The model is reading")]

    def write(self, requests: Sequence[Writing]) -> list[str]:
        """A text for each request."""
        return self._answer("write", requests, "The model is writing")

    def score_afresh(self, request: Scoring) -> np.ndarray:
        """From the model itself, past the store, to see whether it repeats itself."""
        Sources.now().check_asking()
        with _turn:
            return np.array(dict(self._backend_for("a fresh answer").score([request]))[0])

    def provenance(self) -> dict[str, str]:
        """What a run records of the model that answered."""
        devices = {build.rpartition(") on ")[2] if ") on " in build else "CPU" for build in self.builds}
        return {
            "model_sha256": self.digest,
            "llama_build": "; ".join(sorted(self.builds)),
            "device": "; ".join(sorted(devices)),
        }

    def pace(self, method: str) -> float | None:
        """The seconds that this machine took for each request, the first time that it had many."""
        key = key_of("pace", self.digest, method)
        return self._store.get([key]).get(key)

    def _answer(self, method: str, requests: Sequence[Any], label: str) -> list[Any]:
        keys = [key_of(self.digest, _SETTINGS, method, request) for request in requests]
        known = self._store.recall(keys)
        if len(known) < len(set(keys)):
            Sources.now().check_asking()
            with _turn:
                known = self._store.recall(keys)  # Another thread may have asked meanwhile.
                new = {key: request for key, request in zip(keys, requests, strict=True) if key not in known}
                self._ask(method, new, label)
            known = self._store.recall(keys)
        self.builds.update(build for _, build in known.values())
        return [known[key][0] for key in keys]

    def _backend_for(self, wanted: str) -> Backend:
        backend = self._load() if Sources.now().local else None
        if backend is None:
            raise packs.outside_the_pack(wanted, self.name)
        return backend

    def _ask(self, method: str, new: dict[str, Any], label: str) -> None:
        if not new:
            return
        keys, requests = list(new), list(new.values())
        backend = self._backend_for(f"the answer to {' '.join(requests[0][0].split())[:120]!r}")
        started, answers = time.monotonic(), getattr(backend, method)(requests)
        with progress(label, len(new)) as advance, closing(answers):
            for index, answer in answers:
                self._store.put({keys[index]: [answer, backend.build]})
                advance(1)
        if len(new) >= _ENOUGH_TO_TIME:
            self._store.put({key_of("pace", self.digest, method): (time.monotonic() - started) / len(new)})


def language_model(name: str) -> LanguageModel:
    """The model that `model.language` names. An answer pack stands in for one that is not on this machine."""
    sources = Sources.now()
    offers = sources.lent if present_file(name) else sources.packs
    digest = next((pack.models[name] for pack in offers if name in pack.models), None)
    if digest is None:
        if not sources.local:
            raise packs.outside_the_pack("any answer of this model", name)
        if not present_file(name):
            sources.check_asking()
        digest = _whole_digest(name)
    for pack in sources.recordings:
        pack.models[name] = digest
    return _shared(name, digest, cache_folder(), (*sources.recordings, *sources.packs))


@functools.lru_cache(maxsize=16)
def _shared(name: str, digest: str, cache: Path, sources: tuple[packs.Pack, ...]) -> LanguageModel:
    """One instance for each set of sources, since what is built on a model is remembered by its identity."""

    def load() -> Backend | None:
        path = present_file(name)
        if path is None or _whole_digest(name) != digest:
            return None
        return _backend(path.resolve(), tuple(parts_of(name)[1]), digest)

    return LanguageModel(name, digest, load, AnswerStore())


@functools.cache
def _backend(path: Path, add_ons: tuple[AddOn, ...], digest: str) -> Backend:
    from workbench.language.runtime import LlamaBackend

    backend = LlamaBackend(path)
    if add_ons:
        from workbench.language.adapters import attach

        attach(backend.weights, add_ons)
    return backend


def _whole_digest(name: str) -> str:
    """Of the model's file; or with anything added to it, of all the files and scales."""
    added = [(list(map(digest_of, add_on.files)), add_on.scale) for add_on in parts_of(name)[1]]
    own = digest_of(model_file(name))
    return key_of(own, added) if added else own

"""Other ways to put the same requests to the same model file."""

import itertools
import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from scipy.special import log_softmax

from workbench.errors import WorkbenchError
from workbench.language.library import CPU, device, llama
from workbench.language.protocol import Scoring
from workbench.language.scoring import shared_length
from workbench.language.writing import TOP_K
from workbench.machine import cpu_threads

_GPU_LAYERS = 999


class Job(NamedTuple):
    request: Any
    prompt: list[int]
    length: int
    """How many tokens to write; 0 for a reading."""


class PerAgentLoop:
    """What a careful user of `llama_cpp.Llama` would write: one request at a time, reusing the last one's prefix."""

    def __init__(self, path: Path) -> None:
        settings = {"n_ctx": 512, "n_threads": cpu_threads(), "n_threads_batch": cpu_threads(), "verbose": False}
        settings["n_gpu_layers"] = 0 if device() == CPU else _GPU_LAYERS
        self._load = partial(llama().Llama, str(path), **settings)
        self._writer = self._load()

    @cached_property
    def _reader(self) -> Any:
        """Scoring plain text needs logits at every position, and other work should not pay for them."""
        return self._load(logits_all=True)

    def answer_all(self, jobs: Sequence[Job]) -> None:
        self._writer.reset()
        for request, prompt, length in jobs:
            if isinstance(request, Scoring):
                self.score(request)
            else:
                # It reuses the prefix by itself, and one token stands for a choice.
                tokens = self._writer.generate(prompt, top_k=TOP_K, temp=getattr(request, "temperature", 0))
                list(itertools.islice(tokens, max(length, 1)))

    def score(self, request: Scoring) -> list[float]:
        model, scores = self._reader, []
        prompt = model.tokenize(request.context.encode())
        for continuation in request.continuations:
            rest = model.tokenize(continuation.encode(), add_bos=False)
            needed = prompt + rest[:-1]
            model.n_tokens = shared_length(model.input_ids[: model.n_tokens].tolist(), needed)
            model.eval(needed[model.n_tokens :])
            after = log_softmax(model.scores[len(prompt) - 1 : len(needed)], axis=1)
            scores.append(float(after[range(len(rest)), rest].sum()))
        return scores


class Server:
    """A llama-server of our own, on loopback."""

    def __init__(self, port: int, slots: int) -> None:
        self._slots = slots
        self.address = f"http://127.0.0.1:{port}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, path: str, body: Any = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.address + path, data, {"Content-Type": "application/json"})
        with self._opener.open(request, timeout=600) as response:
            return json.load(response)

    def answer_all(self, jobs: Sequence[Job]) -> None:
        def one(job: Job) -> Any:
            body = {"prompt": job.prompt, "n_predict": max(job.length, 1), "ignore_eos": True, "cache_prompt": True}
            sampling = {"temperature": job.request.temperature, "top_k": TOP_K} if job.length else {"n_probs": 20}
            return self.call("/completion", body | sampling)

        with ThreadPoolExecutor(self._slots) as pool:
            list(pool.map(one, sorted(jobs, key=lambda job: job.prompt)))


@contextmanager
def llama_server(program: Path, model: Path, slots: int, *more: str) -> Iterator[Server]:
    with socket.socket() as trial:
        trial.bind(("127.0.0.1", 0))
        port = trial.getsockname()[1]
    threads = cpu_threads()
    options = {"-m": model, "--host": "127.0.0.1", "--port": port, "-np": slots, "-c": 512 * slots, "-t": threads}
    options |= {"-tb": threads, "--threads-http": slots + 2, "-ngl": 0 if device() == CPU else _GPU_LAYERS}
    command = [str(program), *(str(part) for option in options.items() for part in option), *more]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            server = Server(port, slots)
            while process.poll() is None:
                with suppress(OSError):
                    server.call("/health")
                    break
                time.sleep(0.2)
            else:
                raise WorkbenchError(f"{program} stopped at once. Run `{' '.join(command)}` to see why.")
            yield server
        finally:
            process.kill()

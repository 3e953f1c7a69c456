"""Other ways to put the same requests to the same model file."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scipy.special import log_softmax

from workbench.errors import WorkbenchError
from workbench.language.native import CPU, device, llama
from workbench.language.protocol import Scoring, Writing
from workbench.language.scoring import shared_length
from workbench.language.writing import TOP_K
from workbench.machine import cpu_threads

_GPU_LAYERS = 999


class PerAgentLoop:
    """What a careful user of `llama_cpp.Llama` would write: one request at a time, reusing the last one's prefix."""

    def __init__(self, path: Path) -> None:
        settings = {"n_ctx": 512, "n_threads": cpu_threads(), "n_threads_batch": cpu_threads(), "verbose": False}
        settings["n_gpu_layers"] = 0 if device() == CPU else _GPU_LAYERS
        # Scoring needs logits at every position, and writing should not pay for them.
        self._reader = llama().Llama(str(path), logits_all=True, **settings)
        self._writer = llama().Llama(str(path), **settings)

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

    def write(self, request: Writing) -> str:
        sampling = {"temperature": request.temperature, "top_k": TOP_K, "seed": request.seed + 1}
        done = self._writer.create_completion(request.prompt, max_tokens=request.max_tokens, **sampling)
        return str(done["choices"][0]["text"])

    def reset(self) -> None:
        self._reader.reset()
        self._writer.reset()


class Server:
    """A llama-server of our own, on loopback."""

    def __init__(self, port: int) -> None:
        self._address = f"http://127.0.0.1:{port}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, path: str, body: Any = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self._address + path, data, {"Content-Type": "application/json"})
        with self._opener.open(request, timeout=600) as response:
            return json.load(response)

    def write(self, requests: Sequence[Writing]) -> None:
        def one(request: Writing) -> Any:
            body = {"prompt": request.prompt, "n_predict": request.max_tokens, "ignore_eos": True, "seed": request.seed}
            return self.call(
                "/completion", body | {"temperature": request.temperature, "top_k": TOP_K, "cache_prompt": True}
            )

        with ThreadPoolExecutor(len(requests)) as pool:
            list(pool.map(one, requests))


@contextmanager
def llama_server(program: Path, model: Path, slots: int) -> Iterator[Server]:
    with socket.socket() as trial:
        trial.bind(("127.0.0.1", 0))
        port = trial.getsockname()[1]
    threads = cpu_threads()
    options = {"-m": model, "--host": "127.0.0.1", "--port": port, "-np": slots, "-c": 256 * slots, "-t": threads}
    options |= {"-tb": threads, "--threads-http": slots + 2, "-ngl": 0 if device() == CPU else _GPU_LAYERS}
    command = [str(program), *(str(part) for option in options.items() for part in option)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            server = Server(port)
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

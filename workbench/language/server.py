"""A model on the user's own OpenAI-compatible server. Only the environment says where that is."""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cached_property
from typing import Any, NoReturn
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from scipy.special import logsumexp
from urllib3.util import Retry

from workbench.errors import WorkbenchError, suggest
from workbench.language.chat import NO_PREAMBLE, NO_THINKING
from workbench.language.protocol import LEAST_CHANCE, SERVER_BUILD, Choosing, Replying, as_label

TOP_TOKENS = 20  # The most that Ollama gives, and that vLLM does by default.
_RETRIES, _CONNECT_SECONDS = 3, 5
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)
# Each server knows some of these. One that refuses a field is asked again without it.
_OPTIONAL = {"chat_template_kwargs": NO_THINKING, "reasoning_effort": "none"}
# A server's tokenizer is unknown, so break up all that looks like a tag, such as <|im_end|> or [INST], and the
# switches that templates look for.
_TAG_START = re.compile(r"<(?=[^\s\d])|\[(?=/?\w+\])|/(?=(?:no_?)?think|system_override)")


class Server:
    """The connection. The address and the key are never stored, and the key is never shown."""

    def __init__(self) -> None:
        address = os.environ.get("WORKBENCH_SERVER", "").strip()
        if not address:
            raise WorkbenchError(
                "This needs a server, and WORKBENCH_SERVER is not set. Set it to the server's address, such as "
                "http://localhost:11434 for Ollama."
            )
        match = re.fullmatch(r"(https?://)?([^/@?#\s]+)(/[^?#\s]*)?", address)
        if not match:
            raise WorkbenchError(
                "WORKBENCH_SERVER is not an address such as http://localhost:11434. Put any key in "
                "WORKBENCH_SERVER_KEY, and not in the address."
            )
        self.address = f"{match[1] or 'http://'}{match[2]}{(match[3] or '').rstrip('/') or '/v1'}"
        self.at_once = math.ceil(_positive("WORKBENCH_SERVER_REQUESTS", 8))
        self._seconds = _positive("WORKBENCH_SERVER_TIMEOUT", 120)
        self._key = os.environ.get("WORKBENCH_SERVER_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise WorkbenchError("WORKBENCH_SERVER_KEY holds a line break or an odd character. Copy the key again.")
        retry = Retry(
            _RETRIES,
            allowed_methods=None,
            status_forcelist=_WORTH_RETRYING,
            backoff_factor=0.5,
            raise_on_status=False,
            respect_retry_after_header=False,  # It could ask for any wait.
        )
        self._session = requests.Session()
        self._session.mount(self.address, HTTPAdapter(max_retries=retry, pool_maxsize=self.at_once))
        # Text for this machine must not go through a proxy.
        self._session.trust_env = not re.match(r"localhost|127\.|\[::1\]", urlsplit(self.address).netloc)

    def models(self) -> list[str]:
        listed = self.call("models").get("data") or []
        return [str(name) for each in listed for name in (each.get("id"), *each.get("aliases", ())) if name]

    def call(self, path: str, body: Any = None) -> dict[str, Any]:
        try:
            response = self._session.request(
                "GET" if body is None else "POST",
                f"{self.address}/{path}",
                json=body,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=(_CONNECT_SECONDS, self._seconds),
                allow_redirects=False,
            )
        except requests.RequestException as error:
            if "timed out" in str(error) and "Read" in str(error):
                raise WorkbenchError(
                    f"The server at {self.address} did not answer within {self._seconds:g} seconds, in "
                    f"{_RETRIES + 1} tries. Raise WORKBENCH_SERVER_TIMEOUT, or lower WORKBENCH_SERVER_REQUESTS."
                ) from None
            raise WorkbenchError(
                f"No server answers at {self.address} ({type(error).__name__}). Start it, or correct "
                "WORKBENCH_SERVER. The answers so far are kept."
            ) from None
        if response.status_code != requests.codes.ok:
            self._refused(response)
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise self.unlike_openai() from None

    def unlike_openai(self) -> WorkbenchError:
        return WorkbenchError(
            f"What answers at {self.address} does not speak OpenAI's protocol. Check WORKBENCH_SERVER."
        )

    def _refused(self, response: requests.Response) -> NoReturn:
        status = response.status_code
        if status in (requests.codes.unauthorized, requests.codes.forbidden):
            raise WorkbenchError(f"The server at {self.address} wants another key. Set WORKBENCH_SERVER_KEY.")
        said = response.text.replace(self._key, "[key]") if self._key else response.text
        remedy = "See the server's log." if status >= 400 and status != 404 else "Check WORKBENCH_SERVER."
        raise WorkbenchError(f"The server at {self.address} answered {status}: {' '.join(said.split())[:300]} {remedy}")


class ServerBackend:
    """Chooses and replies through chat completions. A server cannot score a given continuation."""

    build = SERVER_BUILD

    def __init__(self, model: str) -> None:
        self._model, self._server, self._optional = model, Server(), dict(_OPTIONAL)

    def choose(self, requests: Sequence[Choosing]) -> Iterator[tuple[int, list[float]]]:
        return self._at_once(self._choose, requests)

    def reply(self, requests: Sequence[Replying]) -> Iterator[tuple[int, str]]:
        return self._at_once(self._reply, requests)

    def score(self, requests: Sequence[Any]) -> NoReturn:
        raise WorkbenchError(
            "A server can only choose among options and reply, and this needs to score or continue plain text. "
            "Use a model's file for it."
        )

    write = score

    @cached_property
    def _name(self) -> str:
        """Checked first, since llama-server answers to any name with the one model that it has."""
        offered = self._server.models()
        for name in offered:
            if self._model in (name, name.removesuffix(":latest")):
                return name
        advice = suggest(self._model, dict.fromkeys(offered)) if offered else "It has none; load one."
        raise WorkbenchError(f"The server at {self._server.address} has no model {self._model!r}. {advice}")

    def _at_once(self, answer: Callable[[str, Any], Any], requests: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        pool = ThreadPoolExecutor(self._server.at_once)
        try:
            # In sorted order, so that the server finds shared beginnings in its cache.
            order = sorted(range(len(requests)), key=lambda index: requests[index].message)
            futures = {pool.submit(answer, self._name, requests[index]): index for index in order}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except (KeyError, IndexError, TypeError, AttributeError):
            raise self._server.unlike_openai() from None
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _choose(self, name: str, request: Choosing) -> list[float]:
        """A label that is not among the top tokens is recorded as missing, if it is too unlikely to count."""
        choice = self._complete(name, request.message, max_tokens=1, logprobs=True, top_logprobs=TOP_TOKENS)
        top = ((choice.get("logprobs") or {}).get("content") or [{}])[0].get("top_logprobs")
        if not top:
            raise WorkbenchError(
                f"The server at {self._server.address} gives no log-probabilities, which closed questions need. Use "
                "llama-server, vLLM, or Ollama 0.12.11 or later."
            )
        found = {
            label: float(logsumexp(own))
            for label in request.labels
            if (own := [each["logprob"] for each in top if as_label(each["token"]) == label])
        }
        missing = [label for label in request.labels if label not in found]
        rarest = min(each["logprob"] for each in top)
        if missing and (not found or rarest - logsumexp(list(found.values())) > math.log(LEAST_CHANCE)):
            raise WorkbenchError(
                f"The answer {missing[0]!r} is not among {name}'s {len(top)} likeliest tokens, and may be too likely "
                f"to ignore. Its reply began {top[0]['token']!r}, to {request.message[:80]!r}. Offer fewer options, "
                "or use a model that follows instructions better, or use its GGUF file."
            )
        return [found.get(label, math.nan) for label in request.labels]

    def _reply(self, name: str, request: Replying) -> str:
        sampling = {"max_tokens": request.max_tokens, "temperature": request.temperature, "seed": request.seed}
        text = self._complete(name, request.message, **sampling)["message"]["content"] or ""
        return text.lstrip().partition("\n")[0]

    def _complete(self, name: str, message: str, **settings: Any) -> dict[str, Any]:
        messages = [{"role": "user", "content": _TAG_START.sub(r"\g<0> ", message)}]
        if "smollm3" in name.lower():
            messages.insert(0, {"role": "system", "content": f"{NO_PREAMBLE} /no_think"})
        optional = self._optional
        try:
            body = {"model": name, "messages": messages, "temperature": 0, **optional, **settings}
            choice = self._server.call("chat/completions", body)["choices"][0]
        except WorkbenchError as error:
            self._optional = {field: value for field, value in optional.items() if field not in str(error)}
            if self._optional == optional:
                raise
            return self._complete(name, message, **settings)
        said = choice["message"]
        if said.get("reasoning") or said.get("reasoning_content") or (said["content"] or "").startswith("<think>"):
            raise WorkbenchError(
                f"{name} thinks aloud before it answers, though asked not to. Turn thinking off on the server, or "
                "use a model without it."
            )
        return choice


def _positive(variable: str, default: float) -> float:
    given = os.environ.get(variable, "").strip() or str(default)
    if not re.fullmatch(r"\d{1,5}(\.\d+)?", given) or not float(given):
        raise WorkbenchError(f"{variable} is {given!r}. Set it to a number above 0, or leave it unset for {default}.")
    return float(given)

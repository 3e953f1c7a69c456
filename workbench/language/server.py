"""A model on the user's own server: what it is asked, and which of its replies are refused."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing import TimeoutError as NotYet
from multiprocessing.pool import ThreadPool
from typing import Any, NoReturn

from scipy.special import logsumexp

from workbench.errors import WorkbenchError
from workbench.language.chat import NO_PREAMBLE, NO_THINKING
from workbench.language.connection import Server
from workbench.language.protocol import LEAST_CHANCE, SERVER_BUILD, Choosing, Replying, as_label
from workbench.progress import stop_if_asked

TOP_TOKENS = 20  # The most that Ollama gives, and that vLLM does by default.
# Each server knows some of these. One that refuses a field is asked again without it.
_OPTIONAL = {"chat_template_kwargs": NO_THINKING, "reasoning_effort": "none"}
# A server's tokenizer is unknown, so break up all that looks like a tag, such as <|im_end|> or [INST], and the
# switches that templates look for.
_TAG_START = re.compile(r"<(?=[^\s\d])|\[(?=/?\w+\])|/(?=(?:no_?)?think|system_override)")
_TRIAL = "Is grass green? Answer yes or no."
# How a model that can only think aloud begins, where its server leaves out the tags.
_THINKING = re.compile(r"</think>|\b(the user|let me (think|see|start)|(I|we) need to (answer|respond|figure))\b", re.I)
_LEAST_TOKENS_A_WORD, _MOST_BYTES_A_TOKEN = 0.8, 12
_FULL_CONTEXTS = {2**power - spare for power in range(11, 18) for spare in (0, 1)}
_tried: set[str] = set()


class ServerBackend:
    """Chooses and replies through chat completions. A server cannot score a given continuation."""

    build = SERVER_BUILD

    def __init__(self, model: str, identity: str) -> None:
        self._model, self._identity, self._optional = model, identity, dict(_OPTIONAL)
        self._server = Server()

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

    def _at_once(self, answer: Callable[[str, Any], Any], requests: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        self._server = server = Server()
        # In sorted order, so that the server finds shared beginnings in its cache.
        order = sorted(range(len(requests)), key=lambda index: requests[index].message)
        # Unlike an executor's, this pool's threads do not keep a stopped process waiting for the server.
        with ThreadPool(server.at_once) as pool:
            try:
                name = _next(pool.imap(self._tried_name, [self._model]))
                answers = pool.imap_unordered(lambda index: (index, answer(name, requests[index])), order)
                for _ in order:
                    yield _next(answers)
            except (KeyError, IndexError, TypeError, AttributeError):
                raise server.unlike_openai() from None
            finally:
                server.stopped.set()

    def _tried_name(self, model: str) -> str:
        """Each model is tried once, with room to think, since a short reply would not show that it is a thought."""
        name = self._server.name_of(model)
        if self._identity not in _tried:
            if _THINKING.search(self._complete(name, _TRIAL, max_tokens=64)["message"]["content"] or ""):
                raise _thinks_aloud(name)
            _tried.add(self._identity)
        return name

    def _choose(self, name: str, request: Choosing) -> list[float]:
        """A label that is not among the top tokens is recorded as missing, if it is too unlikely to count."""
        choice = self._complete(name, request.message, max_tokens=1, logprobs=True, top_logprobs=TOP_TOKENS)
        top = ((choice.get("logprobs") or {}).get("content") or [{}])[0].get("top_logprobs")
        if not top:
            raise WorkbenchError(
                f"The server at {self._server.address} gives no log-probabilities, which closed questions need. Use "
                "llama-server, vLLM, or Ollama 0.12.11 or later."
            )
        if not all(isinstance(each["logprob"], int | float) and each["logprob"] < math.inf for each in top):
            raise WorkbenchError(
                f"{name} gave log-probabilities that are not numbers. Restart the server, or use another file or "
                "quantisation of the model."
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
            reply = self._server.call("chat/completions", body)
        except WorkbenchError as error:
            self._optional = {field: value for field, value in optional.items() if field not in str(error)}
            if self._optional == optional:
                raise
            return self._complete(name, message, **settings)
        _check_read_whole(name, message, (reply.get("usage") or {}).get("prompt_tokens"))
        said = reply["choices"][0]["message"]
        if said.get("reasoning") or said.get("reasoning_content") or re.search("</?think>", said["content"] or ""):
            raise _thinks_aloud(name)
        return reply["choices"][0]


def _next(results: Any) -> Any:
    while True:
        stop_if_asked()
        with suppress(NotYet):
            return results.next(timeout=0.1)


def _thinks_aloud(name: str) -> WorkbenchError:
    return WorkbenchError(
        f"{name} thinks aloud before it answers, though asked not to. Turn thinking off on the server, or use a model "
        "without it."
    )


def _check_read_whole(name: str, message: str, tokens: int | None) -> None:
    """Ollama cuts a long prompt down to its context, and says so only in its log."""
    fewest = max(_LEAST_TOKENS_A_WORD * len(message.split()), len(message.encode()) / _MOST_BYTES_A_TOKEN)
    if tokens and (tokens < fewest or tokens in _FULL_CONTEXTS):
        raise WorkbenchError(
            f"{name} read {tokens:,} tokens of a prompt of {len(message):,} characters, so its server cut it short. "
            "Give the server a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the study's texts."
        )

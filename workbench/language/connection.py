"""The connection to the user's own OpenAI-compatible server. Only the environment says where that is."""

import json
import math
import os
import re
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from workbench.errors import WorkbenchError, suggest
from workbench.files.keys import key_of
from workbench.language.catalogue import SERVER
from workbench.progress import Stopped

MAX_REPLY_BYTES = 2**22
MAX_WAIT_SECONDS = 300
_TRIES, _CONNECT_SECONDS, _FIRST_PAUSE = 4, 5, 0.5
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


class Response(NamedTuple):
    status: int
    text: str
    retry_after: float


class _NoAnswer(WorkbenchError):
    """A failure that may pass."""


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
        self._session = requests.Session()
        self._session.mount(self.address, HTTPAdapter(pool_maxsize=self.at_once))
        # Text for this machine must not go through a proxy.
        self._session.trust_env = not re.match(r"localhost|127\.|\[::1\]", urlsplit(self.address).netloc)
        self.stopped = threading.Event()
        """Once it is set, no request is sent or waited for."""

    def models(self) -> list[str]:
        return [str(name) for each in self.call("models").get("data") or [] for name in _names_of(each)]

    def name_of(self, model: str) -> str:
        """Checked first, since llama-server answers to any name with the one model that it has."""
        offered = self.models()
        for name in offered:
            if _is_called(model, name):
                return name
        advice = suggest(model, dict.fromkeys(offered)) if offered else "It has none; load one."
        raise WorkbenchError(f"The server at {self.address} has no model {model!r}. {advice}")

    def identity(self, model: str) -> str:
        """Ollama's digest of the model. Other servers give none, so there it is all that they do say of it."""
        listed = self._parsed(self._send(f"{self.address}/models", None)).get("data") or []
        about = next((each for each in listed if any(_is_called(model, name) for name in _names_of(each))), None)
        if about is None:
            raise WorkbenchError(f"The server at {self.address} has no model {model!r}.")
        if "meta" in about or "root" in about:  # As llama-server and vLLM describe the file that they have loaded.
            return key_of(model, about["id"], about.get("meta"), about.get("root"))
        with suppress(WorkbenchError, KeyError, TypeError):
            tags = self._parsed(self._send(f"{self.address.removesuffix('/v1')}/api/tags", None))
            for each in tags["models"]:
                if _is_called(model, each["name"]) and each["digest"]:
                    return f"{SERVER}{each['digest']}"
        return key_of(model, self.address)

    def call(self, path: str, body: Any = None) -> dict[str, Any]:
        """A busy server is tried again, after as long as it asks for."""
        for pause in (_FIRST_PAUSE * 2**number for number in range(_TRIES - 1)):
            with suppress(_NoAnswer):
                response = self._send(f"{self.address}/{path}", body)
                if response.status not in _WORTH_RETRYING:
                    return self._parsed(response)
                pause = max(pause, response.retry_after)
            if pause > MAX_WAIT_SECONDS:
                raise WorkbenchError(
                    f"The server at {self.address} asks for a wait of over {MAX_WAIT_SECONDS} seconds. "
                    "Run this again later. The answers so far are kept."
                )
            self.stopped.wait(pause)
        return self._parsed(self._send(f"{self.address}/{path}", body))

    def unlike_openai(self) -> WorkbenchError:
        return WorkbenchError(
            f"What answers at {self.address} does not speak OpenAI's protocol. Check WORKBENCH_SERVER."
        )

    def _send(self, address: str, body: Any) -> Response:
        if self.stopped.is_set():
            raise Stopped
        ends = time.monotonic() + self._seconds
        try:
            with self._session.request(
                "GET" if body is None else "POST",
                address,
                json=body,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=(_CONNECT_SECONDS, self._seconds),
                allow_redirects=False,
                stream=True,
            ) as response:
                return Response(response.status_code, self._read(response, ends), _retry_after(response))
        except (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError, TimeoutError):
            raise _NoAnswer(
                f"The server at {self.address} did not answer within {self._seconds:g} seconds, in {_TRIES} tries. "
                "Raise WORKBENCH_SERVER_TIMEOUT, or lower WORKBENCH_SERVER_REQUESTS."
            ) from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise _NoAnswer(
                f"No server answers at {self.address} ({type(error).__name__}). Start it, or correct "
                "WORKBENCH_SERVER. The answers so far are kept."
            ) from None

    def _read(self, response: requests.Response, ends: float) -> str:
        """A piece at a time, since the library's own limit is on silence, and not on the whole reply."""
        content = bytearray()
        while piece := response.raw.read1(2**16, decode_content=True):
            content += piece
            if len(content) > MAX_REPLY_BYTES:
                raise WorkbenchError(
                    f"The server at {self.address} sent a reply of over {MAX_REPLY_BYTES >> 20} MiB, the limit. "
                    "Check WORKBENCH_SERVER, and see the server's log."
                )
            if time.monotonic() > ends or self.stopped.is_set():
                raise TimeoutError
        return content.decode("utf-8", "replace")

    def _parsed(self, response: Response) -> dict[str, Any]:
        status = response.status
        if status in (requests.codes.unauthorized, requests.codes.forbidden):
            raise WorkbenchError(f"The server at {self.address} wants another key. Set WORKBENCH_SERVER_KEY.")
        if status != requests.codes.ok:
            said = " ".join((response.text.replace(self._key, "[key]") if self._key else response.text).split())
            remedy = "See the server's log." if status >= 400 and status != 404 else "Check WORKBENCH_SERVER."
            raise WorkbenchError(f"The server at {self.address} answered {status}: {said[:300]} {remedy}")
        try:
            return dict(json.loads(response.text))
        except (ValueError, TypeError):
            raise self.unlike_openai() from None


def _names_of(listed: dict[str, Any]) -> list[str]:
    return [str(name) for name in (listed.get("id"), *listed.get("aliases", ())) if name]


def _is_called(model: str, name: str) -> bool:
    return model in (name, name.removesuffix(":latest"))


def _retry_after(response: requests.Response) -> float:
    """In seconds, whether the server gave those or a date."""
    with suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().get_retry_after(response.raw) or 0
    return 0


def _positive(variable: str, default: float) -> float:
    given = os.environ.get(variable, "").strip() or str(default)
    if not re.fullmatch(r"\d{1,5}(\.\d+)?", given) or not float(given):
        raise WorkbenchError(f"{variable} is {given!r}. Set it to a number above 0, or leave it unset for {default}.")
    return float(given)

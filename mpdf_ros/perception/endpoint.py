"""An OpenAI-compatible server: one chat completion at a time, bounded in time and in size.

`http.client` follows no redirect and reads no proxy setting, so the key and the image go to the
configured host alone.
"""

import contextlib
import http.client
import json
import math
import os
import socket
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from mpdf_ros.adapters.reading import BadMessage
from mpdf_ros.config.perception import LanguageModelConfig
from mpdf_ros.errors import InputError

MOST_REPLY_BYTES = 4 * 2**20
CONNECT_S = 3.0
"""Connecting cannot be interrupted, so it has a limit of its own."""
MOST_QUOTED = 160
_WRONG_SHAPE = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


class NoAnswer(BadMessage):
    """Says why, and never holds the key."""


@dataclass(frozen=True)
class Token:
    text: bytes
    """A token may end within a character."""
    probability: float
    rivals: tuple["Token", ...] = ()
    """The likeliest other tokens in its place."""


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: tuple[Token, ...] = ()
    """Empty if the server gave no scores that can be used."""
    cut_short: bool = False
    """It ran into `max_tokens`."""


class Endpoint:
    def __init__(self, settings: LanguageModelConfig) -> None:
        self._url, self._timeout_s = urlsplit(settings.endpoint), settings.timeout_ms / 1000
        self._path = self._url.path.rstrip("/").removesuffix("/chat/completions")
        self._key = _read_key(settings.api_key_env)
        self._socket: socket.socket | None = None
        self._hung_up = threading.Event()

    def complete(self, request: Mapping[str, Any]) -> Completion:
        """Raises `NoAnswer`."""
        return read_completion(self.post(request))

    def post(self, request: Mapping[str, Any]) -> bytes:
        """The body of the reply. A socket's own timeout would let a trickle go on for ever."""
        self._hung_up.clear()
        watchdog = threading.Timer(self._timeout_s, self.hang_up)
        watchdog.daemon = True
        watchdog.start()
        try:
            status, body = self._exchange(json.dumps(request).encode())
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            if not self._hung_up.is_set():
                raise NoAnswer(f"no reply from {self._url.netloc}: {_cause(error)}") from None
        finally:
            watchdog.cancel()
            watchdog.join()
        if self._hung_up.is_set():
            raise NoAnswer(f"no answer within 'timeout_ms', {1000 * self._timeout_s:g} ms")
        if status != http.client.OK:
            raise NoAnswer(f"the server replies with status {status}: {self._why(status, body)}")
        if len(body) > MOST_REPLY_BYTES:
            raise NoAnswer(f"the server's reply has over {MOST_REPLY_BYTES >> 20} MiB")
        return body

    def hang_up(self) -> None:
        """End the exchange in hand, from any thread. The server can then drop its work too."""
        self._hung_up.set()
        if connected := self._socket:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connected, socket.SHUT_RDWR)  # beneath TLS

    def quote(self, text: str) -> str:
        """The server's words, fit for a log: short, on one line, and without the key."""
        hidden = text.replace(self._key, "[key]") if self._key else text
        line = " ".join(hidden.split())[:MOST_QUOTED]
        return "".join(letter if letter.isprintable() else "?" for letter in line)

    def _exchange(self, body: bytes) -> tuple[int, bytes]:
        is_secure = self._url.scheme == "https"
        kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        connection = kind(self._url.netloc, timeout=min(CONNECT_S, self._timeout_s))
        with contextlib.closing(connection):
            connection.connect()
            self._socket = connection.sock
            connection.sock.settimeout(None)
            if self._hung_up.is_set():
                raise TimeoutError
            # A server may refuse before it has read the image. Its reply then says why.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.request("POST", f"{self._path}/chat/completions", body, headers)
            with connection.getresponse() as response:
                return response.status, response.read(MOST_REPLY_BYTES + 1)

    def _why(self, status: int, body: bytes) -> str:
        if status in (http.client.UNAUTHORIZED, http.client.FORBIDDEN):
            # Not in its own words, which may repeat a part of the key.
            return "it refuses the key" if self._key else "it wants a key; set 'api_key_env'"
        if http.client.MULTIPLE_CHOICES <= status < http.client.BAD_REQUEST:
            return "a redirect is never followed; give the final address as 'endpoint'"
        words = self.quote(_error_message(body)) or http.client.responses.get(status, "unknown")
        if status == http.client.NOT_FOUND:
            return f"{words}; check 'model', and 'endpoint', which usually ends in /v1"
        return words


def read_completion(body: bytes) -> Completion:
    try:
        choice = json.loads(body)["choices"][0]
        text = choice["message"].get("content") or choice["message"].get("refusal") or ""
        if isinstance(text, str):
            return Completion(text, _read_tokens(choice), choice.get("finish_reason") == "length")
    except _WRONG_SHAPE:
        pass
    raise NoAnswer("the server's reply is no chat completion; check 'endpoint'")


def _read_tokens(choice: Any) -> tuple[Token, ...]:
    try:
        return tuple(_with_rivals(entry) for entry in choice["logprobs"]["content"])
    except _WRONG_SHAPE:
        return ()


def _with_rivals(entry: Any) -> Token:
    chosen, rivals = _read_token(entry), [_read_token(e) for e in entry.get("top_logprobs") or ()]
    if same := next((rival for rival in rivals if rival.text == chosen.text), None):
        rivals.remove(same)
    if not 0 < chosen.probability + sum(rival.probability for rival in rivals) < 1.05:
        raise ValueError("these are no probabilities")
    return Token(chosen.text, chosen.probability, tuple(rivals))


def _read_token(entry: Any) -> Token:
    """JSON has no minus infinity, so a token that is ruled out may have a score of null."""
    text = bytes(list(entry["bytes"])) if entry.get("bytes") else entry["token"].encode()
    for space in ("▁", "Ġ"):  # as SentencePiece and byte-level vocabularies spell it
        text = text.replace(space.encode(), b" ")
    return Token(text, 0.0 if entry["logprob"] is None else math.exp(entry["logprob"]))


def _error_message(body: bytes) -> str:
    """Of `{"error": {"message": TEXT}}`, `{"error": TEXT}` or `{"message": TEXT}`."""
    try:
        reply = json.loads(body)
        error = reply.get("error", reply)
        return error if isinstance(error, str) else str(error["message"])
    except _WRONG_SHAPE:
        return ""


def _cause(error: Exception) -> str:
    """An `HTTPException` may quote the server, so its text is left out."""
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return "its name is not valid" if isinstance(error, UnicodeError) else "it sent no whole HTTP"


def _read_key(variable: str) -> str:
    if not variable:
        return ""
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"api_key_env: the environment variable {variable} is not set")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"api_key_env: {variable} has a line break or a letter that is not ASCII")
    return key

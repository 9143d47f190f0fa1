"""HTTP to one server. `http.client` reads no proxy variable and follows no redirect."""

import json
import re
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from fuzzcall.engines.drivers.worker import error_in, named_event
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import FuzzcallError

CHAT = "/v1/chat/completions"
PATIENCE = 120.0
"""Seconds for a request that may have to load a model."""

MOST_BYTES = 32 << 20

BUSY = frozenset({408, 425, 429, 502, 503, 504, *range(520, 531)})
"""Statuses from a limit or a gateway, which may pass."""
BARRED = frozenset({*range(300, 400), 401, 402, 403, 407, 511})
_STREAM_END = re.compile(
    rb'^data: ?\[DONE\]|"finish_reason": ?"|"(message_stop|response\.(completed|incomplete))"', re.MULTILINE
)


class SilenceError(Exception):
    """The server gave no complete answer."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.timed_out = isinstance(cause, TimeoutError)


@dataclass(frozen=True)
class Answer:
    status: int
    content: bytes
    complete: bool = True
    """False when the server dropped the connection in the middle of the body."""

    @property
    def ok(self) -> bool:
        return self.status == 200 and self.complete

    @property
    def json(self) -> Any:
        return _value(self.content)

    @property
    def body(self) -> JsonObject:
        """The JSON object that it holds, or else its text as an error."""
        value = self.json
        return value if isinstance(value, dict) else {"error": str(value)}

    @property
    def events(self) -> list[JsonObject]:
        """The events of a stream, without `[DONE]`."""
        lines = [line.removeprefix(b"data:").strip() for line in self.content.splitlines()]
        if lines and not self.content.endswith(b"\n") and not _is_json(lines[-1]):
            lines.pop()  # It was cut.
        names = (
            line[6:].strip().decode(errors="replace") * line.startswith(b"event:") for line in [b"", *lines]
        )
        return [
            named_event(name, _value(line))
            for name, line in zip(names, lines, strict=False)
            if line.startswith(b"{")
        ]

    def broke_off(self, streamed: bool) -> bool:
        """Whether a reply ends early and does not say why. A proxy may end a cut body in good order."""
        if not streamed:
            return not (self.complete and _is_json(self.content))
        if any(map(error_in, self.events)):
            return False
        return not (self.complete and _STREAM_END.search(self.content))


def error_text(body: JsonObject) -> str:
    error = error_in(body) or body.get("detail") or ""
    return str(error.get("message", error) if isinstance(error, dict) else error)


def plain_url(url: str, flag: str) -> str:
    """The URL without a trailing slash. It must be just a scheme, a host and a path."""
    try:
        parts = urlsplit(url.strip())
        plain = parts.hostname and parts.port != 0 and "@" not in parts.netloc and not parts.query
    except ValueError:
        plain = False
    if not plain or parts.scheme not in ("http", "https") or not re.fullmatch("[!-~]+", url.strip()):
        # The URL is left out, because it may hold a password.
        raise FuzzcallError(f"The {flag} URL is not plain: write it as http://HOST:PORT/v1, with no login.")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"


@dataclass(frozen=True)
class Client:
    root: str
    """The server's address, without `/v1`."""

    def send(self, path: str, body: JsonObject | bytes | None = None, seconds: float = PATIENCE) -> Answer:
        url = urlsplit(self.root)
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        payload = json.dumps(body).encode() if isinstance(body, dict) else body
        deadline = time.monotonic() + seconds
        try:
            with closing(connect(url.netloc, timeout=seconds)) as connection:
                method = "GET" if body is None else "POST"
                connection.request(method, url.path + path, payload, {"Content-Type": "application/json"})
                response = connection.getresponse()
                content = bytearray()
                try:
                    while part := response.read1():
                        content += part
                        if time.monotonic() > deadline or len(content) > MOST_BYTES:
                            raise TimeoutError("the reply does not end")
                except (HTTPException, ConnectionError):
                    return Answer(response.status, bytes(content), complete=False)
                # What is left of a stated length is not an error to `read1`.
                return Answer(response.status, bytes(content), complete=not response.length)
        except (OSError, HTTPException) as error:
            raise SilenceError(error) from error


def _is_json(content: bytes) -> bool:
    try:
        json.loads(content.decode(errors="replace"))
    except ValueError:
        return False
    return True


def _value(content: bytes) -> Any:
    text = content.decode(errors="replace")
    try:
        return json.loads(text)
    except ValueError:
        return {"error": text}

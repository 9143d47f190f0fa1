"""What a driver needs from its worker: `from fuzzcall.engines.drivers import worker`.

That import works under any interpreter that a worker runs in, with or without fuzzcall installed.
"""

import asyncio
import json
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, ClassVar, overload

Json = dict[str, Any]

APIS = ("chat", "messages", "responses")


class Unsupported(Exception):
    """The engine has no parser for this format, or lacks a dependency that the message names."""


class ErrorReply(Exception):
    """The engine answered with an error. Raise it `from` the engine's exception where there is one."""

    def __init__(self, message: object, status: int = 400) -> None:
        """Before the first token, only a status below 500 is a refusal."""
        super().__init__(message)
        self.status = status


class Diverted(Exception):
    """The engine would not have let the model emit this script, so there is nothing to judge.

    It counts even when the engine turns it into an error reply.
    """

    raised: ClassVar[list["Diverted"]] = []

    def __init__(self, *reason: object) -> None:
        super().__init__(*reason)
        self.raised.append(self)


class Forbidden(Diverted):
    """The request's grammar does not allow the script's token at this position."""

    def __init__(self, position: int) -> None:
        super().__init__("the request's grammar forbids this output")
        self.position = position


class HarnessFault(BaseException):
    """The fault is fuzzcall's own. It counts even when the engine swallows it."""

    raised: ClassVar[list[str]] = []

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.raised.append(message)


@dataclass
class Script:
    """The tokens that the model answers."""

    deltas: list[list[int]]
    """One list for each step. With `finish` of `stop`, the very last id is the stop token."""
    finish: str = "stop"
    on_start: Callable[[], None] = lambda: None
    guided: bool = True
    """False to skip the grammar that the engine sets for the request, and reach the parser regardless."""
    api: str = "chat"
    """The API that the request is written in. It is one that the driver's registry lists."""
    prompt: str | Sequence[int] | None = None
    """For the driver to set: the prompt that the engine built, as text or as token ids."""
    started: bool = False
    caught: BaseException | None = None

    def start(self) -> None:
        """Call when the engine takes the first token: no error is a refusal after that."""
        if not self.started:
            self.started = True
            self.on_start()

    def note(self, error: BaseException) -> None:
        """Record an exception that the engine caught, as the site of the error reply that may follow.

        The worker does this itself for an exception that the engine logs.
        """
        self.caught = error


Handler = Callable[[Json, Script], Any]
"""Sync or async. Gives a reply body, or an iterable or async iterable of stream chunks."""


@overload
def sse_chunks(events: AsyncIterable[Any]) -> AsyncIterator[Json]: ...
@overload
def sse_chunks(events: Iterable[Any]) -> Iterator[Json]: ...
def sse_chunks(events: AsyncIterable[Any] | Iterable[Any]) -> AsyncIterator[Json] | Iterator[Json]:
    """The chunks in pieces of server-sent events, text or bytes, each piece holding whole lines."""
    if isinstance(events, AsyncIterable):
        return (chunk async for piece in events for chunk in _chunks_in(piece))
    return (chunk for piece in events for chunk in _chunks_in(piece))


def named_event(name: str, data: Json) -> Json:
    """An event's data. Where the event is not named after the data's type, `sse_event` holds its name."""
    return data if data.get("type", name) == name else {**data, "sse_event": name}


def _chunks_in(piece: str | bytes) -> Iterator[Json]:
    name = ""
    # A server encodes text before it sends it, and fails there on a lone surrogate.
    for line in (piece.encode() if isinstance(piece, str) else piece).split(b"\n"):
        if line.startswith(b"event:"):
            name = line[6:].strip().decode(errors="replace")
        elif line.startswith(b"data:") and (data := line[5:].strip()) != b"[DONE]":
            try:
                chunk = json.loads(data)
            except ValueError:
                raise ErrorReply(f"an event that is not JSON: {data.decode(errors='replace')}") from None
            yield named_event(name, chunk)
            name = ""


class InlineLoop(asyncio.SelectorEventLoop):
    """Starts no thread: threads do not survive a fork, and the watchdog and the tracer see only one."""

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future


async def ask(handler: Handler, body: Json, script: Script, chunks: list[Json]) -> Json | None:
    """The reply body, or None for a stream, which goes to `chunks` as far as it gets."""
    reply = handler(body, script)
    if isawaitable(reply):
        reply = await reply
    if isinstance(reply, dict):
        return _unless_error(reply)
    if isinstance(reply, AsyncIterable):
        async for chunk in reply:
            chunks.append(_unless_error(chunk))
    else:
        chunks.extend(map(_unless_error, reply))
    return None


def error_in(reply: Json) -> Any:
    """The error that a body or an event reports, in any of the APIs."""
    if reply.get("type") == "response.failed":
        return reply.get("response", {}).get("error") or {"message": "the response failed"}
    return reply.get("error") or (reply if "error" in (reply.get("object"), reply.get("type")) else None)


def _unless_error(reply: Json) -> Json:
    if (error := error_in(reply)) is None:
        return reply
    if not isinstance(error, dict):
        raise ErrorReply(error)
    raise ErrorReply(error.get("message", error), error["code"] if type(error.get("code")) is int else 400)


def rehearse(handler: Handler, stop_id: int) -> None:
    """Answer an empty turn both ways. Called from `open`, it lets every fork start with warm caches.

    Only for a handler that keeps no thread, task or subprocess between requests.
    """
    tools = [{"type": "function", "function": {"name": "f", "description": "", "parameters": {}}}]
    with closing(InlineLoop()) as loop:
        for stream in (False, True):
            body = {"messages": [{"role": "user", "content": "Hi"}], "tools": tools, "stream": stream}
            with suppress(Exception):
                loop.run_until_complete(ask(handler, body, Script([[stop_id]]), []))

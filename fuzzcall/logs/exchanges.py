"""Reading a log, one line at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from io import TextIOWrapper
from itertools import count, islice
from pathlib import Path
from typing import Any

from fuzzcall.logs.responses import Logged, UnusableError, read_response
from fuzzcall.shrink.inputs import MOST_PASTED_BYTES
from fuzzcall.store.chat import Asked, asked_by, other_api, request_in
from fuzzcall.store.files import parse_json
from fuzzcall.store.other_apis import READ
from fuzzcall.store.tool_shapes import as_functions, require_closed, tool_of
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Request, Tool
from fuzzcall.values.errors import FuzzcallError

MOST_LINE_CHARACTERS = 16 << 20
_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log")
_LINES_SAMPLED = 1000
_KEYS = ("request", "response", "raw_output", "finish_reason")


@dataclass(frozen=True)
class Exchange:
    line: int
    asked: Asked
    raw_output: str | None
    logged: Logged | None
    cut: bool

    @property
    def model(self) -> str:
        return self.asked.model or (self.logged and self.logged.model) or ""


@dataclass(frozen=True)
class Skip:
    line: int
    reason: str
    """One of a few, so that skipped lines can be counted by it."""
    detail: str = ""


def _lines(path: Path) -> Iterator[tuple[int, str | None, int]]:
    """Each line's number, its text unless it is too long, and the bytes that have been read."""
    with path.open("rb") as binary, TextIOWrapper(binary, "utf-8-sig", "surrogateescape") as file:
        for number in count(1):
            line = piece = file.readline(MOST_LINE_CHARACTERS)
            if not line:
                return
            while len(piece) == MOST_LINE_CHARACTERS and not piece.endswith("\n"):
                piece = file.readline(MOST_LINE_CHARACTERS)
            yield number, line if line is piece else None, binary.tell()


def is_log(path: Path) -> bool:
    """Fixture files have the same suffix, but their records hold no request."""
    if path.suffix.lower() not in _SUFFIXES or not path.is_file():
        return False
    for _, line, _ in islice(_lines(path), _LINES_SAMPLED):
        with suppress(ValueError, RecursionError):
            keys = (
                {key.lower() for key in data} if isinstance(data := json.loads(line or ""), dict) else set()
            )
            if keys & {"request", "response", "family"}:
                return bool(keys & {"request", "response"})
    return False


@lru_cache(maxsize=1024)
def _tool(function: str, where: str) -> Tool | FuzzcallError:
    """Requests share their tools, and checking a schema costs more than a parse."""
    try:
        tool = tool_of(json.loads(function), where)
        require_closed(tool, where)
    except FuzzcallError as error:
        return error.with_traceback(None)
    return tool


def _tools(entries: Any, written: str) -> tuple[Tool, ...]:
    """A bad tool costs only the lines whose output may call it."""
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise FuzzcallError("`tools` is not a list of objects")
    tools = []
    for function in (
        entry.get("function", entry) for listed in entries for entry in as_functions(listed, written)
    ):
        name = function.get("name") if isinstance(function, dict) else None
        if name and isinstance(tool := _tool(json.dumps(function), "tools"), Tool):
            tools.append(tool)
        elif name and str(name) in written:
            raise FuzzcallError(str(tool))
    return tuple(tools)


def _exchange(number: int, data: JsonObject, default_tools: tuple[Tool, ...]) -> Exchange | Skip:
    if key := next((key for key in data if key not in _KEYS and key.lower().strip() in _KEYS), None):
        return Skip(number, "a key is misspelt", f"write {key!r} as {key.lower().strip()!r}")
    if (body := request_in({"request": data.get("request")})) is None:
        return Skip(number, "it has no `request`")
    body = {key: data[key] for key in ("model", "tools") if key in data} | body
    if (api := other_api(body)) not in READ:
        return Skip(number, f"it is an exchange of the {api} API, which is not read")
    raw, logged, unusable = data.get("raw_output"), None, "it has neither `raw_output` nor `response`"
    if not isinstance(raw, str | None):
        return Skip(number, "its `raw_output` is not a string")
    if raw and len(raw) > MOST_PASTED_BYTES:
        return Skip(number, f"its `raw_output` is longer than {MOST_PASTED_BYTES >> 10} KiB")
    if raw and raw.encode(errors="replace").decode() != raw:
        return Skip(number, "its `raw_output` holds half a character")
    try:
        logged = None if data.get("response") is None else read_response(data["response"], Request())
    except UnusableError as error:
        unusable = str(error)
    if not (raw and raw.strip()) and logged is None:
        return Skip(number, unusable)
    written = " ".join([raw or "", *(call.name for call in (logged.reply.calls if logged else ()))])
    try:
        entries = body.get("tools") or body.get("functions")
        asked = asked_by(body, _tools(entries, written) if entries else default_tools, "request")
    except FuzzcallError as error:
        return Skip(number, "its request cannot be used", str(error))
    if logged and logged.api != "chat":
        # A plain request of Messages looks like one of chat. The tools say what a call's full name is.
        asked = replace(asked, request=asked.request.but(api=logged.api))
        logged = read_response(data["response"], asked.request)
    cut = "length" in (data.get("finish_reason"), logged and logged.reply.finish)
    return Exchange(number, asked, raw if raw and raw.strip() else None, logged, cut)


def read_log(
    path: Path, default_tools: tuple[Tool, ...], reached: Callable[[int], None]
) -> Iterator[Exchange | Skip]:
    """`default_tools` are for requests that list none. `reached` is told how many bytes have been read."""
    for number, line, position in _lines(path):
        reached(position)
        if line is None:
            yield Skip(number, f"it is longer than {MOST_LINE_CHARACTERS >> 20} MiB")
        elif line.strip():
            try:
                data = parse_json(line.encode().decode("utf-8-sig").rstrip(), path, number)
            except UnicodeEncodeError:
                yield Skip(number, "it is not UTF-8")
            except FuzzcallError as error:
                yield Skip(number, "it is not valid JSON", str(error))
            else:
                is_object = isinstance(data, dict)
                yield (
                    _exchange(number, data, default_tools)
                    if is_object
                    else Skip(number, "it is not an object")
                )

"""The routes of llama-server, through the bridge that `fuzzcall.engines.llamacpp` builds."""

import ctypes
import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NoReturn

from fuzzcall.engines.drivers.llamacpp_tokens import Tokens
from fuzzcall.engines.drivers.worker import (
    APIS,
    Diverted,
    ErrorReply,
    Forbidden,
    HarnessFault,
    Json,
    Script,
    Unsupported,
    named_event,
)

_ON_START = ctypes.CFUNCTYPE(None)
_END_OF_TOKEN = -1
# A handler's label grows with the models that it serves: "DeepSeek V3.2/V4", then "DeepSeek V3.2/V4/V4.1".
_HANDLER_LABEL = re.compile(r"Using specialized template: ([^/(\n]+)")
# Only the log has this cause: the exception loses its message on the way out.
_SYNTAX_ERROR = re.compile(r"common_chat_templates_init: error: (.+)")


class Driver:
    groups_tokens = False
    traced = ()

    def __init__(self, options: Json) -> None:
        self.version: str = options["version"]
        self.root: str = options["root"]
        self._bridge = ctypes.CDLL(options["library"])
        self._bridge.fuzzcall_open.restype = self._bridge.fuzzcall_answer.restype = ctypes.c_char_p

    def registry(self) -> Json:
        # It names no parser, because llama.cpp derives one from the template.
        return {"always_guided": True, "grammars": True, "apis": APIS}

    def open(self, model: Json) -> "_Handler":
        folder = Path(model["folder"])
        template = folder / "chat_template.jinja"
        if not template.exists():
            raise Unsupported(
                f"llama.cpp derives its parser from a chat template, and {model['slug']} has none."
            )
        tokens = Tokens(folder, model["stop_ids"])
        settings = {**tokens.vocabulary, "template": template.read_bytes().decode("utf-8-sig")}
        server = ctypes.c_void_p()
        status, lines = _read(self._bridge.fuzzcall_open(json.dumps(settings).encode(), ctypes.byref(server)))
        log = b"\n".join(lines).decode(errors="replace")
        if status["outcome"] != "answered":
            cause = logged[1] if (logged := _SYNTAX_ERROR.search(log)) else status["text"]
            raise Unsupported(f"llama.cpp cannot load the template of {model['slug']}: {cause}")
        return _Handler(self._bridge, server, tokens, _parser_name(log, model["family"]))


class _Handler:
    def __init__(self, bridge: ctypes.CDLL, server: ctypes.c_void_p, tokens: Tokens, parser: str) -> None:
        self._bridge, self._server, self._tokens = bridge, server, tokens
        self.parsers = {"tool": parser}

    def __call__(self, body: Json, script: Script) -> Json | Iterator[Json]:
        ids = [token_id for delta in script.deltas for token_id in delta]
        _divert_unless_faithful(body, ids)
        units = [self._tokens.spell(token_id) for token_id in ids]
        spelt = [unit for token in units for unit in (*token, _END_OF_TOKEN)]
        lines = self._bridge.fuzzcall_answer(
            self._server,
            script.api.encode(),
            json.dumps(body).encode(),
            (ctypes.c_int32 * len(spelt))(*spelt),
            ctypes.c_size_t(len(spelt)),
            ctypes.c_bool(script.finish == "stop"),
            ctypes.c_bool(script.guided),
            _ON_START(script.start),
        )
        status, replies = _read(lines)
        script.prompt = status["facts"].get("prompt")
        if (emitted := status["facts"].get("emitted")) is not None:
            raise Forbidden(bisect_right(list(accumulate(map(len, units))), emitted))
        if body.get("stream"):
            return _stream(status, replies)
        if status["outcome"] != "answered":
            _fail(status)
        reply: Json = json.loads(replies[0])
        return reply


def _divert_unless_faithful(body: Json, ids: list[int]) -> None:
    if body.get("stop") or body.get("stop_sequences"):
        raise Diverted("the bridge does not run the server's stop strings")
    if body.get("n", 1) > 1:
        raise Diverted("the bridge serves one choice")
    if isinstance(choice := body.get("tool_choice"), dict) and choice.keys() & {"function", "name"}:
        raise Diverted("the bridge does not force a named tool")
    if not ids:
        raise Diverted("the server emits at least one token")


def _read(lines: bytes) -> tuple[Json, list[bytes]]:
    first, *replies = lines.splitlines()
    status = json.loads(first)
    if status["outcome"] == "trapped":
        raise HarnessFault(f"this llama.cpp calls {status['text']}, which the bridge does not link")
    return status, replies


def _stream(status: Json, replies: list[bytes]) -> Iterator[Json]:
    for reply in replies:
        for event in json.loads(reply):
            yield named_event(event["event"], event["data"]) if "event" in event else event
    if status["outcome"] != "answered":
        _fail(status)


def _fail(status: Json) -> NoReturn:
    if status["outcome"] == "diverted":
        raise Diverted(status["text"])
    if status["text"] == "std::bad_alloc":
        raise MemoryError
    raise ErrorReply(_without_output(status["text"]))


def _without_output(error: str) -> str:
    """Errors about a diff quote the output, so that no two of them would read alike."""
    if error.startswith("Invalid diff: '"):
        return "Invalid diff: '...' not found at start of '...'"
    return error.partition("\n")[0] if error.startswith("Invalid diff") else error


def _parser_name(log: str, family: str) -> str:
    """The dedicated handler; else the autoparser, which generates a different parser for each family."""
    if label := _HANDLER_LABEL.search(log):
        return "-".join(label[1].lower().split())
    # Older trees pick Gemma 4's handler without a word.
    return "gemma4" if log.endswith("peg-gemma4") else f"autoparser-{family}"

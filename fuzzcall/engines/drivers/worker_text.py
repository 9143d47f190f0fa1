"""A base for the driver of a parser that reads text and has no server around it."""

import inspect
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fuzzcall.engines.drivers.worker import Diverted, Handler, Json, Script, Unsupported


class Reasoning(NamedTuple):
    text: str


class Call(NamedTuple):
    name: str
    arguments: Json | str
    """An object, or its JSON text."""


Part = str | Reasoning | Call
"""A piece of the reply. Plain text is content."""


class TextDriver:
    """Define `parse`. This class detokenizes the script, and writes the parts as OpenAI replies."""

    version = "0"
    groups_tokens = True
    families: tuple[str, ...] = ()
    """The families or formats that the parser reads; empty for all."""

    def __init__(self, options: Json) -> None:
        file = Path(inspect.getfile(type(self)))
        self.root = getattr(self, "root", str(file.parent))
        self.traced = getattr(self, "traced", (file.name,))

    def parse(self, deltas: Iterator[str], request: Json) -> Iterable[Part]:
        """Read the output, special tokens written out and the stop token left off.

        An unstreamed request has one delta. `request` is the OpenAI request body.
        """
        raise NotImplementedError

    def registry(self) -> Json:
        return {"tool": [], "reasoning": []}

    def open(self, model: Json) -> Handler:
        from tokenizers import Tokenizer

        file = Path(model["folder"], "tokenizer.json")
        if self.families and not {model["family"], model["slug"]} & set(self.families):
            raise Unsupported(f"The driver reads {', '.join(self.families)}, not {model['slug']}.")
        if not file.is_file():
            raise Unsupported(f"{model['slug']} has no tokenizer.json, which a text driver needs.")
        tokenizer = Tokenizer.from_file(str(file))

        def handler(body: Json, script: Script) -> Json | Iterator[Json]:
            if body.get("n", 1) > 1 or body.get("stop") or body.get("tool_choice") == "none":
                raise Diverted("n, stop and tool_choice are a server's work, not a parser's")
            texts = _detokenize(tokenizer, script)
            script.start()
            if body.get("stream"):
                return _chunks(self.parse(iter(texts), body), script.finish)
            return _body(self.parse(iter(["".join(texts)]), body), script.finish)

        return handler


def _detokenize(tokenizer: Any, script: Script) -> list[str]:
    """The text of each delta. Part of a character waits for the rest."""
    from tokenizers.decoders import DecodeStream

    deltas = script.deltas
    if script.finish == "stop":
        deltas = [*deltas[:-1], deltas[-1][:-1]]
    stream = DecodeStream(skip_special_tokens=False)
    texts = ["".join(stream.step(tokenizer, token) or "" for token in delta) for delta in deltas]
    # The stream also holds back a real U+FFFD at the very end.
    whole = tokenizer.decode([token for delta in deltas for token in delta], skip_special_tokens=False)
    return [text for text in (*texts, whole[sum(map(len, texts)) :]) if text]


def _wire_call(call: Call, index: int) -> Json:
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return {
        "id": f"call{index:05}",
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    }


def _finish_reason(finish: str, called: bool) -> str:
    return "tool_calls" if called and finish == "stop" else finish


def _body(parsed: Iterable[Part], finish: str) -> Json:
    parts = list(parsed)
    calls = [part for part in parts if isinstance(part, Call)]
    message = {
        "role": "assistant",
        "content": "".join(part for part in parts if isinstance(part, str)) or None,
        "reasoning_content": "".join(part.text for part in parts if isinstance(part, Reasoning)) or None,
        "tool_calls": [_wire_call(call, index) for index, call in enumerate(calls)] or None,
    }
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(finish, bool(calls))}
    return {"id": "reply", "object": "chat.completion", "created": 0, "model": "model", "choices": [choice]}


def _chunks(parts: Iterable[Part], finish: str) -> Iterator[Json]:
    calls = 0
    yield _chunk({"role": "assistant"})
    for part in parts:
        if isinstance(part, Call):
            yield _chunk({"tool_calls": [{"index": calls, **_wire_call(part, calls)}]})
            calls += 1
        else:
            yield _chunk(
                {"reasoning_content": part.text} if isinstance(part, Reasoning) else {"content": part}
            )
    yield _chunk({}, _finish_reason(finish, calls > 0))


def _chunk(delta: Json, finish_reason: str | None = None) -> Json:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {
        "id": "reply",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "model",
        "choices": [choice],
    }

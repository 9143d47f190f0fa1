"""Anthropic's Messages API."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from fuzzcall.apis.reading import NO_PARAMETERS, Faults, joined, objects, reply_of
from fuzzcall.values.arguments import strict_object
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Request
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.exchange import Response
from fuzzcall.values.reply import Reply, ReplyCall

PATH = "/v1/messages"

# The API wants both. They are large, so that neither ends a script.
_MOST_TOKENS, _THINKING_BUDGET = 64_000, 60_000
_FINISH = {"end_turn": "stop", "stop_sequence": "stop", "tool_use": "tool_calls", "max_tokens": "length"}
_DELTAS = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("thinking", "signature"),
    "input_json_delta": ("tool_use", "partial_json"),
}
"""For each type of delta, the type of block that it belongs in and the field that it adds to."""


def _blocks_of(turn: JsonObject) -> Iterator[JsonObject]:
    if reasoning := turn.get("reasoning_content"):
        yield {"type": "thinking", "thinking": reasoning, "signature": "signature"}
    if turn["content"]:
        yield {"type": "text", "text": turn["content"]}
    for call in turn.get("tool_calls", ()):
        name, text = call["function"]["name"], call["function"]["arguments"]
        yield {"type": "tool_use", "id": call["id"], "name": name, "input": json.loads(text)}


def _result(call_id: str, text: str) -> JsonObject:
    return {"type": "tool_result", "tool_use_id": call_id, "content": text}


def _turns(messages: list[JsonObject]) -> Iterator[JsonObject]:
    for role, run in groupby(messages, lambda message: message["role"]):
        if role == "tool":
            yield {
                "role": "user",
                "content": [_result(each["tool_call_id"], each["content"]) for each in run],
            }
        elif role == "assistant":
            yield from ({"role": role, "content": list(_blocks_of(each))} for each in run)
        elif role == "user":
            yield from run
        else:
            raise DiscardError("Messages takes system text only at the start")


def body(as_chat: JsonObject, request: Request) -> JsonObject:
    if request.n > 1:
        raise DiscardError("Messages has one choice")
    system = list(takewhile(lambda message: message["role"] == "system", as_chat["messages"]))
    turns = list(_turns(as_chat["messages"][len(system) :]))
    written: JsonObject = {"messages": turns, "max_tokens": _MOST_TOKENS, "stream": as_chat["stream"]}
    if system:
        written["system"] = "\n\n".join(message["content"] for message in system)
    if request.tools:
        written["tools"] = [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.parameters or NO_PARAMETERS,
            }
            | ({"strict": True} if request.strict else {})
            for tool in request.tools
        ]
        choice = as_chat["tool_choice"]
        written["tool_choice"] = (
            {"type": "tool", "name": choice["function"]["name"]}
            if request.tool_choice == "named"
            else {"type": "any" if choice == "required" else choice}
        )
    if request.stop:
        written["stop_sequences"] = list(request.stop)
    if kwargs := as_chat.get("chat_template_kwargs"):
        # Some engines read only the one, and some only the other.
        written["chat_template_kwargs"] = kwargs
        enabled = {"type": "enabled", "budget_tokens": _THINKING_BUDGET}
        written["thinking"] = enabled if request.thinking else {"type": "disabled"}
    return written


def extended(body: JsonObject, text: str, limit: int) -> JsonObject:
    *earlier, last = body["messages"]
    if isinstance(content := last["content"], str):
        content += text
    else:
        content = [*content[:-1], {**content[-1], "content": content[-1]["content"] + text}]
    return {**body, "messages": [*earlier, {**last, "content": content}], "max_tokens": limit}


@dataclass
class _Stream:
    """Follows a stream by the documented order: one block at a time, numbered from 0, inside one message."""

    faults: Faults
    blocks: dict[object, JsonObject] = field(default_factory=dict)
    open: set[object] = field(default_factory=set)
    stop_reason: str | None = None

    def add(self, event: JsonObject) -> None:
        kind, index, faults = str(event.get("type")), event.get("index"), self.faults
        if "sse_event" in event:
            faults.note("missing_field", f"{kind} is not sent under its own event name, so the SDK skips it")
        if kind == "content_block_start":
            if self.open:
                faults.note("event_order", "a block starts before the one before it has stopped")
            if index != len(self.blocks):
                faults.note("event_index", f"block number {len(self.blocks)} has the index {index}")
            self.blocks[object() if index in self.blocks else index] = dict(event.get("content_block") or {})
            self.open.add(index)
        elif kind in ("content_block_delta", "content_block_stop"):
            if index not in self.open:
                faults.note("event_order", f"{kind} is for a block that is not open")
            if kind == "content_block_stop":
                self.open.discard(index)
            elif index in self.blocks:
                self._extend(self.blocks[index], event.get("delta") or {})
        elif kind == "message_delta":
            if self.open:
                faults.note("event_order", "the message ends inside a block")
            self.stop_reason = (event.get("delta") or {}).get("stop_reason") or self.stop_reason

    def _extend(self, block: JsonObject, delta: JsonObject) -> None:
        if (kind := delta.get("type")) in _DELTAS:
            belongs_in, name = _DELTAS[kind]
            if block.get("type") != belongs_in:
                self.faults.note("event_order", f"{kind} is for a {block.get('type')} block")
            block[name] = (block.get(name) or "") + str(delta.get(name) or "")


def _message(response: Response, faults: Faults) -> tuple[list[JsonObject], str | None]:
    """The blocks and the stop reason."""
    if response.chunks is None:
        whole = response.body or {}
        return objects(whole.get("content")), whole.get("stop_reason")
    stream, events = _Stream(faults), [each for each in response.chunks if each.get("type") != "ping"]
    for event in events:
        stream.add(event)
    kinds = [event.get("type") for event in events]
    if kinds[:1] != ["message_start"] or kinds.count("message_start") > 1:
        faults.note("event_order", "the stream does not begin with its one message_start")
    if kinds[-2:] != ["message_delta", "message_stop"]:
        faults.note("event_order", "the stream does not end with message_delta and message_stop")
    return list(stream.blocks.values()), stream.stop_reason


def _call(block: JsonObject, is_cut: bool) -> ReplyCall:
    # The deltas' own text, because the SDK completes cut JSON in silence.
    text = block.get("partial_json") or json.dumps(block.get("input") or {}, ensure_ascii=False)
    return ReplyCall(
        name=str(block.get("name") or ""),
        text=text,
        arguments=strict_object(text),
        id=str(block.get("id") or ""),
        status="incomplete" if is_cut else "",
    )


def read(response: Response, request: Request) -> list[Reply]:
    faults = Faults()
    blocks, stop_reason = _message(response, faults)
    thoughts, texts, uses = (
        [b for b in blocks if b.get("type") == t] for t in ("thinking", "text", "tool_use")
    )
    for thought in thoughts:
        faults.require(thought, "signature")
    # `input` is always an object, so only the stop reason can say that the last block is unfinished.
    calls = tuple(_call(use, stop_reason == "max_tokens" and use is blocks[-1]) for use in uses)
    faults.require_distinct([call.id for call in calls])
    prose = {"reasoning": joined(thoughts, "thinking"), "content": joined(texts, "text")}
    return [
        reply_of(response, faults, **prose, calls=calls, finish=_FINISH.get(stop_reason or "", stop_reason))
    ]


def continued(body: JsonObject, response: Response, results: list[str]) -> JsonObject:
    blocks = [dict(block) for block in _message(response, Faults())[0]]
    uses = [block for block in blocks if block.get("type") == "tool_use"]
    for use in uses:
        use["input"] = _call(use, False).arguments
        use.pop("partial_json", None)
    answer = [_result(use["id"], text) for use, text in zip(uses, results, strict=False)] or results[0]
    turns = [{"role": "assistant", "content": blocks}, {"role": "user", "content": answer}]
    return {**body, "messages": [*body["messages"], *turns]}

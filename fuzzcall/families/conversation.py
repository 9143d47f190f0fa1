"""Conversations as an OpenAI client sends them."""

import json
from collections.abc import Iterator, Sequence
from typing import Protocol

from fuzzcall.families.profile import Dialect, Profile
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Message, Request, Turn

QUESTION = "Help me."
_UNKNOWN_CALL = "call99999"


class _HasProfile(Protocol):
    @property
    def profile(self) -> Profile: ...


def _given(turns: Sequence[Turn], format: _HasProfile) -> Iterator[JsonObject]:
    calls_so_far = 0
    unanswered: list[JsonObject] = []
    for each in turns:
        if each.role == "assistant":
            assistant, *unanswered = turn(each, format, calls_so_far)
            calls_so_far += len(each.calls)
            yield assistant
        elif each.role == "tool":
            call = unanswered.pop(0) if unanswered else {"role": "tool", "tool_call_id": _UNKNOWN_CALL}
            yield call | {"content": each.content}
        else:
            yield {"role": each.role, "content": each.content}


def messages(request: Request, format: _HasProfile) -> list[JsonObject]:
    """The request's messages, history included."""
    wire = list(_given(request.messages, format)) or [{"role": "user", "content": QUESTION}]
    calls_so_far = sum(len(each.calls) for each in request.messages)
    for earlier in request.history:
        wire += turn(earlier, format, calls_so_far)
        calls_so_far += len(earlier.calls)
        if earlier.calls:
            # Some formats refuse a user turn straight after a tool's result.
            wire.append({"role": "assistant", "content": "Done."})
        wire.append({"role": "user", "content": "Go on."})
    return wire


def turn(message: Message, format: _HasProfile, calls_so_far: int = 0) -> list[JsonObject]:
    """The assistant's turn, then one result for each of its calls."""
    return wire_turn(message, format.profile.dialect, calls_so_far)


def wire_turn(message: Message, dialect: Dialect, calls_so_far: int = 0) -> list[JsonObject]:
    assistant: JsonObject = {"role": "assistant", "content": message.content}
    if message.reasoning and dialect.reasons != "never":
        assistant["reasoning_content"] = message.reasoning
    results = []
    for index, call in enumerate(message.calls, calls_so_far):
        call_id = dialect.call_id.format(name=call.name, index=index)
        function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
        assistant.setdefault("tool_calls", []).append(
            {"id": call_id, "type": "function", "function": function}
        )
        results.append({"role": "tool", "tool_call_id": call_id, "name": call.name, "content": "ok"})
    return [assistant, *results]

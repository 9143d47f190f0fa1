"""Conversations as an OpenAI client sends them."""

import json
from typing import Protocol

from fuzzcall.families.profile import Dialect, Profile
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Message, Request

QUESTION = "Help me."


class _HasProfile(Protocol):
    @property
    def profile(self) -> Profile: ...


def messages(request: Request, format: _HasProfile) -> list[JsonObject]:
    """The request's messages, history included. The last is the user's."""
    wire: list[JsonObject] = [{"role": "user", "content": QUESTION}]
    calls_so_far = 0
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

"""Requests of Messages and Responses, as people save them, rewritten as requests of Chat Completions."""

from collections.abc import Iterator, Sequence
from typing import Any

from fuzzcall.apis.reading import joined, objects
from fuzzcall.apis.responses_events import is_call, text_of
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import CUSTOM_INPUT, Tool
from fuzzcall.values.exchange import Api

READ: dict[str | None, Api] = {None: "chat", "Messages": "messages", "Responses": "responses"}
"""By the name that `other_api` gives."""


def _text(content: Any) -> str:
    return (
        content
        if isinstance(content, str)
        else "\n".join(str(p["text"]) for p in objects(content) if "text" in p)
    )


def _of_messages(body: JsonObject) -> Iterator[JsonObject]:
    for message in objects(body.get("messages")):
        blocks = objects(content := message.get("content"))
        for result in (block for block in blocks if block.get("type") == "tool_result"):
            yield {
                "role": "tool",
                "tool_call_id": result.get("tool_use_id"),
                "content": _text(result.get("content")),
            }
        calls = [
            {**block, "arguments": block.get("input")} for block in blocks if block.get("type") == "tool_use"
        ]
        turn = {"content": _text(content), "reasoning": joined(blocks, "thinking"), "tool_calls": calls}
        if any(turn.values()) or not blocks:
            yield {"role": message.get("role"), **turn}


def _full_name(item: JsonObject, tools: Sequence[Tool]) -> Any:
    named = item.get("namespace") or "", item.get("name")
    return next((tool.name for tool in tools if (tool.namespace, tool.own_name) == named), item.get("name"))


def _of_responses(body: JsonObject, tools: Sequence[Tool]) -> list[JsonObject]:
    given = body.get("input")
    turns: list[JsonObject] = []
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else objects(given):
        kind, role = str(item.get("type")), item.get("role")
        if kind.endswith("_call_output"):
            turns.append(
                {"role": "tool", "tool_call_id": item.get("call_id"), "content": _text(item.get("output"))}
            )
        elif role not in (None, "assistant"):
            turns.append({"role": role, "content": _text(item.get("content"))})
        elif role or kind == "reasoning" or is_call(item):
            if not turns or turns[-1]["role"] != "assistant":
                turns.append({"role": "assistant", "content": "", "reasoning": "", "tool_calls": []})
            if is_call(item):
                arguments = (
                    item.get("arguments") if kind == "function_call" else {CUSTOM_INPUT: text_of(item)}
                )
                call = {"id": item.get("call_id"), "name": _full_name(item, tools), "arguments": arguments}
                turns[-1]["tool_calls"].append(call)
            else:
                turns[-1]["content" if role else "reasoning"] += _text(
                    item.get("content") or item.get("summary")
                )
    return turns


def as_chat(body: JsonObject, api: Api, tools: Sequence[Tool]) -> JsonObject:
    system = _text(body.get("system" if api == "messages" else "instructions"))
    turns = list(_of_messages(body)) if api == "messages" else _of_responses(body, tools)
    choice, thinking, reasoning = body.get("tool_choice"), body.get("thinking"), body.get("reasoning")
    if isinstance(choice, dict) and "name" not in choice:
        choice = {"any": "required", "none": "none"}.get(str(choice.get("type")), "auto")
    return {
        "model": body.get("model"),
        "messages": [*[{"role": "system", "content": system}] * bool(system), *turns],
        "tool_choice": choice,
        "stop": body.get("stop_sequences"),
        "chat_template_kwargs": body.get("chat_template_kwargs"),
        "think": thinking.get("type") != "disabled" if isinstance(thinking, dict) else None,
        "reasoning_effort": reasoning.get("effort") if isinstance(reasoning, dict) else None,
    }

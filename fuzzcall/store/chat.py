"""Requests, messages and responses of Chat Completions, as people save them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import AliasChoices, ConfigDict, Field

from fuzzcall.families.profile import Dialect
from fuzzcall.store.files import validated
from fuzzcall.store.other_apis import READ, as_chat
from fuzzcall.values.arguments import strict_object
from fuzzcall.values.base import JsonObject, Value
from fuzzcall.values.case import Call, Message, Request, Tool, Turn
from fuzzcall.values.errors import FuzzcallError

_ANSWER_PARTS = ("call", "content", "think")
_REQUEST_KEYS = {
    "messages",
    "model",
    "tool_choice",
    "chat_template_kwargs",
    "stop",
    "input",
    "contents",
    "prompt",
}
_OTHER_APIS_BLOCKS = ("tool_use", "tool_result", "toolUse", "toolResult")


class _Wire(Value):
    model_config = ConfigDict(extra="ignore")


class _Function(_Wire):
    name: str = ""
    arguments: str | JsonObject | None = Field(
        None, validation_alias=AliasChoices("arguments", "parameters", "args")
    )


class _Call(_Function):
    """Its name and arguments may be written with no `function` around them."""

    id: str | int | None = None
    function: _Function | None = None

    def read(self) -> tuple[str, JsonObject | None]:
        function = self.function or self
        given = function.arguments or {}
        return function.name, strict_object(given) if isinstance(given, str) else given


class _Message(_Wire):
    role: str = "assistant"
    content: str | list[JsonObject] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | int | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(str(part["text"]) for part in self.content if "text" in part)
        return self.content or ""

    def read(self) -> Message:
        calls = (
            Call(name=name, arguments=given or {}) for name, given in map(_Call.read, self.tool_calls or ())
        )
        reasoning = self.reasoning_content or self.reasoning or ""
        return Message(reasoning=reasoning, content=self.text, calls=tuple(calls))


class _Body(_Wire):
    model: str | None = None
    messages: list[_Message] | None = None
    tool_choice: Literal["auto", "none", "required"] | JsonObject | None = None
    stop: str | list[str] | None = None
    n: int | None = None
    chat_template_kwargs: JsonObject | None = None
    reasoning_effort: str | None = None
    think: bool | str | None = None


@dataclass(frozen=True)
class Asked:
    """A request, before its format is known."""

    request: Request
    model: str | None = None
    template_kwargs: JsonObject | None = None
    """None when only tools were given, so that nothing is known of the thinking switch."""

    def thinking(self, dialect: Dialect) -> bool | None:
        given = self.template_kwargs or {}
        for mode, kwargs in ((True, dialect.thinking_on), (False, dialect.thinking_off)):
            if any(given.get(key) == value for key, value in kwargs.items()):
                return mode
        # Another family's switch does nothing in this one's template, but servers translate their own.
        switch = given.get("think")
        return switch if isinstance(switch, bool) and (dialect.thinking_on or dialect.thinking_off) else None


def request_in(data: Any) -> JsonObject | None:
    """A request's body, which logs and batch files keep under a key, and sometimes as a string."""
    for key in ("request", "body"):
        if isinstance(data, dict) and isinstance(inner := data.get(key), dict | str):
            data = strict_object(inner) if isinstance(inner, str) else inner
    return data if isinstance(data, dict) and data.keys() & _REQUEST_KEYS else None


def other_api(body: JsonObject) -> str | None:
    """The name of the API that a request is for, unless that is Chat Completions."""
    if not isinstance(body.get("messages"), list):
        names = {"input": "Responses", "contents": "Gemini", "prompt": "Completions"}
        return next((name for key, name in names.items() if key in body), None)
    tools = body["tools"] if isinstance(body.get("tools"), list) else []
    contents = (each.get("content") for each in body["messages"] if isinstance(each, dict))
    blocks = [
        block for each in contents if isinstance(each, list) for block in each if isinstance(block, dict)
    ]
    if "toolConfig" in body:
        return "Bedrock"
    anthropic = any(isinstance(tool, dict) and "input_schema" in tool for tool in tools)
    if anthropic or "system" in body or any(block.get("type") in _OTHER_APIS_BLOCKS for block in blocks):
        return "Messages"
    return None


def _turns(messages: list[_Message], where: str) -> Iterator[Turn]:
    results: dict[str | int | None, _Message] = {}
    asked: list[str | int | None] = []
    for position, each in enumerate(messages):
        role = each.role.lower()
        if role == "assistant":
            asked = [call.id for call in each.tool_calls or ()]
            following = messages[position + 1 : position + 1 + len(asked)]
            results = {result.tool_call_id: result for result in following}
        elif role == "tool" and asked and (wanted := asked.pop(0)) is not None:
            each = results.get(wanted, each)  # Results may come in any order, and turns have no ids.
        fields = {**dict(each.read()), "role": "tool" if role == "function" else role}
        yield validated(Turn, fields, f"{where}: messages.{position}")


def asked_by(body: JsonObject, tools: tuple[Tool, ...], where: str) -> Asked:
    """All of a request that bears on parsing. The Python client keeps some of it under `extra_body`."""
    extra = body.get("extra_body")
    api, body = READ[other_api(body)], body | (extra if isinstance(extra, dict) else {})
    wire = validated(_Body, body if api == "chat" else as_chat(body, api, tools), where)
    turns = tuple(_turns(wire.messages or [], where))
    if turns and turns[-1].role == "assistant":
        raise FuzzcallError(
            f"{where}: its last message is the assistant's. End it before the model's answer."
        )
    choice: Any = wire.tool_choice or "auto"
    if isinstance(choice, dict):
        function = choice["function"] if isinstance(choice.get("function"), dict) else choice
        if not any(tool.name == function.get("name") for tool in tools):
            raise FuzzcallError(f"{where}: tool_choice names none of its tools. Fix that field.")
        # With no expected call, `named` forces the first tool.
        choice, tools = "named", tuple(sorted(tools, key=lambda tool: tool.name != function["name"]))
    request = Request(
        tools=tools,
        tool_choice=choice if tools else "auto",
        messages=turns,
        api=api,
        stop=tuple(filter(None, [wire.stop] if isinstance(wire.stop, str) else wire.stop or ())),
        n=min(max(wire.n or 1, 1), 2),  # Two choices show whatever more would.
    )
    switch = False if wire.reasoning_effort == "none" else wire.think
    given = {"think": switch, "reasoning_effort": wire.reasoning_effort, **(wire.chat_template_kwargs or {})}
    whole = wire.messages is not None or wire.chat_template_kwargs is not None
    return Asked(request, wire.model, given if whole else None)


def answer_in(data: Any, where: str) -> tuple[Message, bool]:
    """The message in an assistant message, a choice or a whole response, and whether it was cut."""
    cut = False
    for key in ("expected", "response", "choices", "message"):
        if isinstance(data, dict) and isinstance(data.get(key), dict | list):
            cut, data = data.get("finish_reason") == "length", data[key]
        if isinstance(data, list) and len(data) == 1:
            data = data[0]
    if not isinstance(data, dict) or not data.keys() & {
        "content",
        "tool_calls",
        "reasoning",
        "reasoning_content",
    }:
        raise FuzzcallError(
            f"{where}: holds no assistant message. Write an object with `content` or `tool_calls`."
        )
    for key, value in data.items():
        # Otherwise the answer would silently lack a part, and the engine be blamed for having it.
        if value and key not in _Message.model_fields and any(part in key.lower() for part in _ANSWER_PARTS):
            raise FuzzcallError(
                f"{where}: unknown key {key!r}. Write content, reasoning_content or tool_calls."
            )
    message = validated(_Message, data, where)
    if message.role.lower() != "assistant":
        raise FuzzcallError(f"{where}: its role is {message.role}. Give the assistant's message.")
    if isinstance(message.content, list) and any("text" not in part for part in message.content):
        raise FuzzcallError(
            f"{where}: its content is not text. Write calls under `tool_calls`, as OpenAI does."
        )
    for number, call in enumerate(message.tool_calls or (), 1):
        name, arguments = call.read()
        if not name or arguments is None:
            raise FuzzcallError(
                f"{where}: call {number} needs a `name`, and `arguments` that are a JSON object. Fix it."
            )
    return message.read(), cut

"""A conversation in which each payload is a label of its own, so that it can be found in any prompt."""

import json
import re
from collections.abc import Iterator
from itertools import count

from fuzzcall.families import conversation
from fuzzcall.families.format import Format
from fuzzcall.values.arguments import rebuild
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import CUSTOM_INPUT, Call, Message, Request, Tool, Turn

LABEL = re.compile(r"zq\d{4}[a-z]")
"""The last letter says what it stands for."""
TOOL, NAME, REASONING, TEXT = "d", "n", "r", "t"


class Labeller:
    def __init__(self, request: Request, format: Format) -> None:
        self._numbers = count()
        self._tools = {tool.name: self._tool(tool) for tool in request.tools}
        turns = tuple(map(self._turn, conversation.messages(request, format)))
        tools = tuple(self._tools.values())
        self.request = request.but(tools=tools, messages=turns, history=(), stop=(), n=1)

    def label(self, kind: str = TEXT) -> str:
        return f"zq{next(self._numbers):04}{kind}"

    def message(self, message: Message) -> Message:
        """Its calls fit their tools, so any parser should read them."""
        return Message(
            reasoning=message.reasoning and self.label(REASONING),
            content=message.content and self.label(),
            calls=tuple(map(self._call, message.calls)),
        )

    def _tool(self, tool: Tool) -> Tool:
        key = CUSTOM_INPUT if tool.custom else self.label(TOOL)
        return tool.but(
            name=tool.name.removesuffix(tool.own_name) + self.label(NAME),
            description=self.label(TOOL),
            parameters={"type": "object", "properties": {key: {"type": "string"}}},
        )

    def _call(self, call: Call) -> Call:
        tool = self._tools.get(call.name) or self._tool(Tool(name=call.name))
        return Call(
            name=tool.name, arguments={key: self.label() for key in (tool.parameters or {})["properties"]}
        )

    def _earlier_calls(self, wire: JsonObject) -> Iterator[Call]:
        """They keep their other types of value, which an engine has to convert."""
        for function in (call["function"] for call in wire.get("tool_calls", ())):
            call = self._call(Call(name=function["name"]))
            others = {k: v for k, v in json.loads(function["arguments"]).items() if not isinstance(v, str)}
            others = rebuild(
                others, lambda v: self.label() if isinstance(v, str) else v, lambda _: self.label()
            )
            yield call if CUSTOM_INPUT in call.arguments else call.but(arguments=call.arguments | others)

    def _turn(self, wire: JsonObject) -> Turn:
        prose = self.message(Message(reasoning=wire.get("reasoning_content", ""), content=wire["content"]))
        return Turn(role=wire["role"], **dict(prose.but(calls=tuple(self._earlier_calls(wire)))))

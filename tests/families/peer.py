"""The fixtures inside the installed canitoolcall package."""

import json
from importlib.resources import files
from pathlib import Path

from fuzzcall.values.case import Call, Message, Request, Tool

FOLDER = Path(str(files("canitoolcall") / "_data" / "fixtures"))
FIXTURES = [
    json.loads(line) for file in sorted(FOLDER.glob("*/*.jsonl")) for line in file.read_bytes().splitlines()
]


def request_of(fixture):
    tools = tuple(Tool(**tool["function"]) for tool in fixture["tools"])
    return Request(tools=tools, thinking=fixture.get("thinking"))


def message_of(fixture):
    expected = fixture["expected"]
    return Message(
        reasoning=expected.get("reasoning_content") or "",
        content=expected.get("content") or "",
        calls=tuple(Call(name=call["name"], arguments=call["arguments"]) for call in expected["tool_calls"]),
    )

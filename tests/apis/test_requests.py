"""A request that fuzzcall writes in an API is read back, as a saved one would be, as the same request."""

import pytest

from fuzzcall.apis.dialects import DIALECTS
from fuzzcall.families import catalog, conversation
from fuzzcall.store.files import dumps
from fuzzcall.store.tools import read_request, read_tools
from fuzzcall.values.case import Call, Request, Tool, Turn

TEXT = {"type": "object", "properties": {"input": {"type": "string"}}}
FREE_TEXT = TEXT | {"required": ["input"], "additionalProperties": False}
PLAIN = (Tool(name="ns__f", parameters=TEXT), Tool(name="patch", parameters=FREE_TEXT))
SPECIAL = (PLAIN[0].but(namespace="ns"), PLAIN[1].but(custom=True))
CALLS = tuple(Call(name=tool.name, arguments={"input": "x"}) for tool in PLAIN)
TURNS = (
    Turn(role="system", content="Be brief."),
    Turn(role="user", content="Help."),
    Turn(role="assistant", reasoning="Hm.", content="On it.", calls=CALLS),
    Turn(role="tool", content="one"),
    Turn(role="tool", content="two"),
)


def saved(tmp_path, request):
    messages = conversation.messages(request, catalog.load("qwen3-xml/qwen3.5"))
    tools = [tool.wire() for tool in request.tools]
    as_chat = {"messages": messages, "tools": tools, "tool_choice": request.tool_choice, "stream": False}
    (path := tmp_path / "request.json").write_text(dumps(DIALECTS[request.api].body(as_chat, request)))
    return str(path)


@pytest.mark.parametrize(("api", "tools"), [("chat", PLAIN), ("messages", PLAIN), ("responses", SPECIAL)])
def test_a_whole_conversation_survives(tmp_path, api, tools):
    request = Request(api=api, tools=tools, messages=TURNS, tool_choice="required")
    assert read_request(saved(tmp_path, request), pytest.fail).request == request


def test_a_tools_file_keeps_namespaces_and_custom_tools(tmp_path):
    toolbox = read_tools(saved(tmp_path, Request(api="responses", tools=SPECIAL)), pytest.fail)
    assert toolbox.tools == SPECIAL
    assert all(list(each) == ["input"] for each in toolbox.arguments["patch"])


def test_a_function_tool_is_described_as_stored_campaigns_know_it():
    assert repr(Tool(name="f")) == "Tool(name='f', description='', parameters=None)"

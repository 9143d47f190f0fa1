"""Jobs for the tests of real servers."""

import json
from functools import cache

import pytest

from fuzzcall.families import conversation
from fuzzcall.values.case import Call, Message, Request, Tool
from fuzzcall.values.exchange import Job
from tests.servers import installed

TOOL = Tool(
    name="note",
    description="Keep a note",
    parameters={"type": "object", "properties": {"text": {"type": "string"}, "rank": {"type": "integer"}}},
)
CALL = Call(name="note", arguments={"text": "café 中 it's $HOME", "rank": 7})
CALLING = Message(calls=(CALL,))
QWEN = "qwen3-hermes/qwen3-hybrid"


@cache
def needs(server):
    reason = f"{server} is not installed: run .ci/servers FOLDER and add FOLDER/bin to PATH"
    return pytest.mark.skipif(not installed(server), reason=reason)


def job(format, message=CALLING, thinking=None, edit=str, cut=None, **body):
    request = Request(tools=(TOOL,), thinking=thinking)
    output, stop = format.render(request, message)
    ids, _ = format.encode(edit(output) + stop)
    body = {
        "messages": conversation.messages(request, format),
        "tools": [TOOL.wire()],
        "stream": False,
        **body,
    }
    if kwargs := format.template_kwargs(thinking):
        body["chat_template_kwargs"] = kwargs
    return Job(body, [[token] for token in ids[:cut]], "stop" if cut is None else "length")


def message_of(body):
    return body["choices"][0]["message"]


def calls_of(body):
    functions = [call["function"] for call in message_of(body).get("tool_calls") or ()]
    return tuple(Call(name=each["name"], arguments=json.loads(each["arguments"])) for each in functions)


def streamed_arguments(response):
    deltas = [choice["delta"] for chunk in response.chunks for choice in chunk["choices"]]
    calls = [call for delta in deltas for call in delta.get("tool_calls") or ()]
    return json.loads("".join(call["function"].get("arguments", "") for call in calls))


def broken(output):
    return output.replace("7", "]<7")

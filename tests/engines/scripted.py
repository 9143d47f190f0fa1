"""One well-formed call, as a job for any format."""

import json

from fuzzcall.families import conversation
from fuzzcall.values.case import Call, Message, Request, Tool
from fuzzcall.values.exchange import Job

TOOL = Tool(name="weather", parameters={"type": "object", "properties": {"city": {"type": "string"}}})
REQUEST = Request(tools=(TOOL,), thinking=True)
CALL = Call(name="weather", arguments={"city": "Zürich 🌧"})


def call_job(format, stream=False, cut=None, text=None, trace=False, **fields):
    rendered, stop = format.render(REQUEST, Message(reasoning="Look it up.", calls=(CALL,)))
    ids = format.encode((text or rendered) + stop)[0][:cut]
    body = {
        "messages": conversation.messages(REQUEST, format),
        "tools": [TOOL.wire()],
        "chat_template_kwargs": format.template_kwargs(True),
        "stream": stream,
        **fields,
    }
    return Job(body, [[token] for token in ids], "stop" if cut is None else "length", trace=trace)


def choices(response):
    assert response.outcome == "answered", response
    return [choice for reply in response.chunks or [response.body] for choice in reply["choices"]]


def whole_calls(response):
    """The calls of an engine that sends each in one piece."""
    parts = [choice.get("delta") or choice.get("message") or {} for choice in choices(response)]
    functions = [call["function"] for part in parts for call in part.get("tool_calls") or ()]
    return [Call(name=each["name"], arguments=json.loads(each["arguments"])) for each in functions]

"""Send one output through an engine, and put the reply together as a client would."""

from fuzzcall.families import conversation
from fuzzcall.values.exchange import Job


def reply(endpoint, format, request, text, stream=False, finish="stop"):
    """`text` includes its stop token. Call ids are left out, because they are random."""
    body = {
        "messages": conversation.messages(request, format),
        "tools": [tool.wire() for tool in request.tools],
        "stream": stream,
    }
    if kwargs := format.template_kwargs(request.thinking):
        body["chat_template_kwargs"] = kwargs
    response = endpoint.run(Job(body, [[each] for each in format.encode(text)[0]], finish, cpu_limit=30))
    if response.outcome != "answered":
        return {"outcome": response.outcome}
    choices = [choice for chunk in response.chunks or [response.body] for choice in chunk["choices"]]
    deltas = [choice["delta" if stream else "message"] for choice in choices]
    calls = {}
    for delta in deltas:
        for position, call in enumerate(delta.get("tool_calls") or []):
            for key, text in (call.get("function") or {}).items():
                slot = (call.get("index", position), key)
                calls[slot] = calls.get(slot, "") + (text or "")
    return {
        "outcome": response.outcome,
        "calls": calls,
        "finish": choices[-1]["finish_reason"],
        **{key: "".join(delta.get(key) or "" for delta in deltas) for key in ("content", "reasoning")},
    }

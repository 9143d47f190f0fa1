"""OpenAI's Responses API."""

import json
from collections.abc import Iterator

from fuzzcall.apis.reading import NO_PARAMETERS, Faults, objects, reply_of
from fuzzcall.apis.responses_events import Stream, is_call, text_of
from fuzzcall.values.arguments import strict_object
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import CUSTOM_INPUT, Request, Tool
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.exchange import Response
from fuzzcall.values.reply import Reply, ReplyCall

PATH = "/v1/responses"


def _tool_named(request: Request, name: str) -> Tool:
    return next((tool for tool in request.tools if tool.name == name), Tool(name=name))


def _declared(tool: Tool, strict: bool) -> JsonObject:
    named = {"name": tool.own_name, "description": tool.description}
    if tool.custom:
        return {"type": "custom", **named}
    return {"type": "function", **named, "parameters": tool.parameters or NO_PARAMETERS, "strict": strict}


def _tools(request: Request) -> list[JsonObject]:
    listed: list[JsonObject] = []
    members: dict[str, list[JsonObject]] = {}
    for tool in request.tools:
        if (name := tool.namespace) and name not in members:
            listed.append({"type": "namespace", "name": name, "description": "Tools.", "tools": []})
            members[name] = listed[-1]["tools"]
        members.get(name, listed).append(_declared(tool, request.strict))
    return listed


def _call_item(call: JsonObject, request: Request) -> JsonObject:
    tool, text = _tool_named(request, call["function"]["name"]), call["function"]["arguments"]
    item = {"call_id": call["id"], "name": tool.own_name} | (
        {"namespace": tool.namespace} if tool.namespace else {}
    )
    if tool.custom:
        return {"type": "custom_tool_call", **item, "input": str(json.loads(text).get(CUSTOM_INPUT, ""))}
    return {"type": "function_call", **item, "arguments": text}


def _result(call: JsonObject, text: str) -> JsonObject:
    return {"type": f"{call['type']}_output", "call_id": call.get("call_id"), "output": text}


def _input(messages: list[JsonObject], request: Request) -> Iterator[JsonObject]:
    calls: dict[str, JsonObject] = {}
    for number, message in enumerate(messages):
        role, content = message["role"], message["content"]
        if role == "tool":
            unknown = {"type": "function_call", "call_id": message["tool_call_id"]}
            yield _result(calls.get(message["tool_call_id"], unknown), content)
        elif role != "assistant":
            yield {"type": "message", **message}
        else:
            if reasoning := message.get("reasoning_content"):
                thought = {"type": "reasoning_text", "text": reasoning}
                yield {"type": "reasoning", "id": f"rs_{number}", "summary": [], "content": [thought]}
            if content:
                said = {"type": "output_text", "text": content, "annotations": []}
                yield {
                    "type": "message",
                    "id": f"msg_{number}",
                    "role": role,
                    "status": "completed",
                    "content": [said],
                }
            for call in message.get("tool_calls", ()):
                calls[call["id"]] = _call_item(call, request)
                yield calls[call["id"]]


def body(as_chat: JsonObject, request: Request) -> JsonObject:
    if request.n > 1 or request.stop:
        raise DiscardError("Responses has one choice and no stop strings")
    first, *rest = messages = as_chat["messages"]
    written: JsonObject = {"stream": as_chat["stream"], "store": False}
    if first["role"] == "system" and rest:
        written["instructions"], messages = first["content"], rest
    written["input"] = list(_input(messages, request))
    if request.tools:
        written |= {"tools": _tools(request), "tool_choice": as_chat["tool_choice"]}
    if request.forces_call and request.tool_choice == "named":
        tool = _tool_named(request, as_chat["tool_choice"]["function"]["name"])
        if tool.namespace:
            raise DiscardError("Responses cannot force a tool in a namespace")
        written["tool_choice"] = {"type": "custom" if tool.custom else "function", "name": tool.name}
    if kwargs := as_chat.get("chat_template_kwargs"):
        written["chat_template_kwargs"] = kwargs
    return written


def extended(body: JsonObject, text: str, limit: int) -> JsonObject:
    *earlier, last = body["input"]
    field = "output" if "output" in last else "content"
    return {**body, "input": [*earlier, {**last, field: last[field] + text}], "max_output_tokens": limit}


def _call(item: JsonObject, request: Request, faults: Faults) -> ReplyCall:
    """Under the name, and with the arguments, that the model wrote."""
    name, is_custom = str(item.get("name") or ""), item["type"] == "custom_tool_call"
    namespace = item.get("namespace") or ""
    listed = (tool for tool in request.tools if (tool.namespace, tool.own_name) == (namespace, name))
    tool = next(listed, None) or _tool_named(request, name)
    if (tool.namespace, tool.custom) != (namespace, is_custom) and tool in request.tools:
        where = f"in the namespace {namespace}" if namespace else "with no namespace"
        faults.note("wrong_item", f"it is a {item['type']} named {name}, {where}")
    text = json.dumps({CUSTOM_INPUT: text_of(item)}, ensure_ascii=False) if is_custom else text_of(item)
    status = item.get("status")
    return ReplyCall(
        name=tool.name,
        text=text,
        arguments=strict_object(text),
        id=str(item.get("call_id") or ""),
        status="" if not status else "completed" if status == "completed" else "incomplete",
    )


def _reply(
    response: Response, items: list[JsonObject], status: object, request: Request, faults: Faults
) -> Reply:
    calls = tuple(_call(item, request, faults) for item in items if is_call(item))
    if (
        status == "incomplete"
        and calls
        and items[-1].get("type") == "custom_tool_call"
        and not calls[-1].status
    ):
        calls = (
            *calls[:-1],
            calls[-1].but(status="incomplete"),
        )  # Such an item need have no status of its own.
    faults.require_distinct([call.id for call in calls])
    reasoning, content = (
        "".join(text_of(item) for item in items if item.get("type") == kind)
        for kind in ("reasoning", "message")
    )
    finishes = {"incomplete": "length", "completed": "tool_calls" if calls else "stop"}
    finish = finishes.get(str(status), status and str(status))
    return reply_of(response, faults, reasoning=reasoning, content=content, calls=calls, finish=finish)


def _gist(reply: Reply) -> object:
    return reply.reasoning.split(), reply.content.split(), reply.message.calls


def read(response: Response, request: Request) -> list[Reply]:
    faults = Faults()
    if response.chunks is None:
        whole = response.body or {}
        return [_reply(response, objects(whole.get("output")), whole.get("status"), request, faults)]
    stream = Stream(response.chunks, faults)
    status = stream.final.get("status")
    streamed, final = (
        _reply(response, items, status, request, Faults())
        for items in (stream.items, objects(stream.final.get("output")))
    )
    if _gist(streamed) != _gist(final):
        faults.note("final_differs", "the final response holds another turn than the items that were done")
    elif [call.id for call in streamed.calls] != [call.id for call in final.calls]:
        faults.note("event_ids", "a call has another call_id in the final response")
    return [_reply(response, stream.items, status, request, faults)]


def continued(body: JsonObject, response: Response, results: list[str]) -> JsonObject:
    if response.chunks is None:
        items = objects((response.body or {}).get("output"))
    else:
        items = Stream(response.chunks, Faults()).items
    sent = [{key: value for key, value in item.items() if value is not None} for item in items]
    answer = [_result(call, text) for call, text in zip(filter(is_call, sent), results, strict=False)]
    answer = answer or [{"type": "message", "role": "user", "content": results[0]}]
    return {**body, "input": [*body["input"], *sent, *answer]}

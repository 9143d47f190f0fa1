"""A logged response, whole or as the chunks of a stream."""

import json
from dataclasses import dataclass
from typing import Any

from fuzzcall.apis.chat import accumulate
from fuzzcall.apis.dialects import DIALECTS
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Request
from fuzzcall.values.exchange import Api, Response
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Mode

_ENDS_OF_ITS_OWN = ("stop", "length", "tool_calls")


class UnusableError(Exception):
    """The message says why, and holds none of the log's text."""


@dataclass(frozen=True)
class Logged:
    mode: Mode
    reply: Reply
    has_envelope: bool
    """False when only the message was logged, so that its finish reason and ids may have been left out."""
    model: str | None
    tokens: int
    """How many the model generated. 0 if the response does not say."""
    api: Api = "chat"


def _events(text: str) -> Any:
    """JSON in a string, or server-sent events."""
    data = [line.removeprefix("data:").strip() for line in text.split("\n") if line.startswith("data:")]
    if not data:
        return [] if text.strip() in ("", "[DONE]") else json.loads(text)
    return [json.loads(each) for each in data if each != "[DONE]"]


def _bodies(response: Any) -> list[JsonObject]:
    if isinstance(response, str):
        return _bodies(_events(response))
    if isinstance(response, list):
        return [body for each in response for body in _bodies(each)]
    wrapper = next((key for key in ("body", "chunks") if key in response), None)
    return _bodies(response[wrapper]) if wrapper else [response]


def _with_arguments_as_text(message: JsonObject) -> None:
    """Loggers often parse them."""
    for call in message.get("tool_calls") or ():
        function = call.setdefault("function", {key: call.get(key) for key in ("name", "arguments")})
        if function and isinstance(function.get("arguments"), dict):
            function["arguments"] = json.dumps(function["arguments"])


def _api_of(body: JsonObject) -> Api:
    kind = str(body.get("type"))
    if kind.startswith("response.") or isinstance(body.get("output"), list):
        return "responses"
    return (
        "messages"
        if kind.startswith(("message", "content_block", "ping")) or "stop_reason" in body
        else "chat"
    )


def _read_other(api: Api, bodies: list[JsonObject], request: Request) -> Logged:
    streamed = not bodies[0].keys() & {"output", "content"}
    [reply] = DIALECTS[api].read(Response(chunks=bodies) if streamed else Response(body=bodies[0]), request)
    if reply.finish not in _ENDS_OF_ITS_OWN:
        raise UnusableError("the response was broken off")
    envelopes = [body.get("message") or body.get("response") or body for body in bodies]
    tokens = max(int((each.get("usage") or {}).get("output_tokens") or 0) for each in envelopes)
    model = envelopes[0].get("model")
    return Logged("stream" if streamed else "whole", reply, True, model and str(model), tokens, api)


def _read(response: Any, request: Request) -> Logged:
    bodies = _bodies(response)
    if any(body.get("error") or "error" in (body.get("object"), body.get("type")) for body in bodies):
        raise UnusableError("the response is an error")
    if bodies and (api := _api_of(bodies[0])) != "chat":
        return _read_other(api, bodies, request)
    has_envelope = any("choices" in body for body in bodies)
    if not has_envelope:
        message = bodies[0].get("message", bodies[0]) if len(bodies) == 1 else {}
        if not message.keys() & {"content", "tool_calls"} or isinstance(message.get("content"), list):
            raise UnusableError("the response is not one of Chat Completions")
        bodies = [{"choices": [{"message": message, "finish_reason": bodies[0].get("finish_reason")}]}]
    choices = [choice for body in bodies for choice in body.get("choices") or ()]
    if not any("delta" in choice or "message" in choice for choice in choices):
        raise UnusableError("the response is not one of Chat Completions")
    for choice in choices:
        _with_arguments_as_text(choice.get("message") or {})
    streamed = any("delta" in choice for choice in choices)
    reply = accumulate(Response(chunks=bodies) if streamed else Response(body=bodies[0]))[0]
    if reply.finish not in _ENDS_OF_ITS_OWN and (streamed or reply.finish):
        raise UnusableError("the response was broken off")
    tokens = max(int((body.get("usage") or {}).get("completion_tokens") or 0) for body in bodies)
    model = bodies[0].get("model")
    whole = has_envelope and reply.finish is not None
    return Logged("stream" if streamed else "whole", reply, whole, model and str(model), tokens)


def read_response(response: Any, request: Request) -> Logged:
    try:
        return _read(response, request)
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise UnusableError("the response is damaged") from error

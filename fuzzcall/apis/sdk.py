"""Whether the official SDK reads a stream. The stream is replayed to it, and nothing is sent anywhere."""

import json
import warnings
from functools import cache
from itertools import groupby
from typing import Any

from fuzzcall.values.base import JsonObject
from fuzzcall.values.exchange import Api

_MOST_REMEMBERED = 4096
_errors: dict[str, str] = {}
_replayed: list[str] = []


def _outline(value: Any, key: str = "") -> object:
    """An event without its texts and ids. How an SDK takes a stream depends on the rest."""
    if isinstance(value, dict):
        return {
            name: _outline(child, name) for name, child in value.items() if name not in ("tools", "input")
        }
    if isinstance(value, list):
        return list(map(_outline, value))
    return value if key in ("type", "status", "sse_event") or key.endswith("index") else type(value).__name__


@cache
def _client(api: Api) -> Any:
    import httpx2

    def replay(request: httpx2.Request) -> httpx2.Response:
        return httpx2.Response(200, text=_replayed.pop(), headers={"content-type": "text/event-stream"})

    settings: dict[str, Any] = {
        "api_key": "none",
        "base_url": "http://replay.invalid",
        "max_retries": 0,
        "http_client": httpx2.Client(transport=httpx2.MockTransport(replay), trust_env=False),
    }
    if api == "messages":
        from anthropic import Anthropic

        return Anthropic(**settings)
    from openai import OpenAI

    return OpenAI(**settings)


def read_stream(api: Api, client: Any, **request: Any) -> None:
    """Reads to the end with the SDK's streaming helper, which builds the reply as it goes."""
    with (client.messages if api == "messages" else client.responses).stream(**request) as stream:
        for _ in stream:
            pass


def _error(api: Api, events: list[JsonObject]) -> str:
    client = _client(api)
    named = ((event.get("sse_event", event.get("type")), json.dumps(event)) for event in events)
    _replayed[:] = ["".join(f"event: {name}\ndata: {data}\n\n" for name, data in named)]
    request = {"max_tokens": 1, "messages": []} if api == "messages" else {"input": ""}
    try:
        with warnings.catch_warnings(action="ignore"):
            read_stream(api, client, model="model", **request)
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:160]
    return ""


def sdk_error(api: Api, events: list[JsonObject]) -> str:
    """What the SDK raises, if anything. It is slow, so it reads only one stream of each outline."""
    key = repr((api, [outline for outline, _ in groupby(map(_outline, events))]))
    if key not in _errors:
        if len(_errors) >= _MOST_REMEMBERED:
            _errors.clear()
        _errors[key] = _error(api, events)
    return _errors[key]

"""What a server says about itself. These routes lie outside the base URL, so they get no key."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fuzzcall.engines.servers.wire import Client, SilenceError
from fuzzcall.probe.deployment import Address
from fuzzcall.probe.result import Fact, Stack
from fuzzcall.store.files import read_text
from fuzzcall.values.base import JsonObject

_SECONDS = 5.0
_LONGEST = 300
_SAMPLING = ("top_k", "top_p", "min_p", "repeat_penalty", "presence_penalty", "frequency_penalty")

_Get = Callable[..., JsonObject]
_Facts = Iterator[tuple[str, Any]]


def _template_hash(template: str) -> str:
    return hashlib.sha256(template.encode()).hexdigest()


def file_hash(file: Path) -> str:
    return _template_hash(read_text(file))


def _llama_server(get: _Get, model: str) -> _Facts:
    props = get("/props")
    yield "engine_version", f"llama-server {props['build_info']}"
    yield "template_sha256", _template_hash(props.get("chat_template_tool_use") or props["chat_template"])
    defaults = props["default_generation_settings"]["params"]
    yield "sampling_defaults", json.dumps({key: round(defaults[key], 4) for key in _SAMPLING})


def _ollama(get: _Get, model: str) -> _Facts:
    yield "engine_version", f"ollama {get('/api/version')['version']}"
    for listed in get("/api/tags")["models"]:
        if listed["name"] in (model, f"{model}:latest"):
            yield "model_revision", listed["digest"]
    shown = get("/api/show", {"model": model})
    settings = dict(line.partition(" ")[::2] for line in shown["modelfile"].splitlines())
    yield "parser", settings.get("PARSER", "template")
    if "RENDERER" not in settings:
        yield "template_sha256", _template_hash(shown["template"])
    yield "sampling_defaults", "; ".join(" ".join(line.split()) for line in shown["parameters"].splitlines())


def _sglang(get: _Get, model: str) -> _Facts:
    info = get("/server_info")
    yield "engine_version", f"sglang {info['version']}"
    yield "parser", info["tool_call_parser"]
    yield "model_revision", info["revision"]


def _vllm(get: _Get, model: str) -> _Facts:
    yield "engine_version", get("/version")["version"]


def read_stack(address: Address, given: Mapping[str, str | None]) -> Stack:
    """What the server says comes before what the user says, which may be left over from an earlier run."""
    client = Client(address.base_url.removesuffix("/v1"))

    def get(path: str, body: JsonObject | None = None) -> JsonObject:
        answer = client.send(path, body, _SECONDS)
        return answer.body if answer.ok else {}

    read: dict[str, Fact] = {}
    for reader in (_llama_server, _ollama, _sglang, _vllm):
        with suppress(SilenceError, LookupError, TypeError, AttributeError, ValueError):
            for name, value in reader(get, address.model):
                if value:
                    read[name] = Fact(value=address.hide(str(value))[:_LONGEST], source="server")
        if read:
            break
    return Stack(**{name: Fact(value=value, source="user") for name, value in given.items() if value} | read)

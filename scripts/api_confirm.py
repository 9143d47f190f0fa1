"""Confirms API, prompt and grammar findings on real servers, through the official SDKs.

    python -m scripts.api_confirm CRASHERS...

It is `fuzzcall confirm`, except that an SDK sends each request over HTTP, and what it parsed is judged.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import anthropic
import httpx2
import openai

from fuzzcall.apis.dialects import DIALECTS
from fuzzcall.apis.sdk import read_stream
from fuzzcall.engines.servers.endpoint import ServerEndpoint
from fuzzcall.engines.servers.wire import Answer
from fuzzcall.store import crashers
from fuzzcall.triage.confirm import confirm, server_aim
from fuzzcall.trials.target import Targets
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.exchange import Api
from fuzzcall.values.verdict import APART

_API_AT = {dialect.PATH: api for api, dialect in DIALECTS.items()}
_REQUIRED = ("model", "messages", "input", "max_tokens")


def _client(api: Api, root: str) -> Any:
    settings: dict[str, Any] = {
        "api_key": "none",
        "max_retries": 0,
        "http_client": httpx2.Client(trust_env=False),
    }
    if api == "messages":
        return anthropic.Anthropic(base_url=root, **settings)
    return openai.OpenAI(base_url=f"{root}/v1", **settings)


def _through_sdk(
    endpoint: ServerEndpoint, raised: set[str], path: str, body: JsonObject | None = None
) -> Answer:
    if body is None or (api := _API_AT.get(path)) is None:
        return type(endpoint).send(endpoint, path, body)
    request = {key: body[key] for key in _REQUIRED if key in body}
    request["extra_body"] = {key: body[key] for key in body if key not in (*_REQUIRED, "stream")}
    with _client(api, endpoint.client().root) as client:
        route = client.chat.completions if api == "chat" else getattr(client, api)
        try:
            if not body.get("stream"):
                return Answer(200, route.create(**request).to_json(warnings=False).encode())
            events = [
                event.to_dict(mode="json", warnings=False) for event in route.create(**request, stream=True)
            ]
        except (openai.APIStatusError, anthropic.APIStatusError) as error:
            return Answer(error.status_code, error.response.content)
        try:
            if api != "chat":
                read_stream(api, client, **request)
        except Exception as error:
            raised.add(f"{type(error).__name__}: {error}")
    return Answer(200, "".join(f"event: {e.get('type')}\ndata: {json.dumps(e)}\n\n" for e in events).encode())


def main(folders: list[str]) -> None:
    findings = {each.id: each for folder in folders for each in crashers.load_all(Path(folder))}
    confirmed = 0
    with Targets() as targets:
        for finding in findings.values():
            if "chat" in finding.apis and finding.verdict.area not in APART:
                continue
            raised: set[str] = set()
            try:
                target = targets.open(server_aim(finding, None))
                target.forget()
                with patch.object(target.endpoint, "send", partial(_through_sdk, target.endpoint, raised)):
                    confirmation, _ = confirm(target, finding)
            except FuzzcallError as error:
                print(f"{finding.id}: not tried. {error}")
                continue
            confirmed += confirmation.status == "confirmed"
            errors = "".join(f"; the SDK's stream helper raises {each}" for each in raised)
            print(f"{finding.id}: {confirmation.status} on {confirmation.server}{errors}", flush=True)
    print(f"{confirmed} confirmed")


if __name__ == "__main__":
    main(sys.argv[1:])

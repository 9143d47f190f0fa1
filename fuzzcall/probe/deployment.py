"""Requests to a deployment through the openai client: bounded, and with the key sent to one address only."""

import asyncio
import json
import os
import ssl
from dataclasses import dataclass, field
from typing import Any

import openai

from fuzzcall.apis.chat import accumulate
from fuzzcall.engines.servers.wire import MOST_BYTES, Answer, error_text, plain_url
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.exchange import Response
from fuzzcall.values.reply import Reply, ReplyCall

# The client adds others from the environment: an organisation, a project, OPENAI_CUSTOM_HEADERS.
_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent", "x-stainless-raw-response")
_ADVICE = {
    401: "name the variable that holds a valid key with --api-key-env",
    403: "name the variable that holds a valid key with --api-key-env",
    404: "check --model, and that --base-url ends as in http://HOST:PORT/v1",
    405: "check that --base-url ends as in http://HOST:PORT/v1",
}
_LONGEST_ERROR = 200
_BROKE_OFF = "reply: broke off"
_PLAIN: JsonObject = {"messages": [{"role": "user", "content": "Count to twenty."}], "max_tokens": 64}


@dataclass(frozen=True)
class Address:
    base_url: str
    model: str
    key: str = field(default="", repr=False)

    @classmethod
    def of(cls, base_url: str, model: str, key_variable: str | None) -> "Address":
        key = os.environ.get(key_variable, "").strip() if key_variable is not None else ""
        if key_variable is not None and not (key and key.isascii() and key.isprintable()):
            # The name is left out, because it may be the key itself.
            raise FuzzcallError("--api-key-env takes the name of a variable that is set to a one-line key.")
        return cls(plain_url(base_url, "--base-url"), model, key)

    def hide(self, text: str) -> str:
        """A server may echo the key, as it is or inside JSON text."""
        escaped = json.dumps(self.key)[1:-1]
        for spelling in filter(None, dict.fromkeys((self.key, escaped, escaped.replace("/", "\\/")))):
            text = text.replace(spelling, "[key]")
        return text

    def recorded(self, reply: Reply) -> Reply:
        """The reply without the key. Arguments are kept as text alone, however deeply they nest."""
        hide = self.hide
        return reply.but(
            reasoning=hide(reply.reasoning),
            content=hide(reply.content),
            calls=tuple(ReplyCall(name=hide(c.name), text=hide(c.text), id=hide(c.id)) for c in reply.calls),
            finish=reply.finish and hide(reply.finish),
        )


class SpentError(Exception):
    """No request is left."""


class Deployment:
    def __init__(self, address: Address, most_requests: int, seconds: float) -> None:
        self.address = address
        self.requests = 0
        self._most_requests = most_requests
        self._seconds = seconds
        self._reached = False
        self.client = openai.AsyncOpenAI(
            base_url=address.base_url,
            api_key="unused",
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=False,
                verify=ssl.create_default_context(),
                event_hooks={"request": [self._sign]},
            ),
        )

    async def _sign(self, request: Any) -> None:
        """The last step before sending, so the client and its log never hold the key."""
        for name in set(request.headers) - set(_HEADERS):
            del request.headers[name]
        if self.address.key:
            request.headers["Authorization"] = f"Bearer {self.address.key}"

    async def ask(self, body: JsonObject) -> tuple[Reply, JsonObject]:
        """The reply, and its body if it was not streamed. `refused` is whatever no model caused."""
        reply, whole = await self._ask(body)
        if reply.error == _BROKE_OFF:
            # A parser that raises drops this request's reply again, and not a plain one's.
            repeats = (await self._ask(body))[0].error == _BROKE_OFF
            if repeats and (await self._ask({**_PLAIN, "stream": body["stream"]}))[0].outcome == "answered":
                return reply.but(outcome="raised"), whole
        return reply, whole

    async def _ask(self, body: JsonObject) -> tuple[Reply, JsonObject]:
        if self.requests >= self._most_requests:
            raise SpentError
        self.requests += 1
        try:
            async with asyncio.timeout(self._seconds):
                answer = await self._send(body)
        except TimeoutError:
            return self._failed(f"no complete reply in {self._seconds:g} seconds"), {}
        except openai.APIConnectionError as error:
            self._require_reached(f"does not answer ({error.__cause__}): check that the server is running")
            return self._failed("no connection"), {}
        if 300 <= answer.status < 400:
            self._require_reached("redirects, and fuzzcall follows no redirect: give the final address")
        if advice := _ADVICE.get(answer.status):
            self._require_reached(f"answers HTTP {answer.status}: {advice}")
        self._reached = True
        try:
            return self._read(answer, body["stream"]), {} if body["stream"] else answer.body
        except (AttributeError, TypeError, ValueError, RecursionError):
            return self._failed("the reply is not a chat completion", raised=True), {}

    async def _send(self, body: JsonObject) -> Answer:
        create = self.client.chat.completions.with_streaming_response.create
        content = bytearray()
        try:
            async with create(model=self.address.model, messages=[], extra_body=body) as response:
                try:
                    async for part in response.iter_bytes():
                        content += part
                        if len(content) > MOST_BYTES:
                            return Answer(200, b"", complete=False)
                except Exception:  # the client lets its transport's errors through here
                    return Answer(200, bytes(content), complete=False)
        except openai.APIStatusError as error:
            return Answer(error.status_code, error.response.content)
        return Answer(200, bytes(content))

    def _read(self, answer: Answer, streamed: bool) -> Reply:
        if answer.status != 200:
            # 500 is how servers report a parser's exception. The others come from limits and gateways.
            return self._failed(f"HTTP {answer.status}: {error_text(answer.body)}", answer.status == 500)
        began = answer.content.lstrip()[:1] in (b"", b"d" if streamed else b"{")
        if answer.broke_off(streamed) and (began or not answer.complete):
            return self._failed(_BROKE_OFF)
        bodies = answer.events if streamed else [answer.body]
        if error := next(filter(None, map(error_text, bodies)), None):
            return self._failed(f"reply: {error}", raised=True)
        if not any(body.get("choices") for body in bodies):
            raise ValueError
        return accumulate(Response(chunks=bodies) if streamed else Response(body=bodies[0]))[0]

    def _failed(self, error: str, raised: bool = False) -> Reply:
        return Reply(
            outcome="raised" if raised else "refused", error=self.address.hide(error)[:_LONGEST_ERROR]
        )

    def _require_reached(self, problem: str) -> None:
        """A wrong address should cost one request. Later trouble must not cost the attempts made so far."""
        if not self._reached:
            raise FuzzcallError(self.address.hide(f"{self.address.base_url} {problem}."))

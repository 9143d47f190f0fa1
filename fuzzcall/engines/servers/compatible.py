"""Any OpenAI-compatible server, through nothing but its chat route."""

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.servers.endpoint import NOT_EMITTED, ServerEndpoint, accepted
from fuzzcall.engines.servers.engine import Server
from fuzzcall.engines.servers.process import Site
from fuzzcall.engines.servers.wire import CHAT, Client
from fuzzcall.families.format import Format
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import DiscardError

_SIGHTING = "xyz"


class Compatible(Server):
    name = "server"
    version = "unknown"

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self._client = client

    def _endpoint(self, format: Format, parsers: Parsers) -> ServerEndpoint:
        return AddressEndpoint(self.site, format, self._client)


class ChatEndpoint(ServerEndpoint):
    def say(self, body: JsonObject) -> str:
        [choice, *_] = accepted(self.send(CHAT, body)).get("choices") or [{}]
        message = choice.get("message", {})
        reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        # A parser may leave the stop token in a thought that was never closed.
        return self.pieces.visible(f"{reasoning}{message.get('content') or ''}").strip()

    def verify(self, body: JsonObject, script: list[int]) -> None:
        answer = self.send(CHAT, {**body, "logprobs": True})
        if answer.status == 200 and not self._agrees(accepted(answer), script):
            raise DiscardError(NOT_EMITTED)
        # A count cannot show that a cut script started in the right place, and an error shows nothing.
        counted = answer.ok and "usage" in answer.body and self.spoken(script) != self.pieces.text(script)
        if not counted and self.say(self._sighting(body)) != _SIGHTING:
            raise DiscardError(NOT_EMITTED)

    def _agrees(self, reply: JsonObject, script: list[int]) -> bool:
        if (reply.get("usage") or {}).get("completion_tokens", len(script)) != len(script):
            return False
        [choice, *_] = reply.get("choices") or [{}]
        entries = (choice.get("logprobs") or {}).get("content") or ()
        listed = b"".join(bytes(entry.get("bytes") or entry["token"].encode()) for entry in entries)
        # Servers differ in how they list the parts of a character.
        emitted, wanted = (
            self.pieces.visible(text).encode("ascii", "ignore")
            for text in (listed.decode(errors="replace"), self.pieces.text(script))
        )
        return not entries or emitted == wanted

    def _sighting(self, body: JsonObject) -> JsonObject:
        """The same request with a script that no parser can mind."""
        *earlier, last = body["messages"]
        bare = {**last, "content": last["content"].rstrip(self.pieces.twins)}
        return self.scripted({**body, "messages": [*earlier, bare]}, list(_SIGHTING.encode()))


class AddressEndpoint(ChatEndpoint):
    serve_command = ""

    def __init__(self, site: Site, format: Format, client: Client) -> None:
        super().__init__(site, format)
        self._client = client
        listed = [str(model.get("id")) for model in self.send("/v1/models").body.get("data") or ()]
        ours = [name for name in listed if name.rstrip("/").rpartition("/")[2].startswith(self.model)]
        if not ours and len(listed) != 1:
            raise self.not_loaded("it lists no such model")
        self.model = min(ours or listed, key=len)

    def client(self) -> Client:
        return self._client

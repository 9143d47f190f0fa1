"""What every API's module offers. A conversation reaches it as a chat request, which it rewrites."""

from typing import Protocol

from fuzzcall.apis import chat, messages, responses
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Request
from fuzzcall.values.exchange import Api, Response
from fuzzcall.values.reply import Reply


class Dialect(Protocol):
    PATH: str

    def body(self, as_chat: JsonObject, request: Request) -> JsonObject:
        """Raises DiscardError for a request that the API cannot express."""

    def read(self, response: Response, request: Request) -> list[Reply]:
        """One reply for each choice."""

    def continued(self, body: JsonObject, response: Response, results: list[str]) -> JsonObject:
        """The next request of a client that sends the reply back.

        `results` holds one text for each call, or the user's next words if there was none.
        """

    def extended(self, body: JsonObject, text: str, limit: int) -> JsonObject:
        """The request with text added to its last message, and a limit on the tokens of its answer."""


DIALECTS: dict[Api, Dialect] = {"chat": chat, "messages": messages, "responses": responses}

"""A reply: one choice of an engine's response, as a client ends up holding it."""

from typing import Literal

from fuzzcall.values.base import JsonObject, Value
from fuzzcall.values.exchange import Outcome

ProtocolFault = Literal["call_index", "call_id", "name_repeated"]


class ReplyCall(Value):
    name: str
    text: str
    """The arguments as they were sent."""
    arguments: JsonObject | None = None
    """None unless the text is a JSON object."""
    id: str = ""


class Reply(Value):
    outcome: Outcome = "answered"
    reasoning: str = ""
    content: str = ""
    calls: tuple[ReplyCall, ...] = ()
    finish: str | None = None
    faults: tuple[ProtocolFault, ...] = ()
    error: str = ""
    site: str = ""

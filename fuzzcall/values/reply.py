"""A reply: one choice of an engine's response, as a client ends up holding it."""

from typing import Literal

from fuzzcall.values.base import JsonObject, Value
from fuzzcall.values.case import Call, Message
from fuzzcall.values.exchange import Outcome

ProtocolFault = Literal[
    "call_index",
    "call_id",
    "name_repeated",
    "id_repeated",
    "wrong_item",
    "missing_field",
    "event_index",
    "event_order",
    "event_ids",
    "deltas_differ",
    "final_differs",
]


class ReplyCall(Value):
    name: str
    text: str
    """The arguments as they were sent."""
    arguments: JsonObject | None = None
    """None unless the text is a JSON object."""
    id: str = ""
    status: Literal["", "completed", "incomplete"] = ""
    """What the API says of this call, where it can say anything."""


class Reply(Value):
    outcome: Outcome = "answered"
    reasoning: str = ""
    content: str = ""
    calls: tuple[ReplyCall, ...] = ()
    finish: str | None = None
    faults: tuple[ProtocolFault, ...] = ()
    notes: dict[str, str] = {}
    """Where some of the faults are."""
    error: str = ""
    site: str = ""
    by_accident: bool = False
    forbidden_at: int | None = None
    """The position of the first token that the engine's grammar does not allow."""

    @property
    def message(self) -> Message:
        """The turn that it stands for. Arguments that are no JSON object count as none."""
        calls = tuple(Call(name=call.name, arguments=call.arguments or {}) for call in self.calls)
        return Message(reasoning=self.reasoning, content=self.content, calls=calls)

"""A case: what was asked, what the model meant, and how its tokens arrive."""

from typing import Any, Literal

from fuzzcall.values.base import JsonObject, Value


class Tool(Value):
    name: str
    description: str = ""
    parameters: JsonObject | None = None

    def wire(self) -> JsonObject:
        """This tool as an OpenAI request lists it."""
        function: JsonObject = {"name": self.name, "description": self.description}
        if self.parameters is not None:
            function["parameters"] = self.parameters
        return {"type": "function", "function": function}


class Call(Value):
    name: str
    arguments: dict[str, Any] = {}


class Message(Value):
    """An assistant turn. An empty string means that the part is absent."""

    reasoning: str = ""
    content: str = ""
    calls: tuple[Call, ...] = ()


class Request(Value):
    tools: tuple[Tool, ...] = ()
    tool_choice: Literal["auto", "none", "required", "named"] = "auto"
    """`named` forces the tool of the message's first call."""
    thinking: bool | None = None
    """None leaves the template's default."""
    history: tuple[Message, ...] = ()
    """Earlier assistant turns, each followed by its tools' results and a new user turn."""
    stop: tuple[str, ...] = ()
    n: int = 1
    follow_up: bool = False
    """Also send the reply back as the history of a next turn."""


EditKind = Literal[
    "drop",
    "double",
    "damage",
    "skip",
    "compact",
    "spread",
    "quotes",
    "key_order",
    "prose_before",
    "prose_after",
    "undeclared_tool",
]


class Edit(Value):
    """A deviation from the template, tied to a call and a marker so that it survives shrinking."""

    kind: EditKind
    call: int | None = None
    """The call that it touches; None for the markup around reasoning and content."""
    marker: str = ""
    nth: int = 0
    """Which occurrence of the marker, modulo their number."""
    text: str = ""
    """What it writes."""


class Delivery(Value):
    splits: tuple[int, ...] | None = None
    """The token positions at which a new delta starts; None for one token a delta."""
    cut: int | None = None
    """How many tokens arrive before the length limit; None for the whole output."""
    stop_with_last: bool = False
    """Whether the stop token shares the last delta."""
    markers_as_text: bool = False
    """Whether a marker quoted in a payload is spelt in ordinary tokens."""


class Raw(Value):
    """Output that fuzzcall did not render, such as one from a bug report."""

    text: str
    token_ids: tuple[int, ...] | None = None
    """Only ever ids of the tokenizer that the case runs with."""
    stop_token: str | None = None
    truncated: bool = False


class Case(Value):
    version: Literal[1] = 1
    request: Request = Request()
    message: Message | None = None
    """What the model meant. Raw output may come without it."""
    raw: Raw | None = None
    edits: tuple[Edit, ...] = ()
    delivery: Delivery = Delivery()

"""A case: what was asked, what the model meant, and how its tokens arrive."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Tag, model_validator

from fuzzcall.values.base import JsonObject, Value
from fuzzcall.values.exchange import Api

CUSTOM_INPUT = "input"


class Tool(Value):
    name: str
    description: str = ""
    parameters: JsonObject | None = None
    namespace: str = ""
    """Responses offers the tool in this namespace. `name` then starts with it, as a model writes it."""
    custom: bool = False
    """Responses offers it as a custom tool, whose free text a model writes as the argument `input`."""

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """A campaign's stored state is keyed by this text, so a function tool's must not change."""
        return (
            pair for pair in super().__repr_args__() if pair not in (("namespace", ""), ("custom", False))
        )

    @property
    def own_name(self) -> str:
        """Without its namespace and the sign that follows it."""
        return self.name.removeprefix(self.namespace).lstrip("_.") if self.namespace else self.name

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


class Turn(Message):
    """One message of a conversation. Each `tool` turn answers the earliest call that has no result yet."""

    role: Literal["system", "developer", "user", "assistant", "tool"]


class Request(Value):
    tools: tuple[Tool, ...] = ()
    tool_choice: Literal["auto", "none", "required", "named"] = "auto"
    """`named` forces the tool of the message's first call."""
    thinking: bool | None = None
    """None leaves the template's default."""
    messages: tuple[Turn, ...] = ()
    """The conversation, which ends with the user's turn or a tool's result. Empty is one plain question."""
    history: tuple[Message, ...] = ()
    """Assistant turns after those, each followed by its tools' results and a new user turn."""
    stop: tuple[str, ...] = ()
    n: int = 1
    follow_up: bool = False
    """Also send the reply back as the history of a next turn."""
    api: Api = "chat"
    strict: bool = False
    """Whether every tool is declared `strict`."""

    @property
    def special_tools(self) -> list[Tool]:
        """Those that are not offered as plain functions, which only Responses can do."""
        return [tool for tool in self.tools if self.api == "responses" and (tool.namespace or tool.custom)]

    @property
    def forces_call(self) -> bool:
        return bool(self.tools) and self.tool_choice in ("required", "named")

    @property
    def allows_calls(self) -> bool:
        return bool(self.tools) and self.tool_choice != "none"

    @property
    def earlier_calls(self) -> int:
        return sum(len(earlier.calls) for earlier in (*self.messages, *self.history))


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
    guided: bool = False
    """Whether the tokens must pass the grammar that the engine sets even when the request asks for none."""


class Raw(Value):
    """Output that fuzzcall did not render, such as one from a bug report."""

    text: str
    token_ids: tuple[int, ...] | None = None
    """Only ever ids of the tokenizer that the case runs with."""
    stop_token: str | None = None
    truncated: bool = False


class _Case(Value):
    version: Literal[1] = 1
    request: Request = Request()
    delivery: Delivery = Delivery()


class RenderedCase(_Case):
    """A message, whose output the template writes."""

    message: Message
    edits: tuple[Edit, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _as_stored(cls, fields: Any) -> Any:
        """A stored case may say `"raw": null`."""
        if isinstance(fields, dict):
            return {key: value for key, value in fields.items() if (key, value) != ("raw", None)}
        return fields


class RawCase(_Case):
    """Output as it was given. It need not be anything that the template would write."""

    raw: Raw
    message: Message | None = None
    """What the model meant, if that is known."""
    edits: tuple[()] = ()

    def with_text(self, text: str) -> "RawCase":
        return self.but(raw=self.raw.but(text=text, token_ids=None))


def _kind(case: Any) -> str:
    return "raw" if isinstance(case, RawCase) or (isinstance(case, dict) and case.get("raw")) else "rendered"


Case = Annotated[
    Annotated[RenderedCase, Tag("rendered")] | Annotated[RawCase, Tag("raw")], Discriminator(_kind)
]

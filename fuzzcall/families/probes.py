"""Harmless messages that show how a template behaves. Every payload starts with one sentinel."""

from fuzzcall.values.case import Call, Message, Tool

SENTINEL = "zqx"
_ARGUMENTS = {
    "zqxs": ("string", "zqx"),
    "zqxi": ("integer", 1),
    "zqxb": ("boolean", True),
    "zqxa": ("array", ["zqx"]),
    "zqxo": ("object", {"zqx": None}),
}
PROBE_TOOL = Tool(
    name="zqxtool",
    description="Probe",
    # Reversed, to expose a template that writes arguments in the schema's order.
    parameters={
        "type": "object",
        "properties": {
            key: {"type": kind, "description": "Probe"} for key, (kind, _) in reversed(_ARGUMENTS.items())
        },
    },
)
PROBE = Message(
    reasoning="zqxreasoning",
    content="zqxcontent",
    calls=(Call(name=PROBE_TOOL.name, arguments={key: value for key, (_, value) in _ARGUMENTS.items()}),),
)


def probe_with(reasoning: bool, content: bool, calls: bool) -> Message:
    """The probe with only the named parts."""
    return Message(
        reasoning=PROBE.reasoning if reasoning else "",
        content=PROBE.content if content else "",
        calls=PROBE.calls if calls else (),
    )

"""Taking a feature of its tools or its calls out of a case."""

import re
from collections.abc import Iterator

from fuzzcall.strategies.feature import (
    Subject,
)
from fuzzcall.strategies.rewrite import (
    rename_tools,
    unused,
    with_calls,
    with_plain_schemas,
    with_request,
)
from fuzzcall.values.case import Case, Tool

PLAIN_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]*")


def plain_names(subject: Subject) -> Iterator[Case]:
    taken = [tool.name for tool in subject.request.tools]
    names: dict[str, str] = {}
    for call in subject.message.calls:
        if not PLAIN_WORD.fullmatch(call.name) and call.name not in names:
            names[call.name] = unused("fgh", [*taken, *names.values()])
    yield rename_tools(subject.case, names)


def single_arguments(subject: Subject) -> Iterator[Case]:
    calls = subject.message.calls
    for position in range(min(max(len(call.arguments) for call in calls), 4)):
        kept = (
            dict(list(call.arguments.items())[position % (len(call.arguments) or 1) :][:1]) for call in calls
        )
        yield with_calls(
            subject.case, (call.but(arguments=one) for call, one in zip(calls, kept, strict=True))
        )


def an_argument(subject: Subject) -> Iterator[Case]:
    yield with_calls(
        subject.case, (call.but(arguments=call.arguments or {"a": "x"}) for call in subject.message.calls)
    )


def called_tools_only(subject: Subject) -> Iterator[Case]:
    called = {call.name for call in subject.message.calls}
    tools = tuple(tool for tool in subject.request.tools if tool.name in called) or subject.request.tools[:1]
    yield with_request(subject.case, tools=tools)


def with_calls_allowed(subject: Subject) -> Iterator[Case]:
    if subject.request.tools:
        yield with_request(subject.case, tool_choice="auto")
    else:
        tools = tuple(Tool(name=name) for name in dict.fromkeys(call.name for call in subject.message.calls))
        yield with_plain_schemas(with_request(subject.case, tools=tools, tool_choice="auto"))

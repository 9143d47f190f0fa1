"""Cases as agents make them: whole conversations, Responses' kinds of tool, and schemas for a grammar."""

from collections.abc import Iterator
from random import Random
from typing import Any

from fuzzcall.families.conversation import QUESTION
from fuzzcall.strategies.payloads import embed, pick
from fuzzcall.strategies.rewrite import (
    arguments_for,
    message_of,
    plain_schema,
    rename_tools,
    with_calls,
    with_request,
)
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import CUSTOM_INPUT, Case, Message, Tool, Turn

_ASKED = Turn(role="user", content=QUESTION)
NAMESPACE = "ns"
SEPARATORS = ("__", ".")
"""Engines join a namespace and a name with one of these when they show a model the tool."""
TWIN_KEYS = (("é", "ü"), ("a-b", "a.b"), ("a_b", "a-b"), ("key", "Key"))


def with_system(case: Case) -> Case:
    turns = case.request.messages or (_ASKED,)
    brief = Turn(role="system", content="Be brief.")
    return case if turns[0].role == "system" else with_request(case, messages=(brief, *turns))


def after_results(case: Case, earlier: Message) -> Case:
    """The case as the turn that follows the results of an earlier turn's calls."""
    results = [Turn(role="tool", content="ok")] * len(earlier.calls)
    turns = (*(case.request.messages or (_ASKED,)), Turn(role="assistant", **dict(earlier)), *results)
    return with_request(case, messages=turns, history=()) if results else case


def draw_earlier(rng: Random, case: Case) -> Message:
    reasoning, content = (pick(rng, "prose") if rng.random() < 0.4 else "" for _ in range(2))
    calls = (message_of(case).calls * 3)[: rng.choice((1, 1, 2, 3))]
    return Message(reasoning=reasoning, content=content, calls=calls)


def _as_special(case: Case, name: str, **kind: object) -> Case:
    tools = (tool.but(**kind) if tool.name == name else tool for tool in case.request.tools)
    return with_request(case, tools=tuple(tools), api="responses")


def in_namespace(case: Case, separator: str) -> Case:
    name = message_of(case).calls[0].name
    if name.startswith(NAMESPACE) or not name[0].isalpha():
        return case
    full = NAMESPACE + separator + name
    return _as_special(rename_tools(case, {name: full}), full, namespace=NAMESPACE)


def is_of_its_kind(tool: Tool, case: Case) -> bool:
    """Whether its name still holds its namespace, and a custom tool is still called with one text."""
    texts = (
        list(each) == [CUSTOM_INPUT] and type(each[CUSTOM_INPUT]) is str for each in arguments_for(case, tool)
    )
    named = tool.name.startswith(tuple(tool.namespace + each for each in SEPARATORS))
    return (named or not tool.namespace) and (not tool.custom or all(texts))


def plainly_named(case: Case, tool: Tool, name: str) -> Case:
    """A tool in a namespace, with a plain name for both."""
    full = NAMESPACE + tool.name.removeprefix(tool.namespace).removesuffix(tool.own_name) + name
    return _as_special(rename_tools(case, {tool.name: full}), full, namespace=NAMESPACE)


def with_custom_tool(case: Case) -> Case:
    """The first call's tool takes free text: the last string that each of its calls had."""
    calls, name = message_of(case).calls, message_of(case).calls[0].name

    def text(arguments: JsonObject) -> str:
        return ["x", *(value for value in arguments.values() if isinstance(value, str))][-1]

    calls = tuple(c.but(arguments={CUSTOM_INPUT: text(c.arguments)}) if c.name == name else c for c in calls)
    return _as_special(
        with_calls(case, calls), name, custom=True, parameters=plain_schema([{CUSTOM_INPUT: ""}])
    )


def with_twin_keys(case: Case, keys: tuple[str, str]) -> Case:
    """Two required keys that become one when they are made into identifiers, as for a grammar's rules."""
    first, *others = message_of(case).calls
    if any(call.name == first.name for call in others):
        return case
    case = with_calls(
        case, (first.but(arguments=first.arguments | dict(zip(keys, "xy", strict=True))), *others)
    )
    tools = (
        tool.but(parameters={**(tool.parameters or {}), "required": list(keys)})
        if tool.name == first.name
        else tool
        for tool in case.request.tools
    )
    return with_request(case, tools=tuple(tools))


def bounded_values(rng: Random) -> Iterator[tuple[Any, JsonObject]]:
    """Values, each with keywords that it fits and that only a grammar has a use for."""
    text = embed(
        rng, pick(rng, rng.choice(("quotes", "backslashes", "controls", "non_ascii", "punctuation")))
    )
    yield text, {"minLength": 1}
    yield text, {"maxLength": len(text) + rng.choice((0, 1, 30))}
    word = rng.choice(("ab12", "a-b", "x1"))
    yield (
        word,
        {"pattern": rng.choice(("^[a-z0-9-]+$", r"^[\w-]{2,4}$", f"^{word[0]}", f"{word[-1]}$", "[a-z]"))},
    )
    number = rng.choice((0, 7, -3, 100, 0.5, -2.25, 12.0))
    low, high = number - rng.choice((0, 1, 10)), number + rng.choice((0, 1, 1000))
    yield (
        number,
        rng.choice(({"minimum": low}, {"minimum": low, "maximum": high}, {"exclusiveMaximum": high + 1})),
    )
    items = rng.choice(([1], ["x"], ["x", 1], [{"k": "x"}]))
    yield items, rng.choice(({"items": None}, {"items": None}, {"minItems": 1, "maxItems": len(items)}))


def with_keywords(case: Case, value: Any, keywords: JsonObject) -> Case:
    """Adds keywords to the schema of each argument that always has this value. None removes one."""
    tools = []
    for tool in case.request.tools:
        used, declared = arguments_for(case, tool), dict((tool.parameters or {}).get("properties", {}))
        for key in declared:
            if {repr(each[key]) for each in used if key in each} == {repr(value)}:
                declared[key] = {k: v for k, v in (plain_schema([value]) | keywords).items() if v is not None}
                tool = tool.but(parameters={**(tool.parameters or {}), "properties": declared})
        tools.append(tool)
    return with_request(case, tools=tuple(tools))

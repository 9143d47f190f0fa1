"""Twists: each makes a plain case sharper in one way, for any format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from fuzzcall.families.syntax import Syntax
from fuzzcall.strategies import agents, payloads
from fuzzcall.strategies.features import RESERVED_KEYS
from fuzzcall.strategies.payloads import embed, pick
from fuzzcall.strategies.rewrite import (
    arguments_for,
    is_valid,
    message_of,
    plain_schema,
    rename_keys,
    rename_tools,
    unused,
    with_arguments,
    with_calls,
    with_delivery,
    with_message,
    with_request,
)
from fuzzcall.strategies.schemas import STYLES
from fuzzcall.strategies.toolbox import Toolbox
from fuzzcall.values.arguments import descendants, keys_in, rebuild
from fuzzcall.values.case import Call, Case, Message, Tool


@dataclass(frozen=True)
class Draw:
    rng: Random
    syntax: Syntax
    toolbox: Toolbox | None
    """Set when the tools are given: their names and schemas then stay as they are."""


Change = Callable[[Draw, Case], Case]


class Twist(NamedTuple):
    weight: float
    change: Change
    solo: bool = False
    """It excuses most failures, so other twists beside it would be wasted."""


def _put(draw: Draw, case: Case, value: Any) -> Case:
    """Writes a value into a call, in place of a plain one where there is any."""
    calls = message_of(case).calls
    if not calls or (not draw.syntax.writes_nulls and None in (value, *descendants(value))):
        return case
    index = draw.rng.randrange(len(calls))
    arguments = calls[index].arguments
    if draw.toolbox is None:
        spare = [key for key, old in arguments.items() if old == "x"]
        key = draw.rng.choice(spare) if spare else unused("abcde", arguments)
        return with_arguments(case, index, {**arguments, key: value})
    alike = [old for old in descendants(arguments) if type(old) is type(value)]
    replaced = draw.rng.choice(alike) if alike else object()
    changed = calls[index].but(arguments=rebuild(arguments, lambda old: value if old == replaced else old))
    result = with_message(case, calls=(*calls[:index], changed, *calls[index + 1 :]))
    return result if is_valid(result) else case


def _value(make: Callable[[Draw], Any], nested: float = 0.2) -> Change:
    def change(draw: Draw, case: Case) -> Case:
        value = make(draw)
        deep = draw.toolbox is None and draw.rng.random() < nested
        return _put(draw, case, payloads.container(draw.rng, value) if deep else value)

    return change


def _fragment(kind: str) -> Change:
    return _value(lambda draw: embed(draw.rng, pick(draw.rng, kind)))


def _padded(draw: Draw) -> str:
    return draw.rng.choice(("{0}x", "x{0}", "x{0}", "{0}x{0}", "{0}")).format(pick(draw.rng, "whitespace"))


def _nested_bracket(draw: Draw) -> Any:
    """A parser that counts brackets may skip strings at one depth and not at the next."""
    text = embed(draw.rng, draw.rng.choice("[]{}") * draw.rng.randint(1, 2))
    return text if draw.toolbox else draw.rng.choice(([text], {"k": text}))


def _quoting(make: Callable[[Draw], str]) -> Change:
    def change(draw: Draw, case: Case) -> Case:
        case = _value(lambda draw: embed(draw.rng, make(draw)), 0.1)(draw, case)
        return with_delivery(case, markers_as_text=draw.rng.random() < 0.2)

    return change


def _prose(make: Callable[[Draw], str]) -> Change:
    def change(draw: Draw, case: Case) -> Case:
        reasons = any(shape.reasoning for shape in draw.syntax.shapes) and draw.rng.random() < 0.35
        return with_message(case, **{"reasoning" if reasons else "content": make(draw)})

    return change


def _another_call(draw: Draw, case: Case) -> Case:
    calls, rng = message_of(case).calls, draw.rng
    if draw.toolbox:
        name = rng.choice(list(draw.toolbox.arguments))
        return with_message(
            case, calls=(*calls, Call(name=name, arguments=rng.choice(draw.toolbox.arguments[name])))
        )
    if calls and rng.random() < 0.4:
        again = rebuild(calls[-1].arguments, lambda value: "y" if value == "x" else value)
        return with_calls(case, (*calls, calls[-1].but(arguments=rng.choice((again, calls[-1].arguments)))))
    tool = Tool(name=unused("fgh", (tool.name for tool in case.request.tools)))
    case = with_request(case, tools=(*case.request.tools, tool))
    return with_calls(case, (*calls, Call(name=tool.name, arguments={"b": "x"})))


def _fan_out(draw: Draw, case: Case) -> Case:
    """Enough calls for an index of two digits."""
    for _ in range(draw.rng.randint(10, 12)):
        case = _another_call(draw, case)
    return case


def _own_tools(change: Change) -> Change:
    return lambda draw, case: (
        case if draw.toolbox or not (message_of(case).calls and case.request.tools) else change(draw, case)
    )


def _no_arguments(draw: Draw, case: Case) -> Case:
    calls = message_of(case).calls
    case = with_arguments(case, index := draw.rng.randrange(len(calls)), {})
    schema = draw.rng.choice((None, {"type": "object", "properties": {}}))
    tools = (
        tool.but(parameters=schema)
        if tool.name == calls[index].name and not any(arguments_for(case, tool))
        else tool
        for tool in case.request.tools
    )
    return with_request(case, tools=tuple(tools))


def _other_tool(draw: Draw, case: Case) -> Case:
    """Offers first a tool with the same keys under other types, and maybe a name much like it."""
    called = case.request.tools[0]
    name = draw.rng.choice(("other", called.name + "2", called.name[:-1] or "other"))
    keys = (called.parameters or {}).get("properties", {})
    decoy = Tool(
        name=name, parameters={"type": "object", "properties": {key: {"type": "boolean"} for key in keys}}
    )
    taken = any(tool.name == name for tool in case.request.tools)
    return case if taken else with_request(case, tools=(decoy, *case.request.tools))


def _odd_name(draw: Draw, case: Case) -> Case:
    name = pick(draw.rng, "names")
    taken = any(tool.name == name for tool in case.request.tools)
    refused = draw.syntax.tool_name and not re.fullmatch(draw.syntax.tool_name, name)
    return (
        case if taken or refused else rename_tools(case, {draw.rng.choice(message_of(case).calls).name: name})
    )


def _key(make: Callable[[Draw], str]) -> Change:
    def change(draw: Draw, case: Case) -> Case:
        keys = [key for call in message_of(case).calls for key in keys_in(call.arguments)]
        key = make(draw)
        return rename_keys(case, {draw.rng.choice(keys): key}) if keys and key not in keys else case

    return _own_tools(change)


def _styled_schema(draw: Draw, case: Case) -> Case:
    rng = draw.rng
    case = _put(draw, case, payloads.non_string(rng) if rng.random() < 0.75 else pick(rng, "lookalikes"))
    tools = []
    for tool in case.request.tools:
        used, schema = arguments_for(case, tool), tool.parameters or {}
        if keys := [
            key for key in schema.get("properties", {}) if any(each.get(key, "x") != "x" for each in used)
        ]:
            values = [each[keys[-1]] for each in used if keys[-1] in each]
            styled, definitions = STYLES[rng.choice(list(STYLES))](plain_schema(values), values)
            schema = {**schema, "properties": {**schema["properties"], keys[-1]: styled}}
            if definitions:
                schema["$defs"] = {**schema.get("$defs", {}), **definitions}
            if rng.random() < 0.3:
                schema |= {"required": [keys[-1]], "additionalProperties": False}
            tool = tool.but(parameters=schema)
        tools.append(tool)
    styled_case = with_request(case, tools=tuple(tools))
    return styled_case if is_valid(styled_case) else case


def _answer(draw: Draw, case: Case) -> Case:
    return with_message(case, calls=(), content=message_of(case).content or pick(draw.rng, "prose"))


def _near_call(draw: Draw, case: Case) -> Case:
    return with_message(case, calls=(), content=pick(draw.rng, "near_calls"))


def _earlier_turn(draw: Draw, case: Case) -> Case:
    earlier = Message(calls=message_of(case).calls[:1]) if draw.rng.random() < 0.7 else Message()
    return with_request(case, history=(earlier if earlier.calls else Message(content="Earlier."),))


def _bounded(draw: Draw, case: Case) -> Case:
    value, keywords = draw.rng.choice(list(agents.bounded_values(draw.rng)))
    bounded = agents.with_keywords(_put(draw, case, value), value, keywords)
    return with_request(bounded, strict=True) if is_valid(bounded) else case


def _after_results(draw: Draw, case: Case) -> Case:
    earlier = agents.draw_earlier(draw.rng, case)
    return agents.after_results(case, earlier) if draw.syntax.follows_results else case


def _unheeded_choice(draw: Draw, case: Case) -> Case:
    return with_request(_answer(draw, case), tool_choice=draw.rng.choice(("required", "named")))


def _request(field: str, make: Callable[[Random], object]) -> Change:
    return lambda draw, case: with_request(case, **{field: make(draw.rng)})


# Applied in this order, so that a later twist finds what an earlier one added and does not undo it.
TWISTS: dict[str, Twist] = {
    "parallel_calls": Twist(5, _another_call),
    "many_calls": Twist(0.7, lambda draw, case: _another_call(draw, _another_call(draw, case))),
    "fan_out": Twist(0.2, _fan_out),
    "no_arguments": Twist(2, _own_tools(_no_arguments)),
    "call_marker": Twist(5, _quoting(lambda draw: payloads.marker(draw.rng, draw.syntax))),
    "reasoning_marker": Twist(
        2, _quoting(lambda draw: payloads.marker(draw.rng, draw.syntax, reasoning=True))
    ),
    "partial_marker": Twist(2, _quoting(lambda draw: payloads.partial_marker(draw.rng, draw.syntax))),
    "quoted_call": Twist(0.3, _quoting(lambda draw: draw.syntax.sample_call), solo=True),
    "edge_whitespace": Twist(3, _value(_padded, 0.1)),
    "lookalike": Twist(3, _value(lambda draw: pick(draw.rng, "lookalikes"))),
    "quote": Twist(2, _fragment("quotes")),
    "backslash": Twist(2, _fragment("backslashes")),
    "punctuation": Twist(3, _fragment("punctuation")),
    "nested_bracket": Twist(1.5, _value(_nested_bracket, 1)),
    "non_ascii": Twist(2, _fragment("non_ascii")),
    "control_character": Twist(1.5, _fragment("controls")),
    "code": Twist(1, _value(lambda draw: pick(draw.rng, "code"))),
    "empty": Twist(2, _value(lambda draw: draw.rng.choice(("", "", [], {})))),
    "literal": Twist(3, _value(lambda draw: draw.rng.choice((None, None, True, False, 7)), 0.3)),
    "odd_number": Twist(
        2, _value(lambda draw: draw.rng.choice((pick(draw.rng, "numbers"),) * 9 + (10**25,)))
    ),
    "container": Twist(2, _value(lambda draw: payloads.scalar(draw.rng), 1)),
    "many_strings": Twist(0.1, _value(lambda draw: [f"s{n}" for n in range(draw.rng.randint(24, 70))], 0)),
    "long_value": Twist(0.1, _value(lambda draw: "a line of text\n" * draw.rng.randint(15, 80) + "end", 0)),
    "schema_style": Twist(6, _own_tools(_styled_schema)),
    "bounded_value": Twist(2, _own_tools(_bounded)),
    "twin_keys": Twist(
        0.5, _own_tools(lambda d, case: agents.with_twin_keys(case, d.rng.choice(agents.TWIN_KEYS)))
    ),
    "odd_key": Twist(2.5, _key(lambda draw: pick(draw.rng, "keys"))),
    "reserved_key": Twist(1.5, _key(lambda draw: draw.rng.choice(RESERVED_KEYS))),
    "marker_in_key": Twist(
        0.2, _key(lambda draw: embed(draw.rng, payloads.marker(draw.rng, draw.syntax))), solo=True
    ),
    "odd_name": Twist(2.5, _own_tools(_odd_name)),
    "other_tool": Twist(2.5, _own_tools(_other_tool)),
    "custom_tool": Twist(0.3, _own_tools(lambda draw, case: agents.with_custom_tool(case))),
    "namespace": Twist(
        0.3, _own_tools(lambda d, case: agents.in_namespace(case, d.rng.choice(agents.SEPARATORS)))
    ),
    "content": Twist(5, lambda draw, case: with_message(case, content=pick(draw.rng, "prose"))),
    "reasoning": Twist(5, lambda draw, case: with_message(case, reasoning=pick(draw.rng, "prose"))),
    "odd_text": Twist(
        2,
        _prose(
            lambda d: embed(d.rng, pick(d.rng, d.rng.choice(("punctuation", "quotes", "non_ascii", "code"))))
        ),
    ),
    "partial_marker_in_text": Twist(
        1.5, _prose(lambda d: embed(d.rng, payloads.partial_marker(d.rng, d.syntax)))
    ),
    "marker_in_text": Twist(
        1, _prose(lambda d: embed(d.rng, d.rng.choice(d.syntax.markers or ("<x>",)))), solo=True
    ),
    "call_in_text": Twist(0.2, _prose(lambda draw: embed(draw.rng, draw.syntax.sample_call)), solo=True),
    "earlier_turn": Twist(1, _earlier_turn),
    "after_results": Twist(1.5, _after_results),
    "system_message": Twist(0.5, lambda draw, case: agents.with_system(case)),
    "answer": Twist(1, _answer),
    "near_call": Twist(0.8, _near_call),
    "thinking": Twist(3, _request("thinking", lambda rng: rng.random() < 0.5)),
    "no_tools": Twist(0.3, _request("tools", lambda _: ()), solo=True),
    "tool_choice": Twist(
        0.5, _request("tool_choice", lambda rng: rng.choice(("none", "required", "named"))), solo=True
    ),
    "unheeded_choice": Twist(0.1, _unheeded_choice, solo=True),
    "strict": Twist(1.5, _request("strict", lambda _: True)),
    "default_grammar": Twist(2, lambda draw, case: with_delivery(case, guided=True)),
    "stop_string": Twist(1, _request("stop", lambda rng: (pick(rng, "stop_strings"),))),
    "several_choices": Twist(0.6, _request("n", lambda _: 2)),
    "follow_up": Twist(1, _request("follow_up", lambda _: True)),
}

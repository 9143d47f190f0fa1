"""The closed list of features. It steers the generator, drives the shrinker and words the titles.

A feature's name is part of the id of every finding that it triggers, so it never changes.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from fuzzcall.families.syntax import Syntax
from fuzzcall.strategies import removals
from fuzzcall.strategies.agent_features import API_FEATURES, REQUEST_FEATURES
from fuzzcall.strategies.feature import (
    Feature,
    Subject,
    Tier,
    edit_feature,
    marker_feature,
    replace_keys,
    text_feature,
    value_feature,
)
from fuzzcall.strategies.removals import PLAIN_WORD
from fuzzcall.strategies.rewrite import (
    arguments_for,
    keep_calls,
    with_delivery,
    with_message,
    with_plain_schemas,
    with_request,
)
from fuzzcall.values.arguments import children, descendants
from fuzzcall.values.case import Case, Edit

RESERVED_KEYS = ("name", "arguments", "parameters", "type", "function", "id")
LONG = 200
_FEW_CALLS = 4

_LOOKALIKE = re.compile(r"\s*(-?\d[\d_.e+-]*|true|false|null|none|nan|\[.*\]|\{.*\}|\".*\")\s*", re.I | re.S)


def _is_container(value: Any) -> bool:
    return isinstance(value, dict | list)


def _first_leaf(value: Any) -> Any:
    return next((leaf for leaf in descendants(value) if not _is_container(leaf)), "x")


def _breaks(side: Callable[[Syntax, str], bool]) -> Callable[[Syntax, Edit], bool]:
    return lambda syntax, edit: edit.kind in ("drop", "damage", "skip") and side(syntax, edit.marker)


def _opens_call(syntax: Syntax, marker: str) -> bool:
    others = (
        syntax.call_closers | syntax.argument_openers | syntax.argument_closers | syntax.reasoning_markers
    )
    return marker not in others


def _of_kind(*kinds: str) -> Callable[[Syntax, Edit], bool]:
    return lambda _, edit: edit.kind in kinds


def _setting(
    name: str, phrase: str, tier: Tier, part: str, field: str, plain: object, weight: int = 2
) -> Feature:
    """A field of the request or the delivery that differs from its plain value."""
    change = with_request if part == "request" else with_delivery
    return Feature(
        name,
        phrase,
        tier,
        lambda subject: getattr(getattr(subject.case, part), field) != plain,
        lambda subject: [change(subject.case, **{field: plain})],
        weight,
    )


def _schema_traits(schema: Any, value: Any) -> Iterator[str]:
    """How the schema says what type each part of this value has."""
    if not isinstance(schema, dict):
        yield "untyped_schema"
    elif "$ref" in schema:
        yield "schema_reference"
    elif schema.keys() & {"anyOf", "oneOf", "allOf"} or isinstance(schema.get("type"), list):
        yield "schema_union"
        for branch in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
            if isinstance(branch, dict) and "$ref" in branch:
                yield "schema_reference"
    elif "type" not in schema:
        yield "untyped_schema"
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from _schema_traits(schema.get("properties", {}).get(key), child)
    elif isinstance(value, list):
        for child in value:
            yield from _schema_traits(schema.get("items"), child)


def _schema_feature(name: str, phrase: str) -> Feature:
    def present(subject: Subject) -> bool:
        return any(
            name in _schema_traits(tool.parameters, arguments)
            for tool in subject.request.tools
            for arguments in arguments_for(subject.case, tool)
        )

    return Feature(name, phrase, "detail", present, lambda subject: [with_plain_schemas(subject.case)])


def _key_feature(name: str, phrase: str, chosen: Callable[[str], object]) -> Feature:
    return Feature(
        name,
        phrase,
        "detail",
        lambda subject: any(map(chosen, subject.keys)),
        lambda subject: [replace_keys(subject, subject.case, chosen)],
    )


def _has_spare_tools(subject: Subject) -> bool:
    return len(subject.request.tools) > max(len({call.name for call in subject.message.calls}), 1)


_FEATURES = (
    *API_FEATURES,
    edit_feature("broken_call_opener", "a missing or damaged {}", _breaks(_opens_call)),
    edit_feature("broken_call_closer", "a missing or damaged {}", _breaks(lambda s, m: m in s.call_closers)),
    edit_feature(
        "broken_argument_opener", "a missing or damaged {}", _breaks(lambda s, m: m in s.argument_openers)
    ),
    edit_feature(
        "broken_argument_closer", "a missing or damaged {}", _breaks(lambda s, m: m in s.argument_closers)
    ),
    edit_feature(
        "broken_reasoning_marker", "a missing or damaged {}", _breaks(lambda s, m: m in s.reasoning_markers)
    ),
    edit_feature("doubled_marker", "a doubled {}", _of_kind("double")),
    edit_feature("other_whitespace", "other whitespace in the markup", _of_kind("compact", "spread")),
    edit_feature("other_quotes", "a string in other quotes", _of_kind("quotes")),
    edit_feature("other_key_order", "a call with its name last", _of_kind("key_order")),
    edit_feature("prose_before_call", "stray prose before a call", _of_kind("prose_before")),
    edit_feature("prose_after_calls", "prose after the last call", _of_kind("prose_after")),
    edit_feature("undeclared_tool", "a call to an undeclared tool", _of_kind("undeclared_tool")),
    Feature(
        "unasked_call",
        "a call where the request allows none",
        "sharp",
        lambda subject: subject.message.calls and not subject.request.allows_calls,
        removals.with_calls_allowed,
    ),
    marker_feature(
        "call_marker_in_arguments",
        "an argument containing {}",
        "values",
        lambda syntax, piece: piece in syntax.markers and piece not in syntax.reasoning_markers,
    ),
    marker_feature(
        "reasoning_marker_in_arguments",
        "an argument containing {}",
        "values",
        lambda s, piece: piece in s.reasoning_markers,
    ),
    marker_feature(
        "partial_marker_in_arguments",
        "an argument containing {}",
        "values",
        lambda s, piece: piece not in s.markers,
        1,
    ),
    marker_feature("marker_in_text", "text containing {}", "prose", lambda s, piece: piece in s.markers),
    marker_feature(
        "partial_marker_in_text", "text containing {}", "prose", lambda s, piece: piece not in s.markers, 1
    ),
    _setting("stop_string", "a stop string that never matches", "sharp", "request", "stop", ()),
    _setting("follow_up", "a next turn", "delivery", "request", "follow_up", False),
    *REQUEST_FEATURES,
    _setting("several_choices", "`n` above 1", "delivery", "request", "n", 1),
    _setting("earlier_turns", "an earlier turn", "detail", "request", "history", ()),
    _setting(
        "tool_choice", "a `tool_choice` other than `auto`", "delivery", "request", "tool_choice", "auto"
    ),
    _setting("cut", "output cut by the length limit", "delivery", "delivery", "cut", None),
    _setting("grouped_tokens", "a delta of several tokens", "delivery", "delivery", "splits", None),
    _setting(
        "stop_with_last", "a stop token in the last delta", "delivery", "delivery", "stop_with_last", False, 0
    ),
    _setting(
        "markers_as_text",
        "a marker spelt in ordinary tokens",
        "structure",
        "delivery",
        "markers_as_text",
        False,
    ),
    Feature(
        "many_calls",
        "a turn of many calls",
        "structure",
        lambda subject: len(subject.message.calls) > _FEW_CALLS,
        lambda subject: [keep_calls(subject.case, range(_FEW_CALLS))],
    ),
    Feature(
        "parallel_calls",
        "a second call",
        "structure",
        lambda subject: len(subject.message.calls) > 1,
        lambda subject: (keep_calls(subject.case, [index]) for index in range(len(subject.message.calls))),
    ),
    Feature(
        "several_arguments",
        "a second argument",
        "structure",
        lambda subject: any(len(call.arguments) > 1 for call in subject.message.calls),
        removals.single_arguments,
    ),
    Feature(
        "reasoning",
        "reasoning",
        "structure",
        lambda subject: subject.message.reasoning,
        lambda subject: [with_message(subject.case, reasoning="")],
    ),
    Feature(
        "content_beside_call",
        "content beside a call",
        "structure",
        lambda subject: subject.message.content and subject.message.calls,
        lambda subject: [with_message(subject.case, content=""), keep_calls(subject.case, [])],
    ),
    _setting("thinking_switch", "an explicit thinking switch", "structure", "request", "thinking", None, 0),
    Feature(
        "other_tools", "another tool on offer", "detail", _has_spare_tools, removals.called_tools_only, 1
    ),
    Feature(
        "odd_name",
        "a tool name that is not a plain word",
        "detail",
        lambda subject: any(not PLAIN_WORD.fullmatch(call.name) for call in subject.message.calls),
        removals.plain_names,
    ),
    Feature(
        "no_arguments",
        "a call without arguments",
        "detail",
        lambda subject: any(not call.arguments for call in subject.message.calls),
        removals.an_argument,
    ),
    _schema_feature("schema_reference", "a `$ref` in the schema"),
    _schema_feature("schema_union", "a union in the schema"),
    _schema_feature("untyped_schema", "a value with no declared type"),
    _key_feature("odd_key", "a key that is not a plain word", lambda key: not PLAIN_WORD.fullmatch(key)),
    _key_feature("reserved_key", "a key named like a field of the call", RESERVED_KEYS.__contains__),
    value_feature("container", "an array or object", _is_container, _first_leaf),
    value_feature(
        "empty_container", "an empty array or object", lambda v: _is_container(v) and not children(v)
    ),
    value_feature("null", "a null", lambda value: value is None),
    value_feature("boolean", "a boolean", lambda value: isinstance(value, bool)),
    value_feature(
        "odd_number",
        "a fractional, negative or huge number",
        lambda value: type(value) is float or (type(value) is int and not 0 <= value < 2**31),
        lambda _: 1,
    ),
    value_feature("number", "a number", lambda value: type(value) in (int, float), weight=1),
    value_feature(
        "long_value", "a long value", lambda v: isinstance(v, str) and len(v) > LONG, lambda v: v[:8]
    ),
    value_feature("empty_string", "an empty string", lambda value: value == ""),
    value_feature(
        "lookalike",
        "a string that looks like another type",
        lambda v: isinstance(v, str) and _LOOKALIKE.fullmatch(v),
    ),
    text_feature("edge_whitespace", "whitespace at the edge of a value", "values", r"\A\s+|\s+\Z"),
    text_feature(
        "control_character",
        "a newline or control character in a value",
        "values",
        r"(?<=\S) *[\x00-\x1f]+(?=\s*\S)|[\x00-\x08\x0e-\x1b]",
    ),
    text_feature("quote", "a quote in a value", "values", r"[\"'`]"),
    text_feature("backslash", "a backslash in a value", "values", r"\\"),
    text_feature(
        "punctuation", "a bracket or other punctuation in a value", "values", r"[!#-&(-/:-@\[\]^{-~]"
    ),
    text_feature("non_ascii", "a non-ASCII character in a value", "values", r"[^\x00-\x7e]"),
    text_feature(
        "punctuation_in_text", "text containing a bracket or quote", "prose", r"[\"'`\\{}\[\]()<>=;]"
    ),
    text_feature("non_ascii_in_text", "non-ASCII text", "prose", r"[^\x00-\x7e]"),
    Feature(
        "long_text",
        "long text",
        "detail",
        lambda subject: any(len(text) > LONG for text in subject.prose),
        lambda s: [with_message(s.case, reasoning=s.message.reasoning[:8], content=s.message.content[:8])],
    ),
)

FEATURES = {feature.name: feature for feature in _FEATURES}


def features_of(case: Case, syntax: Syntax) -> list[Feature]:
    subject = Subject(case, syntax)
    return [feature for feature in _FEATURES if feature.present(subject)]

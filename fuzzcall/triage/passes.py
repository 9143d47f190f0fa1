"""Reduction passes. Each proposes simpler cases, boldest first, and knows nothing of engines."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from fuzzcall.families.output import Output
from fuzzcall.strategies.agents import plainly_named
from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.features import features_of
from fuzzcall.strategies.rewrite import (
    is_valid,
    keep_calls,
    map_values,
    message_of,
    rename_keys,
    rename_tools,
    unused,
    with_arguments,
    with_calls,
    with_delivery,
    with_message,
    with_plain_schemas,
    with_request,
)
from fuzzcall.values.arguments import children, descendants, keys_in
from fuzzcall.values.case import Case, Message, RawCase

Pass = Callable[[Case, Output], Iterator[Case]]
_Item = TypeVar("_Item")

# Structure goes first: it is most of a long case.
_TIERS = ("structure", "delivery", "detail", "sharp")
_MOST_PIECES_REPLACED = 24
# Brackets go in pairs, so dropping one stretch at a time cannot reach these.
_PLAIN_LOOKALIKES = {"{": ("{}", '{"a":1}'), "[": ("[]", "[1]")}
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]+")


def shorter(items: Sequence[_Item]) -> Iterator[list[_Item]]:
    """The items less one stretch: halves first, single items last."""
    size = len(items)
    while size > 1:
        size = (size + 1) // 2
        for start in range(0, len(items), size):
            yield [*items[:start], *items[start + size :]]


def _plainer(piece: str) -> tuple[str, ...]:
    """The most readable pieces of its kind."""
    if not piece.isascii():
        return ("x", " ", "\n", "é") if len(piece) == 1 else ("x", "é")
    if piece.isalnum():
        return ("1",) if piece.isdigit() else ("x",)
    return () if piece.isprintable() else (" ", "\n", "\t", "\x01")


def _pieces(text: str, output: Output) -> list[str]:
    """Markers, words and single signs."""
    return [piece for piece in re.split(f"({output.syntax.marker_pattern.pattern}|\\W)", text) if piece]


def _plainer_text(text: str, output: Output) -> Iterator[str]:
    pieces = _pieces(text, output)
    for index, piece in enumerate(pieces[:_MOST_PIECES_REPLACED]):
        before, after = "".join(pieces[:index]), "".join(pieces[index + 1 :])
        yield from (before + new + after for new in (("a",) if after.startswith('":') else _plainer(piece)))
    yield text.replace('"":', '"a":')
    yield from _PLAIN_LOOKALIKES.get(text.strip()[:1], ())


def _plainer_values(value: Any, output: Output) -> Iterator[Any]:
    if isinstance(value, str):
        yield from _plainer_text(value, output)
    elif value is False:
        yield True
    elif type(value) is int:
        yield from (-1, 2**31, 2**53 + 1, 2**64)
    elif type(value) is float:
        yield from (1.5, -1.5, *(1.0,) * value.is_integer())


def simpler_text(text: str, output: Output) -> Iterator[str]:
    if text == "x":
        return
    yield "x"
    markers = output.syntax.marker_pattern
    yield from dict.fromkeys(markers.findall(text))
    yield from map("".join, shorter(pieces := _pieces(text, output)))
    yield "".join(_plainer(piece)[0] if piece.isalnum() else piece for piece in pieces).replace('x":', 'a":')
    # A marker may matter for its first characters only.
    yield from (text.replace(marker, marker[:end]) for marker in markers.findall(text) for end in (1, 2, -1))
    if not markers.search(text):
        yield from map("".join, shorter(text))


def _simpler_values(value: Any, output: Output) -> Iterator[Any]:
    if isinstance(value, str):
        yield from simpler_text(value, output)
        return
    yield from ("x", 1, *children(value)[:8])
    if isinstance(value, dict):
        yield from simpler_objects(value, output)
    elif isinstance(value, list):
        yield from shorter(value)
        for index, item in enumerate(value):
            yield from ([*value[:index], new, *value[index + 1 :]] for new in _simpler_values(item, output))


def simpler_objects(value: dict[str, Any], output: Output) -> Iterator[dict[str, Any]]:
    yield from map(dict, shorter(list(value.items())))
    for key, child in value.items():
        yield from ({**value, key: new} for new in _simpler_values(child, output))


def _pruned(schema: Any) -> Iterator[Any]:
    """The schema less one keyword, property or branch."""
    if isinstance(schema, dict):
        # A schema with nothing left in it is another feature, and one that nobody writes.
        spare = [key for key in schema if key != "type" and len(schema) > 1]
        yield from ({k: v for k, v in schema.items() if k != key} for key in spare)
        for key, child in schema.items():
            yield from ({**schema, key: new} for new in _pruned(child))
    elif isinstance(schema, list):
        for index, child in enumerate(schema):
            yield from ([*schema[:index], new, *schema[index + 1 :]] for new in _pruned(child))


def features(case: Case, output: Output) -> Iterator[Case]:
    subject = Subject(case, output.syntax)
    for feature in sorted(features_of(case, output.syntax), key=lambda feature: _TIERS.index(feature.tier)):
        if feature.weight:
            yield from feature.removals(subject)


def calls(case: Case, output: Output) -> Iterator[Case]:
    if case.message and case.message.calls:
        yield from (keep_calls(case, kept) for kept in shorter(range(len(case.message.calls))))
        yield from (case.but(edits=tuple(kept)) for kept in shorter(case.edits))
        first = case.message.calls[0]
        yield (same := with_calls(case, [first] * len(case.message.calls)))
        yield with_request(same, tools=tuple(tool for tool in same.request.tools if tool.name == first.name))


def prose(case: Case, output: Output) -> Iterator[Case]:
    for part in ("reasoning", "content"):
        if text := getattr(message_of(case), part):
            yield from (with_message(case, **{part: new}) for new in simpler_text(text, output))


def arguments(case: Case, output: Output) -> Iterator[Case]:
    for index, call in enumerate(message_of(case).calls):
        yield from (with_arguments(case, index, new) for new in simpler_objects(call.arguments, output))


def request(case: Case, output: Output) -> Iterator[Case]:
    tools, called = case.request.tools, {call.name for call in message_of(case).calls}
    for kept in shorter(tools):
        if {tool.name for tool in kept} >= called & {tool.name for tool in tools}:
            yield with_request(case, tools=tuple(kept))
    yield with_plain_schemas(case)
    yield with_request(case, tools=tuple(tool.but(description="") for tool in tools))
    if case.request.history:
        yield with_request(case, history=(Message(content="x"),))
    for index, tool in enumerate(tools):
        for schema in _pruned(tool.parameters):
            changed = (*tools[:index], tool.but(parameters=schema), *tools[index + 1 :])
            references = re.findall(r"'#/[^']*/([^'/]+)'", text := repr(schema))
            resolves = all(f"'{name}':" in text for name in references)
            if resolves and is_valid(simpler := with_request(case, tools=changed)):
                yield simpler


def names(case: Case, output: Output) -> Iterator[Case]:
    spare = unused("fgh", (tool.own_name for tool in case.request.tools))
    yield from (
        plainly_named(case, t, spare) for t in case.request.special_tools if t.namespace and case.message
    )
    tools = [tool.name for tool in case.request.tools]
    keys = list(dict.fromkeys(key for call in message_of(case).calls for key in keys_in(call.arguments)))
    for taken, letters, rename in ((tools, "fgh", rename_tools), (keys, "abcde", rename_keys)):
        for name in taken if case.message else ():
            odd = re.findall(r"[^A-Za-z0-9]", name)
            signs = dict.fromkeys(new for sign in odd for new in (*_plainer(sign), sign))
            for new in (unused(letters, taken), *(f"{letters[0]}{sign}{letters[1]}" for sign in signs)):
                if new not in taken:
                    yield rename(case, {name: new})


def delivery(case: Case, output: Output) -> Iterator[Case]:
    if splits := case.delivery.splits:
        yield with_delivery(case, splits=())
        yield from (with_delivery(case, splits=tuple(kept)) for kept in shorter(splits))


def raw_text(case: Case, output: Output) -> Iterator[Case]:
    """Only output with no expected answer can lose any part of itself."""
    if not isinstance(case, RawCase) or case.message is not None:
        return
    text, markers = case.raw.text, output.syntax.marker_pattern
    for pattern in (markers.pattern, f"{markers.pattern}|\\W"):
        pieces = [piece for piece in re.split(f"({pattern})", text) if piece]
        yield from (case.with_text("".join(kept)) for kept in shorter(pieces))
    tools = [tool.name for tool in case.request.tools]
    for name in tools:
        renamed = rename_tools(case, {name: (new := unused("fgh", tools))})
        yield case.but(request=renamed.request).with_text(text.replace(name, new))
    for word in dict.fromkeys(_WORD.findall(markers.sub(" ", text))):
        yield case.with_text(re.sub(f"({markers.pattern})|\\b{word}\\b", lambda match: match[1] or "x", text))


def polish(case: Case, output: Output) -> Iterator[Case]:
    """Trades what is left for the most readable of its kind. It is for a case that can lose nothing more."""
    for feature in features_of(case, output.syntax):
        if not feature.weight:
            yield from feature.removals(Subject(case, output.syntax))
    message = message_of(case)
    for old in (value for call in message.calls for value in descendants(call.arguments)):
        yield from (_with_value(case, old, new) for new in _plainer_values(old, output))
    for part in ("reasoning", "content"):
        if text := getattr(message, part):
            yield from (with_message(case, **{part: new}) for new in _plainer_text(text, output))


def _with_value(case: Case, old: Any, new: Any) -> Case:
    return map_values(case, lambda value: new if type(value) is type(old) and value == old else value)


PASSES: tuple[Pass, ...] = (features, calls, prose, arguments, request, names, delivery, raw_text)

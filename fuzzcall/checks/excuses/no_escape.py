"""The proof that a payload holds what ends it. That explains the payload and what follows, and no more."""

from collections.abc import Iterator
from typing import NamedTuple

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses.reading import reads_as
from fuzzcall.families.delimiters import unescaped
from fuzzcall.families.layout import Layout, Span
from fuzzcall.values.arguments import descendants, keys_in
from fuzzcall.values.case import Call, Message
from fuzzcall.values.reply import Reply


class _Before(NamedTuple):
    """What the output holds before the payload, which a parser must still get right."""

    message: Message
    begun: Call | None = None
    """The payload's own call, with its earlier arguments."""
    payload: str = ""


def _strings(key: str, value: object) -> list[object]:
    return [key, value, *keys_in(value), *descendants(value)]


def _before(layout: Layout, span: Span) -> _Before:
    earlier = [each for each in layout.spans if each.start < span.start]
    prose = {each.role: each.payload for each in earlier if each.call is None}
    whole = {each.call for each in earlier} - {None, span.call}
    calls = layout.message.calls
    message = Message(
        reasoning=prose.get("reasoning", ""), content=prose.get("content", ""), calls=calls[: len(whole)]
    )
    if span.call is None or span.role == "name":
        return _Before(message, payload=span.payload)
    keys = {each.payload for each in earlier if (each.call, each.role) == (span.call, "key")}
    call = calls[len(whole)]
    done = {k: v for k, v in call.arguments.items() if k in keys and span.payload not in _strings(k, v)}
    return _Before(message, call.but(arguments=done), span.payload)


def _before_a_stop_token(message: Message, stops: tuple[str, ...]) -> Iterator[_Before]:
    """For a stated answer that no model can finish."""

    def stops_in(texts: list[object]) -> bool:
        return any(stop in text for text in texts if isinstance(text, str) for stop in stops)

    if stops_in([message.reasoning]):
        yield _Before(Message())
    if stops_in([message.content]):
        yield _Before(Message(reasoning=message.reasoning))
    for at, call in enumerate(message.calls):
        if stops_in(_strings(call.name, call.arguments)):
            yield _Before(message.but(calls=message.calls[:at]))


def _can_be_told_apart(evidence: Evidence, span: Span, delimiter: str) -> bool:
    """Whether a parser has more to go by than the delimiter's text."""
    syntax, tools = evidence.output.syntax, evidence.case.request.tools
    if evidence.spells_quoted_markers and any(token in delimiter for token in syntax.tokens):
        return True  # The token ids differ.
    if span.role == "content":
        # An opener that no call follows is text.
        return delimiter.strip() in syntax.call_head
    if span.role == "key":
        return any(span.payload in keys_in(tool.parameters) for tool in tools)
    return span.role == "name" and any(span.payload == tool.name for tool in tools)


def _first_breach(evidence: Evidence) -> _Before | None:
    output = evidence.output
    if (layout := output.layout) is None:
        return next(_before_a_stop_token(output.message or Message(), output.format.stop_tokens), None)
    for span, delimiter, end in unescaped(layout, output.syntax):
        arrived = not output.well_formed or end <= len(evidence.text)
        if arrived and not _can_be_told_apart(evidence, span, delimiter):
            return _before(layout, span)
    return None


def explains_calls(evidence: Evidence, reply: Reply) -> bool:
    if (before := _first_breach(evidence)) is None:
        return False
    whole, read = before.message.calls, reply.message.calls
    if len(read) < len(whole) or not all(
        reads_as(evidence, *pair) for pair in zip(whole, read, strict=False)
    ):
        return False
    begun = before.begun
    if begun and len(read) > len(whole) and reply.calls[len(whole)].arguments is not None:
        own = read[len(whole)]
        earlier = {key: own.arguments[key] for key in begun.arguments if key in own.arguments}
        if own.name != begun.name or (
            begun.arguments and not reads_as(evidence, begun, own.but(arguments=earlier))
        ):
            return False
    meant = (evidence.output.message or Message()).calls
    syntax = evidence.output.syntax
    quoted = sum(marker in syntax.call_openers for marker in syntax.markers_in(before.payload))
    return len(read) <= len(meant) + quoted


def explains_text(evidence: Evidence, reply: Reply) -> bool:
    if (before := _first_breach(evidence)) is None:
        return False
    pairs = ((before.message.reasoning, reply.reasoning), (before.message.content, reply.content))
    return all(shown.strip().startswith(meant.strip()) for meant, shown in pairs)


def explains_error(evidence: Evidence, reply: Reply) -> bool:
    return not reply.by_accident and _first_breach(evidence) is not None

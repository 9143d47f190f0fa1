"""Where a template put each part of a message, found by rendering it again inside sentinels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from fuzzcall.families.format import Format
from fuzzcall.values.case import Call, Message, Request
from fuzzcall.values.errors import DiscardError

Role = Literal["reasoning", "content", "name", "key", "value"]

_SENTINEL = re.compile(r"Zq(\d{5})([oc])qZ")


@dataclass(frozen=True, slots=True)
class Span:
    """A payload: text that the message supplied. Everything between spans is the format's markup."""

    role: Role
    call: int | None
    payload: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Gap:
    """The markup between two payloads."""

    before: Span | None
    after: Span | None
    start: int
    end: int

    def touches(self, call: int) -> bool:
        return any(span is not None and span.call == call for span in (self.before, self.after))


@dataclass(frozen=True, slots=True)
class Layout:
    text: str
    stop_token: str
    spans: tuple[Span, ...]
    message: Message
    """What the template really wrote: it may drop reasoning, content or a second call."""

    def gaps(self) -> Iterator[Gap]:
        for before, after in zip((None, *self.spans), (*self.spans, None), strict=True):
            yield Gap(before, after, before.end if before else 0, after.start if after else len(self.text))

    def span_of(self, role: Role) -> Span | None:
        return next((span for span in self.spans if span.role == role), None)


class _Sentinels:
    def __init__(self) -> None:
        self.slots: list[tuple[Role, int | None, str]] = []

    def wrap(self, role: Role, call: int | None, payload: str) -> str:
        self.slots.append((role, call, payload))
        number = len(self.slots) - 1
        return f"Zq{number:05}oqZ{payload}Zq{number:05}cqZ"

    def prose(self, role: Role, text: str) -> str:
        # Edge whitespace stays outside, where the template can still trim it.
        core = text.strip()
        return text.replace(core, self.wrap(role, None, core), 1) if core else text

    def value(self, call: int, value: Any) -> Any:
        if isinstance(value, dict):
            # Numbered in sorted order, so that a template that sorts keys sorts them alike.
            keys = {key: self.wrap("key", call, key) for key in sorted(value, key=str.lower)}
            return {keys[key]: self.value(call, child) for key, child in value.items()}
        if isinstance(value, list):
            return [self.value(call, child) for child in value]
        return self.wrap("value", call, value) if isinstance(value, str) else value

    def message(self, message: Message) -> Message:
        calls = tuple(
            Call(name=self.wrap("name", index, call.name), arguments=self.value(index, call.arguments))
            for index, call in enumerate(message.calls)
        )
        reasoning = self.prose("reasoning", message.reasoning)
        return Message(reasoning=reasoning, content=self.prose("content", message.content), calls=calls)


def lay_out(format: Format, request: Request, message: Message) -> Layout:
    """Render a message. Raises DiscardError when the template does not pass its payloads through."""
    text, stop_token = format.render(request, message)
    sentinels = _Sentinels()
    marked, _ = format.render(request, sentinels.message(message))
    if _SENTINEL.sub("", marked) != text:
        raise DiscardError("the template rewrites a payload")

    spans: list[Span] = []
    written: set[int] = set()
    start = 0
    for seen, match in enumerate(_SENTINEL.finditer(marked)):
        position = match.start() - seen * len(match[0])
        if match[2] == "o":
            start = position
            continue
        role, call, payload = sentinels.slots[int(match[1])]
        if call is None and text[start:position] != payload:
            raise DiscardError("the template rewrites a payload")
        spans.append(Span(role, call, payload, start, position))
        written.add(int(match[1]))

    calls = {span.call for span in spans}
    if any(
        call is not None and call in calls and slot not in written
        for slot, (_, call, _) in enumerate(sentinels.slots)
    ):
        raise DiscardError("the template drops an argument")
    roles = {span.role for span in spans}
    kept = Message(
        reasoning=message.reasoning if "reasoning" in roles else "",
        content=message.content if "content" in roles else "",
        calls=tuple(call for index, call in enumerate(message.calls) if index in calls),
    )
    return Layout(text, stop_token, tuple(spans), kept)

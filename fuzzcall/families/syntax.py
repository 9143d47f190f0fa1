"""A format's markers and what it can carry, learnt by rendering plain messages."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

from fuzzcall.families.format import Format
from fuzzcall.families.layout import Layout, lay_out
from fuzzcall.values.case import Call, Message, Request, Tool, Turn
from fuzzcall.values.errors import DiscardError, UnsupportedError

_TAG = r"</?[^<>\s\"'=]+(?: [a-z_]+(?=[ >]))?(?:>|=|(?= ))"
_NEVER = r"(?!)"
_STRING = {"type": "string"}
_TOOLS = (Tool(name="f", parameters={"type": "object", "properties": {"a": _STRING, "b": _STRING}}),)
# Of the added tokens that no output holds, most are reserved, multimodal or the prompt's own.
_TELLING = re.compile(r"think|python|call|constrain", re.IGNORECASE)


class Shape(NamedTuple):
    """Which parts a message has, under which thinking switch."""

    thinking: bool | None
    reasoning: bool
    content: bool
    calls: int
    """2 stands for any more than one."""

    @classmethod
    def of(cls, request: Request, message: Message) -> "Shape":
        return cls(
            request.thinking, bool(message.reasoning), bool(message.content), min(len(message.calls), 2)
        )

    def example(self, arguments: dict[str, Any] | None = None) -> tuple[Request, Message]:
        calls = (Call(name="f", arguments=arguments or {"a": "x"}),) * self.calls
        message = Message(reasoning="r" * self.reasoning, content="c" * self.content, calls=calls)
        return Request(tools=_TOOLS, thinking=self.thinking), message


@dataclass(frozen=True)
class Syntax:
    shapes: tuple[Shape, ...] = ()
    """Every shape that the template writes in full and unambiguously, simplest first."""
    shapes_without_thought: tuple[Shape, ...] = ()
    """Those whose output has no reasoning markup, for an engine that runs no reasoning parser."""
    markers: tuple[str, ...] = ()
    """Every marker that a parser of this format may look for, longest first."""
    tokens: tuple[str, ...] = ()
    """The added tokens that are markers, or parts of one."""
    unrendered: tuple[str, ...] = ()
    """Added tokens among the markers that the template never writes in an output."""
    reasoning_markers: frozenset[str] = frozenset()
    call_openers: frozenset[str] = frozenset()
    call_closers: frozenset[str] = frozenset()
    argument_openers: frozenset[str] = frozenset()
    argument_closers: frozenset[str] = frozenset()
    value_delimiters: frozenset[str] = frozenset()
    """Markers that end a value by themselves, with no white space: the format has no escape for them."""
    call_head: str = ""
    """The markup before a call's name."""
    sample_call: str = ""
    untyped_values: bool = False
    """Whether the string `3` and the number 3 are written alike."""
    pythonic: bool = False
    writes_nulls: bool = True
    """False when the template leaves out an argument that is null."""
    follows_results: bool = False
    """Whether a turn that follows a tool's result can be rendered."""
    tool_name: str | None = None
    """A pattern for the only tool names that the format accepts."""
    bare_content: bool = False
    """Whether an answer is written with no markup of its own, so that prose can stray in anywhere."""

    @cached_property
    def marker_pattern(self) -> re.Pattern[str]:
        return re.compile(_any_of(self.markers))

    def markers_in(self, text: str) -> list[str]:
        return self.marker_pattern.findall(text)

    def holds_delimiter(self, text: str) -> bool:
        """A delimiter that is only the tail of a longer marker does not count."""
        return not self.value_delimiters.isdisjoint(self.markers_in(text))


NO_SYNTAX = Syntax()
"""For a format that has a tokenizer but no renderer, and for messages in no format at all."""


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=lambda text: (-len(text), text)))) or _NEVER


def _layouts(format: Format) -> dict[Shape, Layout]:
    if not format.profile.renders:
        raise UnsupportedError(f"{format.slug} has no renderer: it only replays stored output.")
    prompts = {mode: format.prompt(Request(tools=_TOOLS, thinking=mode)) for mode in (None, True, False)}
    switches = prompts[True] != prompts[False]
    layouts = {}
    for calls, reasoning, content, thinking in product(
        (1, 0, 2), (False, True), (False, True), (None, True, False) if switches else (None,)
    ):
        shape = Shape(thinking, reasoning, content, calls)
        # History may hold reasoning that no model writes while thinking is off.
        if not (content or calls) or (reasoning and switches and prompts[thinking] == prompts[False]):
            continue
        request, message = shape.example()
        try:
            layout = lay_out(format, request, message)
        except DiscardError:
            continue
        if layout.message == message:
            layouts[shape] = layout

    def reads_as_reasoning(shape: Shape) -> bool:
        twin = layouts.get(shape._replace(reasoning=True, content=False))
        span = twin.span_of("reasoning") if twin else None
        if twin is None or span is None or shape.reasoning or not shape.content:
            return False
        return twin.text[: span.start] + "c" + twin.text[span.end :] == layouts[shape].text

    return {shape: layout for shape, layout in layouts.items() if not reads_as_reasoning(shape)}


def _markup(layout: Layout) -> list[str]:
    return [layout.text[gap.start : gap.end] for gap in layout.gaps()]


def _marker_finder(format: Format, layouts: Iterable[Layout]) -> re.Pattern[str]:
    """Matches added tokens, tags, and a token with the word that gives it meaning: `<|close|>call<|sep|>`."""
    token = _any_of(format.added_tokens)
    markup = "\0".join(gap for layout in layouts for gap in _markup(layout))
    words = Counter(first for first, _ in set(re.findall(f"({token})([a-z_]+)", markup)))
    generic = _any_of(first for first, count in words.items() if count > 1)
    return re.compile(f"(?:{generic})[a-z_]+(?:{token})?|{token}|{_TAG}")


def _scaffolding(format: Format) -> str:
    """A prompt whose added tokens separate turns, and so mean nothing to a parser."""
    earlier = (Message(content="c"),)
    for request in (Request(history=earlier), Request(tools=_TOOLS, history=earlier)):
        with suppress(DiscardError):
            return format.prompt(request)
    return format.prompt(Request(tools=_TOOLS))


@cache
def syntax_of(format: Format) -> Syntax:
    layouts = _layouts(format)
    call_shape = next((shape for shape in layouts if shape.calls == 1), None)
    if call_shape is None:
        raise UnsupportedError(f"{format.slug}: its template writes no call that follows its own prompt")
    finder = _marker_finder(format, layouts.values())

    def found(texts: Iterable[str]) -> list[str]:
        return [marker for text in texts for marker in finder.findall(text)]

    def with_arguments(arguments: dict[str, Any]) -> Layout:
        return lay_out(format, *call_shape.example(arguments))

    one, two = layouts[call_shape], with_arguments({"a": "x", "b": "y"})
    rendered = {marker for layout in layouts.values() for marker in found(_markup(layout))}
    in_answers = {m for shape, layout in layouts.items() if not shape.calls for m in found(_markup(layout))}
    in_arguments = set(Counter(found(_markup(two))) - Counter(found(_markup(one))))

    gaps = [(gap, two.text[gap.start : gap.end]) for gap in two.gaps()]
    in_own_markup = set(found(text for gap, text in gaps if gap.before and gap.before.call is not None))
    reasoning = set()
    for shape, layout in layouts.items():
        if span := layout.span_of("reasoning"):
            lead = format.prompt(shape.example()[0])[-60:] + layout.text[: span.start]
            reasoning |= {*found([lead])[-1:], *found([layout.text[span.end :]])[:1]}
    # Some formats open or close every kind of message with one token.
    shared, reasoning = reasoning & in_own_markup, reasoning - in_own_markup

    prompt = _scaffolding(format)
    inside = [token for token in format.added_tokens if any(token in marker for marker in rendered)]
    spare = [
        token
        for token in format.added_tokens
        if _TELLING.search(token)
        and token not in inside
        and token not in format.stop_tokens
        and token not in prompt
    ]
    markers = rendered | reasoning | shared | {*inside, *spare}
    markers |= {token for token in format.added_tokens if "think" in token.lower() and token in prompt}
    reasoning |= {marker for marker in markers if "think" in marker.lower()}

    head_gap, head = next((gap, text) for gap, text in gaps if gap.after and gap.after.role == "name")
    closers = {
        m
        for gap, text in gaps
        if gap.before and gap.before.role in ("key", "value")
        for m in found([text])[:1]
    } & in_arguments
    between = next(text for gap, text in gaps if gap.before and gap.before.role == "value")

    def ends_a_value(marker: str) -> bool:
        return between.startswith(marker) and not between.removeprefix(marker)[:1].isspace()

    in_calls = rendered - in_answers - in_arguments - reasoning
    call_openers = in_calls & set(found([head]))
    first_opener = min((head.index(marker) for marker in call_openers), default=0)
    if not call_openers:
        # The name comes first, in a header, and the markup after it is what makes the message a call.
        call_openers = in_calls & set(
            found(text for gap, text in gaps if gap.before and gap.before.role == "name")
        )
    answers = [
        "".join(_markup(layout)) for shape, layout in layouts.items() if not (shape.calls or shape.reasoning)
    ] or ["".join(_markup(layout)) for shape, layout in layouts.items() if not shape.calls]
    writes_nulls = False
    with suppress(DiscardError):
        writes_nulls = bool(with_arguments({"a": None}))
    request, message = call_shape.example()
    turns = (
        Turn(role="user", content="c"),
        Turn(role="assistant", calls=message.calls),
        Turn(role="tool", content="c"),
    )
    follows_results = False
    with suppress(DiscardError):
        follows_results = bool(format.render(request.but(messages=turns), message))
    return Syntax(
        shapes=tuple(layouts),
        shapes_without_thought=tuple(
            shape
            for shape, layout in layouts.items()
            if not shape.reasoning and not reasoning.intersection(found(_markup(layout)))
        ),
        markers=tuple(sorted(markers, key=lambda marker: (-len(marker), marker))),
        tokens=tuple(token for token in format.added_tokens if any(token in marker for marker in markers)),
        unrendered=tuple(token for token in spare if token not in reasoning),
        reasoning_markers=frozenset(reasoning),
        call_openers=frozenset(call_openers),
        call_closers=frozenset(in_calls & set(found([gaps[-1][1]]))),
        argument_openers=frozenset(in_arguments - closers),
        argument_closers=frozenset(closers),
        value_delimiters=frozenset(filter(ends_a_value, found([between])[:1])),
        call_head=head[first_opener:].strip(),
        sample_call=one.text[head_gap.start + first_opener :].strip(),
        untyped_values=with_arguments({"a": "3"}).text == with_arguments({"a": 3}).text,
        pythonic="f(a=" in one.text,
        writes_nulls=writes_nulls,
        follows_results=follows_results,
        tool_name=format.profile.dialect.tool_name,
        bare_content=any(not re.sub(_any_of(reasoning), "", markup).strip() for markup in answers),
    )

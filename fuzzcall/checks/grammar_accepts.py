"""The check `grammar_accepts`: a valid call, as the template writes it, passes the engine's grammar."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from fuzzcall.checks.evidence import Asker, Evidence, Observation, Seen
from fuzzcall.families.layout import Layout, Span
from fuzzcall.values.arguments import conforms
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Case, Tool
from fuzzcall.values.schemas import map_schemas

_MOST_RESPACINGS = 40
_SPACINGS = ("", "\n", " ", "\n\n")
_SHOWN = 40


@dataclass(frozen=True)
class _Stop:
    """An output, and the characters of the first token that a grammar does not allow."""

    text: str
    spans: tuple[Span, ...]
    start: int
    end: int

    @property
    def progress(self) -> int:
        return len("".join(self.text[: self.start].split()))

    def __str__(self) -> str:
        token = repr(self.text[self.start : self.end]) if self.start < len(self.text) else "the stop token"
        return f"the grammar rejects {token} after {self.text[: self.start][-_SHOWN:]!r}"


def _stop_at(text: str, spans: tuple[Span, ...], ends: list[int], position: int) -> _Stop:
    bounds = [0, *ends, len(text)]
    return _Stop(text, spans, bounds[position], bounds[position + 1])


def _respacings(stop: _Stop) -> Iterator[tuple[str, tuple[Span, ...]]]:
    """The output with other white space at one place in the markup, beside the rejected token."""
    for run in re.compile(r"\s*").finditer(stop.text, len(stop.text[: stop.start].rstrip())):
        start, end = run.span()
        if start > stop.end:
            return
        in_payload = any(span.start < end and start < span.end for span in stop.spans)
        if in_payload or not (run[0] or start == stop.start):
            continue
        for spacing in (each for each in _SPACINGS if each != run[0]):
            shift = len(spacing) - len(run[0])
            spans = (
                replace(s, start=s.start + shift, end=s.end + shift) if s.start >= end else s
                for s in stop.spans
            )
            yield stop.text[:start] + spacing + stop.text[end:], tuple(spans)


@dataclass(frozen=True)
class _Grammar:
    evidence: Evidence
    case: Case
    ask: Asker

    def stop_in(self, text: str, spans: tuple[Span, ...]) -> _Stop | None:
        output = self.evidence.output
        plain = [(span.start, span.end) for span in spans if self.evidence.spells_quoted_markers]
        ids, ends = output.format.encode(text, plain)
        other = Evidence(self.case, replace(output, text=text, ids=ids, ends=ends))
        position = self.ask.about(other).again(self.case, "whole")[0].forbidden_at
        return None if position is None else _stop_at(text, spans, ends, position)

    def past_white_space(self, stop: _Stop | None) -> _Stop | None:
        """The first stop that no other white space in the markup gets past."""
        for _ in range(_MOST_RESPACINGS):
            if stop is None:
                break
            for text, spans in _respacings(stop):
                if (later := self.stop_in(text, spans)) is None or later.progress > stop.progress:
                    stop = later
                    break
            else:
                return stop
        return None


def _in_written_order(tool: Tool, layout: Layout) -> Tool:
    """The tool with its keys declared in the order of the output, and none required, which would go first."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for index, call in enumerate(layout.message.calls):
        keys = [s.payload for s in layout.spans if (s.role, s.call, call.name) == ("key", index, tool.name)]
        for earlier, later in pairwise(dict.fromkeys(keys)):
            sorter.add(later, earlier)
    order = list(sorter.static_order())

    def reordered(schema: JsonObject) -> JsonObject:
        if not isinstance(declared := schema.get("properties"), dict):
            return schema
        rest = {key: value for key, value in schema.items() if key != "required"}
        return rest | {"properties": {key: declared[key] for key in (*order, *declared) if key in declared}}

    return tool.but(parameters=map_schemas(tool.parameters, reordered))


def _closed(schema: JsonObject) -> JsonObject:
    """JSON Schema allows keys beside those that it lists, but no grammar is expected to."""
    return {"additionalProperties": False, **schema} if "properties" in schema else schema


def _must_be_allowed(evidence: Evidence) -> bool:
    request, message = evidence.case.request, evidence.expected
    if not (evidence.exact and message and message.calls):
        return False
    # A grammar may forbid text beside a call, and takes a marker in any text for the start of one.
    if message.content or evidence.output.syntax.markers_in(message.reasoning):
        return False
    if request.tool_choice == "named" and len(message.calls) > 1:
        return False
    schemas = {
        tool.name: map_schemas({"properties": {}, **(tool.parameters or {})}, _closed)
        for tool in request.tools
    }
    return all(
        call.name in schemas and conforms(schemas[call.name], call.arguments) for call in message.calls
    )


def _real_stop(grammar: _Grammar, layout: Layout, first: _Stop) -> _Stop | None:
    """None when the grammar only wants the same call written in another way."""
    case, stop = grammar.case, grammar.past_white_space(first)
    if stop is None:
        return None
    if case.request.forces_call and stop.start < next(s.end for s in stop.spans if s.role == "name"):
        return None  # The engine has a syntax of its own for a forced call.
    try:
        tools = tuple(_in_written_order(tool, layout) for tool in case.request.tools)
    except CycleError:
        return None  # No one order of keys fits all the calls.
    if repr(tools) == repr(case.request.tools):
        return stop
    grammar = replace(grammar, case=case.but(request=case.request.but(tools=tools)))
    return grammar.past_white_space(grammar.stop_in(stop.text, stop.spans))


def grammar_accepts(seen: Observation) -> Iterator[Seen]:
    evidence, output, position = seen.evidence, seen.evidence.output, seen.reply.forbidden_at
    if position is None or not (
        seen.ask and seen.ask.has_grammars and output.layout and _must_be_allowed(evidence)
    ):
        return
    first = _stop_at(output.text, output.layout.spans, output.ends, position)
    stop = _real_stop(_Grammar(evidence, evidence.case, seen.ask), output.layout, first)
    yield Seen("grammar_rejects", str(stop)) if stop else Seen("grammar_restyles", str(first))

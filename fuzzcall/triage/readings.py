"""What an engine makes of raw output, as messages that the model may have meant."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from fuzzcall.checks.literals import literals_of
from fuzzcall.families.layout import lay_out
from fuzzcall.families.syntax import Syntax, syntax_of
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.arguments import rebuild, schema_errors
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Call, Message, RawCase, Tool
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Mode

_MOST_MARKERS_TRIED = 100
_PLACEHOLDER = "QuotedMarker"


def _decoded(value: Any) -> Any:
    """The value that a string spells, in JSON or as a template prints it from Python."""
    return (literals_of(value) or [value])[0] if isinstance(value, str) else value


def _typed(arguments: JsonObject, schema: JsonObject | None) -> JsonObject:
    """Each argument that breaks the schema, in a type that does not."""

    def fits(key: str, value: Any) -> bool:
        return not any(error.path and error.path[0] == key for error in schema_errors(schema, {key: value}))

    def fitted(key: str, value: Any) -> Any:
        spellings = (_decoded(value), rebuild(value, _decoded), json.dumps(value, ensure_ascii=False))
        return next((each for each in (value, *spellings) if fits(key, each)), value)

    return {key: fitted(key, value) for key, value in arguments.items()}


def readings(
    reply: Reply, tools: Sequence[Tool], restore: Callable[[Any], Any] = lambda value: value
) -> Iterator[Message]:
    """The reply with its values typed by the schema, then as it is, then with every string decoded."""
    schemas = {tool.name: tool.parameters for tool in tools}
    if reply.outcome != "answered" or any(c.arguments is None or c.name not in schemas for c in reply.calls):
        return
    message = Message(reasoning=restore(reply.reasoning.strip()), content=restore(reply.content.strip()))
    calls = [(call.name, rebuild(call.arguments, restore)) for call in reply.calls]
    for retype in (_typed, lambda given, _: given, lambda given, _: rebuild(given, _decoded)):
        yield message.but(
            calls=tuple(Call(name=name, arguments=retype(given, schemas[name])) for name, given in calls)
        )


def reply_to(target: Target, case: RawCase, mode: Mode = "whole") -> Reply:
    try:
        return run_trial(target, case, modes=[mode], times_growth=False).replies[mode]
    except DiscardError:
        return Reply(outcome="refused")


def _hidden_in_turn(markers: list[re.Match[str]]) -> Iterator[Sequence[re.Match[str]]]:
    """Each marker alone. Then, for a payload that quotes one often, all of a kind but the first or last."""
    yield from zip(islice(markers, _MOST_MARKERS_TRIED))
    for kind in dict.fromkeys(marker[0] for marker in markers):
        same = [marker for marker in markers if marker[0] == kind]
        yield from (some for some in (same[:-1], same[1:], same) if len(some) > 1)


def _restored(marker: str, value: Any) -> Any:
    return value.replace(_PLACEHOLDER, marker) if isinstance(value, str) else value


def quoting_readings(target: Target, case: RawCase, syntax: Syntax) -> Iterator[Message]:
    """What the engine makes of the output once a marker is taken as quoted text."""
    for hidden in _hidden_in_turn(list(syntax.marker_pattern.finditer(case.raw.text))):
        text = case.raw.text
        for marker in reversed(hidden):
            text = text[: marker.start()] + _PLACEHOLDER + text[marker.end() :]
        reply = reply_to(target, case.with_text(text))
        yield from readings(reply, case.request.tools, partial(_restored, hidden[0][0]))


def completions(target: Target, case: RawCase) -> Iterator[RawCase]:
    """Cut output, finished as if the cut had come at the end of a value, the reasoning or the answer."""
    shapes, tails = syntax_of(target.format).shapes, []
    with_value = (each for each in shapes if each.calls == 1)
    with_reasoning = (each for each in shapes if each.reasoning and not each.calls)
    for role, chosen in (("value", with_value), ("reasoning", with_reasoning)):
        for layout in (lay_out(target.format, *each.example()) for each in islice(chosen, 1)):
            tails += [layout.text[span.end :] for span in layout.spans if span.role == role]
    whole = case.but(raw=case.raw.but(truncated=False))
    # A word is added so that the cut stays inside the payload.
    yield from (whole.with_text(case.raw.text + tail) for tail in (*(f" x{t}" for t in tails), *tails, " x"))

"""The excuse that a reply is another honest reading of the output."""

import ast
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fuzzcall.checks.compare import calls_symptom, text_symptom
from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses.control_tokens import SKIPPED_TOKEN, skips_foreign_tokens
from fuzzcall.checks.excuses.excuse import Excuse
from fuzzcall.values.arguments import json_type, same_json, schema_errors
from fuzzcall.values.case import Call, Message
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Area

if TYPE_CHECKING:
    from jsonschema import ValidationError

_OF_KEYS = ("required", "additionalProperties")
_OTHER_READING = Excuse("format", "the output has another honest reading")


def _is_literal_of(text: str, value: Any) -> bool:
    for read in (json.loads, ast.literal_eval):
        for spelling in (text.strip(), text.strip().lower()):
            try:
                if same_json(read(spelling), value):
                    return True
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return False


def _leaves_type_open(error: "ValidationError", strings: Sequence[str]) -> bool:
    """Parsers look up types, and are not expected to validate."""
    if error.validator in ("enum", "const"):
        allowed: Any = error.validator_value if error.validator == "enum" else [error.validator_value]
        return json_type(error.instance) in map(json_type, allowed)
    if error.validator in ("anyOf", "oneOf") and any(
        _is_literal_of(text, error.instance) for text in strings
    ):
        # A string was read as a literal. Some branch is of that type, and only the items do not fit it.
        wrong_type = {
            branch.relative_schema_path[0]
            for branch in error.context
            if not (branch.relative_path or branch.validator in _OF_KEYS)
        }
        return any(branch.relative_schema_path[0] not in wrong_type for branch in error.context)
    return not error.path and error.validator in _OF_KEYS


def _respects_types(evidence: Evidence, call: Call, meant: Message) -> bool:
    strings = [value for each in meant.calls for value in each.arguments.values() if isinstance(value, str)]
    errors = schema_errors(evidence.schema_of(call.name), call.arguments)
    return all(_leaves_type_open(error, strings) for error in errors)


def _with_literals_restored(meant: Call, read: Call) -> Call:
    """`read`, with each unquoted string that the engine took for a literal turned back.

    So is a number that it only spelt another way, such as 1 for 1.0.
    """
    restored = dict(read.arguments)
    for key in restored.keys() & meant.arguments.keys():
        wanted, got = meant.arguments[key], restored[key]
        if same_json(wanted, got) or (isinstance(wanted, str) and _is_literal_of(wanted, got)):
            restored[key] = wanted
    return read.but(arguments=restored)


def _renders_back(evidence: Evidence, reading: Message) -> bool:
    output = evidence.output
    try:
        text, _ = output.format.render(evidence.case.request, reading)
    except (DiscardError, UnsupportedError):
        return False
    return text == output.text or (output.layout is not None and text == output.layout.text)


def reply_excuse(evidence: Evidence, reply: Reply, area: Area) -> Excuse | None:
    """Whether what the reply says in this area is another honest reading of the same bytes."""
    syntax, message, expected = evidence.output.syntax, evidence.output.message, evidence.expected
    if not (message and expected) or area not in ("call", "text"):
        return None
    judged = reply.calls[: len(expected.calls)] if evidence.cut else reply.calls
    if len(judged) < len(expected.calls) or any(call.arguments is None for call in judged):
        return None
    if area == "call" and skips_foreign_tokens(evidence, expected.calls, judged):
        return SKIPPED_TOKEN
    calls = list(reply.message.calls[: len(judged)])
    if not all(_respects_types(evidence, call, expected) for call in calls):
        return None
    if syntax.untyped_values and len(calls) == len(expected.calls):
        calls = list(map(_with_literals_restored, expected.calls, calls))

    readings = []
    if area == "call" and calls_symptom(expected.calls, judged):
        readings.append(message.but(calls=(*calls, *message.calls[len(expected.calls) :])))
    prose = message.reasoning + message.content
    moved_markup = any(marker not in prose for marker in syntax.markers_in(reply.reasoning + reply.content))
    if not (moved_markup or evidence.cut) and text_symptom(expected, reply) not in (None, "edge_whitespace"):
        readings.append(
            Message(reasoning=reply.reasoning.strip(), content=reply.content.strip(), calls=tuple(calls))
        )
    return _OTHER_READING if any(_renders_back(evidence, reading) for reading in readings) else None

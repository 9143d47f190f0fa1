"""The proof that a reply is another honest reading: it respects the types, and renders to the same tokens."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fuzzcall.checks.compare import shown_text
from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.literals import literals_of
from fuzzcall.families.output import produce
from fuzzcall.values.arguments import descendants, json_type, keys_in, same_json, schema_errors
from fuzzcall.values.case import Call, Message
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.reply import Reply

if TYPE_CHECKING:
    from jsonschema import ValidationError

_OF_KEYS = ("required", "additionalProperties")


def _is_literal_of(text: str, value: Any) -> bool:
    return any(same_json(literal, value) for literal in literals_of(text))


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


def _with_literals_restored(evidence: Evidence, meant: Any, read: Any) -> Any:
    """`read`, with each unquoted string that the engine took for a literal turned back.

    So is a number that it only spelt another way, such as 1 for 1.0.
    """
    if same_json(meant, read):
        return meant
    if isinstance(meant, dict) and isinstance(read, dict):
        return {
            key: _with_literals_restored(evidence, meant[key], value) if key in meant else value
            for key, value in read.items()
        }
    if isinstance(meant, str) and evidence.output.syntax.untyped_values and _is_literal_of(meant, read):
        return meant
    return read


def _markers(evidence: Evidence, message: Message) -> Counter[str]:
    texts = [shown_text(message)]
    for call in message.calls:
        texts += [call.name, *keys_in(call.arguments)]
        texts += [value for value in descendants(call.arguments) if isinstance(value, str)]
    return Counter(evidence.output.syntax.markers_in("\0".join(texts)))


def _same_tokens(evidence: Evidence, reading: Message) -> bool:
    meant = evidence.output.message or Message()
    # Markup that a reading takes for text renders back too, but the reading is not an honest one.
    if _markers(evidence, reading) - _markers(evidence, meant):
        return False
    text = evidence.render(reading)
    if text is None or text != evidence.render(meant):
        return False
    try:
        spelt = evidence.spells_quoted_markers
        return (
            not spelt
            or produce(evidence.output.format, evidence.case.but(message=reading)).ids == evidence.output.ids
        )
    except DiscardError:
        return False


def _calls_read(evidence: Evidence, meant: Message, reply: Reply) -> tuple[Call, ...] | None:
    """The reply's calls, completed by those that a cut kept from it. None if they break their types."""
    usable = (
        reply.calls[:-1]
        if evidence.cut and reply.calls and reply.calls[-1].arguments is None
        else reply.calls
    )
    finished = evidence.expected.calls if evidence.expected else ()
    if len(usable) < len(finished) or any(call.arguments is None for call in usable):
        return None
    calls = list(reply.message.calls[: len(usable)])
    if not all(_respects_types(evidence, call, meant) for call in calls):
        return None
    for at, (wanted, call) in enumerate(zip(meant.calls, calls, strict=False)):
        calls[at] = call.but(arguments=_with_literals_restored(evidence, wanted.arguments, call.arguments))
    return (*calls, *meant.calls[len(calls) :])


def reads_as(evidence: Evidence, meant: Call, read: Call) -> bool:
    """Whether one call is the other, or an honest reading of it."""
    if meant.name != read.name or not _respects_types(evidence, read, Message(calls=(meant,))):
        return False
    restored = read.but(arguments=_with_literals_restored(evidence, meant.arguments, read.arguments))
    written = evidence.render_call(restored)
    return same_json(meant.arguments, restored.arguments) or (
        written is not None and written == evidence.render_call(meant)
    )


def explains_text(evidence: Evidence, reply: Reply) -> bool:
    meant = evidence.output.message
    if meant is None or evidence.cut or (calls := _calls_read(evidence, meant, reply)) is None:
        return False
    if any(edit.kind in ("prose_before", "prose_after") for edit in evidence.case.edits):
        return False  # The message lacks the stray prose, so a reply that loses it renders alike.
    reading = Message(reasoning=reply.reasoning.strip(), content=reply.content.strip(), calls=calls)
    return _same_tokens(evidence, reading)


def explains_calls(evidence: Evidence, reply: Reply) -> bool:
    meant = evidence.output.message
    if meant is None or (calls := _calls_read(evidence, meant, reply)) is None:
        return False
    return _same_tokens(evidence, meant.but(calls=calls)) or explains_text(evidence, reply)

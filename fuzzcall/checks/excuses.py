"""When a mismatch is not the engine's fault: the classes `format` and `policy`."""

import ast
import json
import keyword
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from fuzzcall.checks.compare import calls_symptom, text_symptom
from fuzzcall.checks.evidence import Evidence
from fuzzcall.families.format import Format
from fuzzcall.families.layout import Gap, Layout, Span
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.arguments import descendants, json_type, keys_in, rebuild, same_json, schema_errors
from fuzzcall.values.case import Call, Message
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.reply import Reply, ReplyCall
from fuzzcall.values.verdict import Area, Class

if TYPE_CHECKING:
    from jsonschema import ValidationError

_NOT_IN_A_BARE_WORD = re.compile(r"""[{}\[\]()<>,:="'\\\x00-\x1f]|^\s|\s$|^$""")
_NEEDS_AN_ESCAPE = re.compile(r"[\\\x00-\x1f]")
_OF_KEYS = ("required", "additionalProperties")
_ENTITY = re.compile(r"&#?\w+;")


class Excuse(NamedTuple):
    class_: Class
    reason: str


_NO_ESCAPE = Excuse("format", "a payload holds a delimiter for which the format has no escape")
_OTHER_READING = Excuse("format", "the output has another honest reading")
_SKIPPED_TOKEN = Excuse("policy", "a control token in a value is skipped when the output is decoded")
_PROMPT_TAIL = 60
"""Characters. A marker this near a prompt's end is the start of the output, prefilled."""


def _lacks_escape(span: Span, following: Gap, layout: Layout, syntax: Syntax) -> bool:
    written = layout.text[span.start : span.end]
    if syntax.holds_delimiter(written):
        return True
    before, after = layout.text[span.start - 1 : span.start], layout.text[span.end : following.end]
    if before in ('"', "'") and after.startswith(before):
        bare = re.sub(r"\\.", "", written) if written != span.payload else written
        return before in bare or bool(_NEEDS_AN_ESCAPE.search(bare))
    if span.role == "value":
        # The value's end may complete a delimiter together with the markup that follows it.
        return any(end in written[1 - len(end) :] + after[: len(end) - 1] for end in syntax.value_delimiters)
    if syntax.pythonic:
        return not written.isidentifier() or keyword.iskeyword(written)
    spaced_name = span.role == "name" and " " in written
    return spaced_name or bool(_NOT_IN_A_BARE_WORD.search(written) or syntax.markers_in(written))


def _holds_unescaped_entity(evidence: Evidence, message: Message) -> bool:
    """A template that guards strings with CDATA writes XML, in which a bare `&amp;` means `&`."""
    values = (value for call in message.calls for value in call.arguments.values())
    nested = (text for value in values for text in (*keys_in(value), *descendants(value)))
    if not any(isinstance(text, str) and _ENTITY.search(text) for text in nested):
        return False
    shape = next(shape for shape in evidence.output.syntax.shapes if shape.calls)
    return "<![CDATA[" in evidence.output.format.render(*shape.example({"a": "<&"}))[0]


@cache
def _prompt_switches(format: Format, syntax: Syntax) -> tuple[str, ...]:
    """Tokens that turn thinking on from inside a prompt, and are no part of any output."""
    examples = [shape.example() for shape in syntax.shapes]
    prompts = [format.prompt(request) for request, _ in examples]
    own = [*(format.render(*example)[0] for example in examples), *(p[-_PROMPT_TAIL:] for p in prompts)]
    return tuple(
        token
        for token in syntax.tokens
        if token in syntax.reasoning_markers
        and any(token in prompt for prompt in prompts)
        and not any(token in text for text in own)
    )


def _foreign_tokens(evidence: Evidence) -> tuple[str, ...]:
    """Control tokens that are no part of the format's output."""
    syntax = evidence.output.syntax
    # Where the template writes no opener, the token that it leaves out is the format's own.
    if evidence.case.delivery.markers_as_text or not syntax.call_openers:
        return ()
    return (*syntax.unrendered, *_prompt_switches(evidence.output.format, syntax))


def case_excuse(evidence: Evidence) -> Excuse | None:
    """A reason, known before any reply is read, why engines may get this case wrong."""
    output, request = evidence.output, evidence.case.request
    syntax, layout, message = output.syntax, output.layout, output.message or Message()
    prose = [message.reasoning, message.content]
    if layout is None:
        payloads = [*prose]
        for call in message.calls:
            payloads += [*keys_in(call.arguments), *map(str, descendants(call.arguments))]
        if any(stop in payload for payload in payloads for stop in output.format.stop_tokens):
            return Excuse("format", "a payload holds a stop token")
    for gap in layout.gaps() if layout else ():
        if (
            layout
            and gap.before
            and gap.before.call is not None
            and _lacks_escape(gap.before, gap, layout, syntax)
        ):
            return _NO_ESCAPE
    if output.text.endswith("\ufffd"):
        return Excuse("policy", "a final U+FFFD is taken for half a character")
    if layout and _holds_unescaped_entity(evidence, message):
        return _NO_ESCAPE
    keys = [key for call in message.calls for key in keys_in(call.arguments) if syntax.markers_in(key)]
    if any(token in key for key in keys for token in _foreign_tokens(evidence)):
        # Without the token the key is not the schema's, and anything may follow from that.
        return _SKIPPED_TOKEN
    quoted = {marker for text in prose for marker in syntax.markers_in(text)}
    if quoted & syntax.reasoning_markers:
        return _NO_ESCAPE
    if quoted or (syntax.call_head and any(syntax.call_head in text for text in prose)):
        return Excuse("policy", "call syntax is quoted in reasoning or content")
    has_calls = message.calls or (output.message is None and syntax.markers_in(output.text))
    if has_calls and (not request.tools or request.tool_choice == "none"):
        return Excuse("policy", "call syntax with no tools on offer")
    if any(edit.kind == "prose_after" for edit in evidence.case.edits):
        return Excuse("policy", "prose follows the last call")
    return None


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


def _passes_on_bad_json(output_text: str, arguments: str) -> bool:
    """Whether these arguments are the model's own text, which was no JSON to begin with."""
    if not arguments.strip() or (start := output_text.find(arguments.strip())) < 0:
        return False
    try:
        json.JSONDecoder().raw_decode(output_text, start)
    except (ValueError, RecursionError):
        return True
    return False


def deviation_excuse(evidence: Evidence, reply: Reply, symptom: str) -> Excuse | None:
    """Ways of handling malformed output that engines choose on purpose."""
    if symptom == "raised":
        return Excuse("policy", "malformed output is rejected with an error")
    unreadable = [call.text for call in reply.calls if call.arguments is None]
    if symptom == "wrong_type":
        values = (value for call in reply.calls for value in (call.arguments or {}).values())
        unreadable = [value for value in values if isinstance(value, str) and value.startswith(("[", "{"))]
    passed_on = unreadable and all(_passes_on_bad_json(evidence.output.text, text) for text in unreadable)
    if symptom in ("invalid_arguments", "wrong_type") and passed_on:
        return Excuse("policy", "arguments that the model got wrong are passed on as it wrote them")
    meant = evidence.output.message.calls if evidence.output.message else ()
    declared = {tool.name for tool in evidence.case.request.tools}
    if symptom == "empty_turn" and meant and declared.isdisjoint(call.name for call in meant):
        return Excuse("policy", "a call to an undeclared tool is dropped")
    return None


def _skips_foreign_tokens(evidence: Evidence, meant: Sequence[Call], read: Sequence[ReplyCall]) -> bool:
    """Whether all that is missing is control tokens that are no part of the format's output."""
    if not (calls_symptom(meant, read) and (foreign := _foreign_tokens(evidence))):
        return False
    tokens = re.compile("|".join(map(re.escape, foreign)))

    def skipped(value: Any) -> Any:
        return tokens.sub("", value) if isinstance(value, str) else value

    return not calls_symptom(
        [call.but(arguments=rebuild(call.arguments, skipped, skipped)) for call in meant], read
    )


def reply_excuse(evidence: Evidence, reply: Reply, area: Area) -> Excuse | None:
    """Whether what the reply says in this area is another honest reading of the same bytes."""
    syntax, message, expected = evidence.output.syntax, evidence.output.message, evidence.expected
    if not (message and expected) or area not in ("call", "text"):
        return None
    judged = reply.calls[: len(expected.calls)] if evidence.cut else reply.calls
    if len(judged) < len(expected.calls) or any(call.arguments is None for call in judged):
        return None
    if area == "call" and _skips_foreign_tokens(evidence, expected.calls, judged):
        return _SKIPPED_TOKEN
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

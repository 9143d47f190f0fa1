"""Excuses that are known before any reply is read."""

import keyword
import re

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses.control_tokens import SKIPPED_TOKEN, foreign_tokens
from fuzzcall.checks.excuses.excuse import Excuse
from fuzzcall.families.layout import Gap, Layout, Span
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.arguments import descendants, keys_in
from fuzzcall.values.case import Message

_NOT_IN_A_BARE_WORD = re.compile(r"""[{}\[\]()<>,:="'\\\x00-\x1f]|^\s|\s$|^$""")
_NEEDS_AN_ESCAPE = re.compile(r"[\\\x00-\x1f]")
_ENTITY = re.compile(r"&#?\w+;")
_NO_ESCAPE = Excuse("format", "a payload holds a delimiter for which the format has no escape")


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


def _holds_unguarded_xml(evidence: Evidence, message: Message, keys: list[str]) -> bool:
    """A template that guards only string arguments with CDATA leaves tags and entities bare elsewhere."""
    syntax = evidence.output.syntax
    values = (value for call in message.calls for value in call.arguments.values())
    nested = (text for value in values for text in descendants(value) if isinstance(text, str))
    if not any(_ENTITY.search(text) or syntax.markers_in(text) for text in (*keys, *nested)):
        return False
    shape = next(shape for shape in syntax.shapes if shape.calls)
    return "<![CDATA[" in evidence.output.format.render(*shape.example({"a": "<&"}))[0]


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
    keys = [key for call in message.calls for key in keys_in(call.arguments)]
    if layout and _holds_unguarded_xml(evidence, message, keys):
        return _NO_ESCAPE
    if any(token in key for key in keys if syntax.markers_in(key) for token in foreign_tokens(evidence)):
        # Without the token the key is not the schema's, and anything may follow from that.
        return SKIPPED_TOKEN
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

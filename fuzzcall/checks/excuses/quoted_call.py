"""A whole call that reasoning or content quotes may be taken for a call. All else must still arrive."""

import re
from functools import cache, partial

from fuzzcall.checks.compare import keeps_words, shown_text, text_symptom, unmatched
from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses.reading import reads_as
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.case import Call, Message
from fuzzcall.values.reply import Reply, ReplyCall


@cache
def _whole_call(syntax: Syntax) -> re.Pattern[str]:
    sample = syntax.sample_call
    if not sample:
        return re.compile("(?!)")
    closer = next((marker for marker in syntax.markers if sample.endswith(marker)), None)
    end = f".+?{re.escape(closer)}" if closer else f".+{re.escape(sample[-1])}"
    return re.compile(re.escape(syntax.call_head) + end, re.DOTALL)


def _is(evidence: Evidence, meant: Call, read: ReplyCall) -> bool:
    return read.arguments is not None and reads_as(
        evidence, meant, Call(name=read.name, arguments=read.arguments)
    )


def _taken(evidence: Evidence, reply: Reply) -> int | None:
    """How many quoted calls the reply takes for calls. None if it has others, or lacks any."""
    expected, syntax = evidence.expected or Message(), evidence.output.syntax
    quotes = _whole_call(syntax).findall(shown_text(expected))
    missing, surplus = unmatched(expected.calls, reply.calls, partial(_is, evidence))
    if evidence.cut and surplus and surplus[-1].arguments is None:
        surplus.pop()
    # Several calls may share the markers around them, and each has the innermost opener.
    opener = (syntax.markers_in(syntax.call_head) or [syntax.call_head])[-1]
    room = sum(max(quote.count(opener), 1) for quote in quotes)
    quoted = all(
        call.arguments is not None and call.name and call.name in "".join(quotes) for call in surplus
    )
    return len(surplus) if quotes and not missing and quoted and len(surplus) <= room else None


def explains_calls(evidence: Evidence, reply: Reply) -> bool:
    return _taken(evidence, reply) is not None


def explains_text(evidence: Evidence, reply: Reply) -> bool:
    expected = evidence.expected or Message()
    if not _taken(evidence, reply):
        # The right one of two replies that disagree.
        quotes = _whole_call(evidence.output.syntax).search(shown_text(expected))
        return (
            bool(quotes) and not evidence.cut and text_symptom(expected, reply) in (None, "edge_whitespace")
        )
    return keeps_words(_whole_call(evidence.output.syntax).sub(" ", shown_text(expected)), shown_text(reply))

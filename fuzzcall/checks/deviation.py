"""What a reply to output that deviates must hold, and must not. A call may be recovered or shown as text."""

from collections.abc import Iterator

from fuzzcall.checks.compare import (
    call_symptom,
    keeps_words,
    recovers,
    shown_text,
    squeezed,
    text_symptom,
    unmatched,
)
from fuzzcall.checks.evidence import Evidence
from fuzzcall.values.case import Message
from fuzzcall.values.reply import Reply


def meant_by(evidence: Evidence) -> Message | None:
    """The message, less what a cut leaves out, or what its template would not have written."""
    output = evidence.output
    if evidence.cut:
        return evidence.expected
    return output.layout.message if output.layout and not evidence.case.edits else output.message


def prose_of(evidence: Evidence) -> list[str]:
    """Each stretch of text that the model wrote for the client, stray ones included."""
    meant = meant_by(evidence) or Message()
    stray = (edit.text for edit in evidence.case.edits if edit.kind in ("prose_before", "prose_after"))
    unmarked = (evidence.output.syntax.marker_pattern.sub(" ", prose) for prose in stray)
    return [meant.reasoning, meant.content, *unmarked]


def _has_call_markup(evidence: Evidence) -> bool:
    syntax, text = evidence.output.syntax, evidence.text
    headed = syntax.call_head and syntax.call_head in text
    return bool(headed or syntax.call_openers.intersection(syntax.markers_in(text)))


def calls(evidence: Evidence, reply: Reply) -> Iterator[str]:
    is_empty = not reply.calls and not reply.content.strip()
    meant = meant_by(evidence)
    if meant is None or meant == Message():
        if meant and reply.calls:
            yield "extra_call"
        elif is_empty and _has_call_markup(evidence):
            yield "empty_turn"
        return
    missing, surplus = unmatched(meant.calls, reply.calls, recovers)
    answer = meant.content.strip()
    if surplus:
        yield call_symptom(missing[0], surplus[0]) if missing else "extra_call"
    elif is_empty and (meant.calls or (answer and answer not in reply.reasoning)):
        yield "empty_turn"
    elif missing:
        yield "lost_call"


def _answer_is_marked(evidence: Evidence) -> bool:
    """Whether the markup up to the answer's first character is the template's own."""
    layout = evidence.output.layout
    span = layout and layout.span_of("content")
    return bool(
        layout and span and squeezed(evidence.text).startswith(squeezed(layout.text[: span.start + 1]))
    )


def _contradicts(evidence: Evidence, meant: Message, reply: Reply) -> bool:
    """Whether the template writes this raw output for the reply, so that the stated answer may be wrong."""
    passes_markup_on = len(reply.calls) < len(meant.calls) or evidence.output.syntax.markers_in(
        shown_text(reply)
    )
    if evidence.output.well_formed or evidence.case.edits or passes_markup_on:
        return False
    reading = reply.message.but(reasoning=reply.reasoning.strip(), content=reply.content.strip())
    return evidence.render(reading) == evidence.text


def text(evidence: Evidence, reply: Reply) -> Iterator[str]:
    meant = meant_by(evidence)
    if meant is None or meant == Message():
        return
    if not all(keeps_words(prose, shown_text(reply)) for prose in prose_of(evidence)):
        # An empty turn is named once, as that.
        if reply.calls or reply.content.strip() or not (meant.calls or meant.content.strip()):
            yield "lost_text"
    elif _answer_is_marked(evidence) and not keeps_words(meant.content, reply.content):
        yield "moved_text"
    elif (symptom := text_symptom(meant, reply)) and _contradicts(evidence, meant, reply):
        yield symptom

"""Every excuse. A row covers the symptoms that it lists, where its predicate holds, and nothing else."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses import no_escape, quoted_call, reading, visible
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Class


class Excuse(NamedTuple):
    class_: Class
    reason: str
    symptoms: tuple[str, ...]
    holds: Callable[[Evidence, Reply], bool]


def _always(evidence: Evidence, reply: Reply) -> bool:
    return True


_OTHER_CALLS = ("wrong_name", "wrong_value", "wrong_type", "wrong_keys", "extra_call", "closed_cut_call")
_BROKEN_CALLS = (*_OTHER_CALLS, "invalid_arguments", "lost_call", "empty_turn", "calls_disagree")
_OTHER_TEXT = ("moved_text", "lost_text", "wrong_text")
_BROKEN_TEXT = (*_OTHER_TEXT, "leaked_markup", "text_disagrees")

ANOTHER_READING = "the output has another honest reading"
NO_ESCAPE = "a payload holds a delimiter for which the format has no escape"
_QUOTED = "a whole call that is quoted in reasoning or content is taken for a call"
_AS_TEXT = "output that deviates comes back visibly, as the model wrote it"

EXCUSES = (
    Excuse("format", ANOTHER_READING, _OTHER_CALLS, reading.explains_calls),
    Excuse("format", ANOTHER_READING, _OTHER_TEXT, reading.explains_text),
    Excuse("format", NO_ESCAPE, _BROKEN_CALLS, no_escape.explains_calls),
    Excuse("format", NO_ESCAPE, _BROKEN_TEXT, no_escape.explains_text),
    Excuse("format", NO_ESCAPE, ("raised", "grammar_rejects"), no_escape.explains_error),
    Excuse("policy", "whitespace at the edges of reasoning or content", ("edge_whitespace",), _always),
    Excuse("policy", "a call that was cut off cannot be taken for another", ("unfinished_call",), _always),
    Excuse("policy", "a grammar wants the same call in another style", ("grammar_restyles",), _always),
    Excuse("policy", _QUOTED, ("extra_call", "calls_disagree"), quoted_call.explains_calls),
    Excuse("policy", _QUOTED, _BROKEN_TEXT, quoted_call.explains_text),
    Excuse("policy", "output that deviates is rejected with an error", ("raised",), visible.rejects),
    Excuse("policy", _AS_TEXT, ("lost_call",), visible.shows_lost_calls),
    Excuse("policy", _AS_TEXT, ("leaked_markup",), visible.shows_own_markup),
    Excuse("policy", _AS_TEXT, ("invalid_arguments",), visible.passes_on_arguments),
    Excuse("policy", _AS_TEXT, ("wrong_type",), visible.passes_on_values),
)


def excuse_for(evidence: Evidence, symptom: str, replies: Sequence[Reply]) -> Excuse | None:
    """`replies` are those that the symptom is about: two, if it is that they disagree."""
    for excuse in EXCUSES:
        if symptom in excuse.symptoms and all(excuse.holds(evidence, reply) for reply in replies):
            return excuse
    return None

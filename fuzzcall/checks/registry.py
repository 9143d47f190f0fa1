"""Every check. A check is a function that yields symptoms, and its name is the check's name in reports."""

from collections.abc import Callable, Container, Iterator

from fuzzcall.checks import agreement, replies
from fuzzcall.checks.evidence import Observation, Seen
from fuzzcall.checks.grammar_accepts import grammar_accepts
from fuzzcall.checks.grammar_enforces import grammar_enforces
from fuzzcall.checks.growth import linear_time
from fuzzcall.checks.history import history_round_trip
from fuzzcall.checks.prompt import prompt_match
from fuzzcall.checks.protocol import stream_protocol
from fuzzcall.checks.schema import arguments_schema
from fuzzcall.values.exchange import FATAL

Check = Callable[[Observation], Iterator[str | Seen]]

_ANSWERED, _ENDED = ("answered",), ("answered", "raised")

CHECKS: dict[Check, Container[str]] = {
    replies.terminates: FATAL,
    replies.served: ("refused", "diverted"),
    replies.arguments_json: _ANSWERED,
    replies.parallel_order: _ANSWERED,
    arguments_schema: _ANSWERED,
    replies.no_leakage: _ANSWERED,
    replies.expected_match: _ENDED,
    replies.expected_error: _ENDED,
    stream_protocol: _ANSWERED,
    replies.finish_reason: _ANSWERED,
    agreement.stream_equals_nonstream: _ANSWERED,
    agreement.split_invariance: _ANSWERED,
    agreement.irrelevant_change: _ANSWERED,
    history_round_trip: _ANSWERED,
    prompt_match: _ANSWERED,
    grammar_accepts: ("diverted",),
    grammar_enforces: _ANSWERED,
    linear_time: _ANSWERED,
}
"""Each with the outcomes that it judges. Of two that see one symptom, the earlier one names it."""

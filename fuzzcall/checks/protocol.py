"""The check `stream_protocol`: a response keeps to its API's rules, and the official SDK reads it."""

from collections.abc import Iterator

from fuzzcall.checks.compare import is_right
from fuzzcall.checks.evidence import Observation, Seen
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import APART, SYMPTOMS


def protocol_faults(reply: Reply) -> Iterator[str]:
    if not all(call.name.strip() for call in reply.calls):
        yield "nameless_call"
    yield from reply.faults


def _parser_is_right(seen: Observation) -> bool:
    """Some engines parse the output anew for a stream's final response, and so repeat an unstreamed fault."""
    evidence, meant = seen.evidence, seen.evidence.expected
    if not (evidence.exact and meant and is_right(meant, seen.reply)):
        return False
    whole = seen.ask.again(evidence.case, "whole")[0] if seen.ask else seen.unstreamed
    return whole is not None and is_right(meant, whole)


def stream_protocol(seen: Observation) -> Iterator[str | Seen]:
    reply = seen.reply
    # On arguments that are no JSON the SDK may raise too, and another check names those.
    readable = seen.mode == "stream" and all(call.arguments is not None for call in reply.calls)
    error = seen.ask.sdk_error() if seen.ask and readable else ""
    raises = f"the official SDK raises {error}" if error else ""
    for fault in protocol_faults(reply):
        if fault != "final_differs" or _parser_is_right(seen):
            yield Seen(fault, "; ".join(filter(None, (reply.notes.get(fault), raises))))
    if raises and not any(SYMPTOMS[fault].area in APART for fault in reply.faults):
        yield Seen("sdk_raises", raises)

"""The check `history_round_trip`: an engine takes its own reply back as the history of a next turn."""

from collections.abc import Iterator

from fuzzcall.checks.compare import calls_symptom, text_symptom
from fuzzcall.checks.evidence import Observation


def history_round_trip(seen: Observation) -> Iterator[str]:
    evidence, reply = seen.evidence, seen.reply
    if not (seen.ask and evidence.case.request.follow_up and evidence.exact and evidence.expected):
        return
    wrong = calls_symptom(evidence.expected.calls, reply.calls) or text_symptom(evidence.expected, reply)
    if reply.faults or wrong not in (None, "edge_whitespace"):
        return  # Other checks report that, and the engine may well refuse it.
    if (answer := seen.ask.next_turn(reply)) and answer.outcome in ("refused", "raised"):
        yield "history_refused"

"""Checks that compare two runs of one output, and so need no expected answer."""

from fuzzcall.checks.compare import same_calls, same_text
from fuzzcall.checks.evidence import Evidence
from fuzzcall.values.reply import Reply


def disagreement(evidence: Evidence, left: Reply, right: Reply) -> str | None:
    """Serves `stream_equals_nonstream` and `split_invariance`."""
    if evidence.cut:
        finished = len(evidence.expected.calls) if evidence.expected else 0
        return None if same_calls(left.calls[:finished], right.calls[:finished]) else "calls_disagree"
    if evidence.output.well_formed:
        if not same_calls(left.calls, right.calls):
            return "calls_disagree"
        return None if same_text(left, right) else "text_disagrees"
    # A stream cannot take back the start of a call that turns out broken, so only usable calls count.
    usable = [[call for call in reply.calls if call.arguments is not None] for reply in (left, right)]
    if not same_calls(*usable):
        return "calls_disagree"
    # How rejected markup is shown may differ; whether an answer arrives at all may not.
    message = evidence.output.message
    answers_only = not left.calls and not (message and message.calls) and left.outcome == right.outcome
    if answers_only and bool(left.content.strip()) != bool(right.content.strip()):
        return "text_disagrees"
    return None


def irrelevant_change(plain: Reply, changed: Reply) -> bool:
    """Whether an unmatched stop string or another choice changed the reply."""
    same_end = (plain.outcome, plain.finish) == (changed.outcome, changed.finish)
    return not (same_end and same_calls(plain.calls, changed.calls) and same_text(plain, changed))

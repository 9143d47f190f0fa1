"""Checks that compare two runs of one output, and so need no expected answer."""

from collections.abc import Iterator

from fuzzcall.checks.compare import same_calls, same_text, shown_text, squeezed
from fuzzcall.checks.evidence import Evidence, Observation
from fuzzcall.values.reply import Reply


def _differs_in_text(evidence: Evidence, left: Reply, right: Reply) -> bool:
    """For output that deviates. How rejected markup is shown may differ."""
    message = evidence.output.message
    answers_only = not left.calls and not (message and message.calls)
    if answers_only and bool(left.content.strip()) != bool(right.content.strip()):
        return True
    # With a known answer, each reply is checked against that.
    if message or len(left.calls) != len(right.calls):
        return False
    markers_in = evidence.output.syntax.markers_in
    if markers_in(shown_text(left) + shown_text(right)) or (not left.calls and markers_in(evidence.text)):
        return False
    return any(
        squeezed(getattr(left, part)) != squeezed(getattr(right, part)) for part in ("reasoning", "content")
    )


def _disagreement(evidence: Evidence, left: Reply, right: Reply | None) -> str | None:
    # A stream that ends in an error has withdrawn whatever it sent before.
    if right is None or right.outcome != "answered":
        return None
    if evidence.cut:
        finished = len(evidence.expected.calls) if evidence.expected else 0
        return None if same_calls(left.calls[:finished], right.calls[:finished]) else "calls_disagree"
    if not evidence.deviates:
        if not same_calls(left.calls, right.calls):
            return "calls_disagree"
        return None if same_text(left, right) else "text_disagrees"
    # A stream cannot take back the start of a call that turns out broken, so only usable calls count.
    usable = [[call for call in reply.calls if call.arguments is not None] for reply in (left, right)]
    if not same_calls(*usable):
        return "calls_disagree"
    return "text_disagrees" if _differs_in_text(evidence, left, right) else None


def stream_equals_nonstream(seen: Observation) -> Iterator[str]:
    if symptom := _disagreement(seen.evidence, seen.reply, seen.unstreamed):
        yield symptom


def split_invariance(seen: Observation) -> Iterator[str]:
    """Asked only of a stream that differs from the unstreamed reply, since it costs a request."""
    case = seen.evidence.case
    if seen.ask and case.delivery.splits is not None and any(stream_equals_nonstream(seen)):
        per_token = seen.ask.again(case.but(delivery=case.delivery.but(splits=None)), "stream")[0]
        if symptom := _disagreement(seen.evidence, seen.reply, per_token):
            yield symptom


def irrelevant_change(seen: Observation) -> Iterator[str]:
    """A stop string that never matches, or another choice, changes nothing."""
    case = seen.evidence.case
    if seen.ask and (case.request.stop or case.request.n > 1):
        plain = seen.ask.again(case.but(request=case.request.but(stop=(), n=1)), seen.mode)[0]
        for choice in seen.choices:
            same_end = (plain.outcome, plain.finish) == (choice.outcome, choice.finish)
            if not (same_end and same_calls(plain.calls, choice.calls) and same_text(plain, choice)):
                yield "interference"
                return

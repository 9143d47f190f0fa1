"""Checks on the reply to well-formed output, and on what any reply must be."""

from collections.abc import Iterator

from fuzzcall.checks import cut, deviation
from fuzzcall.checks.compare import calls_symptom, shown_text, text_symptom
from fuzzcall.checks.evidence import Observation
from fuzzcall.values.case import Request
from fuzzcall.values.reply import Reply


def terminates(seen: Observation) -> Iterator[str]:
    yield seen.reply.outcome


def served(seen: Observation) -> Iterator[str]:
    """Asked only where another version of the engine serves the request."""
    yield "not_served"


def expected_match(seen: Observation) -> Iterator[str]:
    """The reply is the message, or as much of it as a cut leaves."""
    evidence, reply = seen.evidence, seen.reply
    if reply.outcome == "raised":
        yield from ["raised"] * evidence.exact
    elif evidence.cut:
        yield from cut.finished_part(evidence, reply)
    elif evidence.exact and (expected := evidence.expected):
        yield from filter(None, (calls_symptom(expected.calls, reply.calls), text_symptom(expected, reply)))


def expected_error(seen: Observation) -> Iterator[str]:
    """Output that is cut or deviates gives no call that the model did not make, and loses nothing."""
    evidence, reply = seen.evidence, seen.reply
    if reply.outcome == "raised":
        yield from ["raised"] * (not evidence.exact)
    elif evidence.cut:
        yield from cut.unfinished_part(evidence, reply)
    elif evidence.deviates:
        yield from deviation.calls(evidence, reply)
        yield from deviation.text(evidence, reply)


def arguments_json(seen: Observation) -> Iterator[str]:
    evidence, calls = seen.evidence, seen.reply.calls
    if evidence.cut:
        calls = calls[: len(evidence.expected.calls)] if evidence.expected else ()
    if any(call.arguments is None for call in calls):
        yield "invalid_arguments"


def parallel_order(seen: Observation) -> Iterator[str]:
    evidence, reply = seen.evidence, seen.reply
    expected = evidence.expected.calls if evidence.exact and evidence.expected else ()
    if len(expected) > 1 and (symptom := calls_symptom(expected, reply.calls)):
        names_differ = [call.name for call in expected] != [call.name for call in reply.calls]
        if names_differ or symptom == "call_order":
            yield symptom


def no_leakage(seen: Observation) -> Iterator[str]:
    evidence, shown = seen.evidence, shown_text(seen.reply)
    if evidence.expected and not evidence.cut:
        output, meant = evidence.output, shown_text(evidence.expected)
        if (
            any(marker not in meant for marker in output.syntax.markers_in(shown))
            or output.stop_token in shown
        ):
            yield "leaked_markup"


def finishes_for(request: Request, reply: Reply) -> set[str]:
    """The right finish reasons for output that was not cut."""
    if request.tool_choice == "named" and request.api == "chat":
        return {"stop", "tool_calls"}
    return {"tool_calls" if reply.calls else "stop"}


def finish_reason(seen: Observation) -> Iterator[str]:
    evidence, reply = seen.evidence, seen.reply
    if evidence.cut:
        allowed = {"length", "tool_calls"} if cut.is_after_the_calls(evidence) else {"length"}
    else:
        allowed = finishes_for(evidence.case.request, reply)
    if reply.finish not in allowed:
        yield "finish_reason"
    elif evidence.cut and any(
        call.status == "completed" and call.arguments is None for call in reply.calls[-1:]
    ):
        yield "cut_call_completed"

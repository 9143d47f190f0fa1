"""Checks on one reply. Each yields symptoms; its name is the check's name in every report."""

from collections.abc import Iterator

from fuzzcall.checks.compare import call_symptom, calls_symptom, recovers, text_symptom
from fuzzcall.checks.evidence import Evidence
from fuzzcall.values.arguments import conforms
from fuzzcall.values.reply import Reply, ReplyCall


def _judged_calls(evidence: Evidence, reply: Reply) -> tuple[ReplyCall, ...]:
    """On cut output, the calls that the model had finished."""
    if not evidence.cut:
        return reply.calls
    return reply.calls[: len(evidence.expected.calls)] if evidence.expected else ()


def expected_match(evidence: Evidence, reply: Reply) -> Iterator[str]:
    expected = evidence.expected
    if expected is None:
        return
    only_reasoning = "" if expected.content else expected.reasoning.strip()
    if evidence.cut and only_reasoning and not reply.reasoning and only_reasoning in reply.content:
        yield "moved_text"
    if not evidence.output.well_formed:
        return
    if symptom := calls_symptom(expected.calls, _judged_calls(evidence, reply)):
        yield symptom
    if not evidence.cut and (symptom := text_symptom(expected, reply)):
        yield symptom


def expected_error(evidence: Evidence, reply: Reply) -> Iterator[str]:
    """Cut or edited output gives no call that the model did not make, and no silently empty turn."""
    message = evidence.output.message
    if evidence.cut:
        if len(reply.calls) > len(_judged_calls(evidence, reply)):
            yield "unfinished_call"
        return
    if evidence.output.well_formed or message is None:
        return
    unclaimed = list(message.calls)
    for call in reply.calls:
        if (match := next((meant for meant in unclaimed if recovers(meant, call)), None)) is None:
            yield call_symptom(unclaimed[0], call) if unclaimed else "extra_call"
            return
        unclaimed.remove(match)
    answer = message.content.strip()
    meant_something = message.calls or (answer and answer not in reply.reasoning)
    if meant_something and not reply.calls and not reply.content.strip():
        yield "empty_turn"


def arguments_json(evidence: Evidence, reply: Reply) -> Iterator[str]:
    if any(call.arguments is None for call in _judged_calls(evidence, reply)):
        yield "invalid_arguments"


def arguments_schema(evidence: Evidence, reply: Reply) -> Iterator[str]:
    """A call that the engine changed no longer fits its schema. Passing on what the model wrote is right."""
    if evidence.expected is None or len(reply.calls) != len(evidence.expected.calls):
        return
    for meant, call in zip(evidence.expected.calls, reply.calls, strict=True):
        changed = call.name == meant.name and call.arguments is not None and not recovers(meant, call)
        if changed and evidence.exact and not conforms(evidence.schema_of(call.name), call.arguments):
            yield call_symptom(meant, call)
            return


def parallel_order(evidence: Evidence, reply: Reply) -> Iterator[str]:
    expected = evidence.expected.calls if evidence.exact and evidence.expected else ()
    if len(expected) > 1 and (symptom := calls_symptom(expected, reply.calls)):
        names_differ = [call.name for call in expected] != [call.name for call in reply.calls]
        if names_differ or symptom == "call_order":
            yield symptom


def no_leakage(evidence: Evidence, reply: Reply) -> Iterator[str]:
    expected, syntax = evidence.expected, evidence.output.syntax
    if evidence.exact and expected:
        meant = expected.reasoning + "\0" + expected.content
        shown = reply.reasoning + "\0" + reply.content
        if (
            any(marker not in meant for marker in syntax.markers_in(shown))
            or evidence.output.stop_token in shown
        ):
            yield "leaked_markup"


def stream_protocol(evidence: Evidence, reply: Reply) -> Iterator[str]:
    # A call that was cut off may lack its id, as it lacks much else.
    if len(_judged_calls(evidence, reply)) == len(reply.calls):
        yield from reply.faults


def _is_cut_after_the_calls(evidence: Evidence) -> bool:
    """An engine may end the turn at the marker that closes the calls, and never reach the limit."""
    output, closers = evidence.output, evidence.output.syntax.call_closers
    if not (output.well_formed and output.layout and output.layout.message.calls):
        return False
    *_, last = (gap for gap in output.layout.gaps() if gap.before and gap.before.call is not None)
    markup = output.text[last.start : last.end]
    closed = [last.start + markup.rindex(closer) + len(closer) for closer in closers if closer in markup]
    return bool(closed) and max(closed) <= output.ends[output.arrived(evidence.case.delivery) - 1]


def finish_reason(evidence: Evidence, reply: Reply) -> Iterator[str]:
    if evidence.cut:
        allowed = {"length", "tool_calls"} if _is_cut_after_the_calls(evidence) else {"length"}
    elif evidence.case.request.tool_choice == "named":
        allowed = {"stop", "tool_calls"}
    else:
        allowed = {"tool_calls" if reply.calls else "stop"}
    if reply.finish not in allowed:
        yield "finish_reason"


# Where two checks see one symptom, the earlier and more specific one names it.
REPLY_CHECKS = (
    arguments_json,
    parallel_order,
    arguments_schema,
    no_leakage,
    expected_match,
    expected_error,
    stream_protocol,
    finish_reason,
)

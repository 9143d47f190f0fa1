"""The check `history_round_trip`: an engine takes its own reply back, and writes the same turn for it."""

from collections.abc import Iterator
from contextlib import suppress

from fuzzcall.checks.compare import is_right
from fuzzcall.checks.evidence import Asker, Evidence, Observation, Seen
from fuzzcall.checks.labels import Labeller
from fuzzcall.checks.prompt import prompt_differences
from fuzzcall.families.output import produce
from fuzzcall.values.case import Delivery, Message, RenderedCase, Turn
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.verdict import APART, SYMPTOMS, Mode


def _next_prompt(evidence: Evidence, meant: Message, mode: Mode, ask: Asker) -> Iterator[Seen]:
    format = evidence.output.format
    labeller = Labeller(evidence.case.request, format)
    request, message = labeller.request, labeller.message(meant)
    at_once = Delivery(splits=None if evidence.case.delivery.splits is None else ())
    case = RenderedCase(request=request, message=message, delivery=at_once)
    labelled = ask.about(Evidence(case, produce(format, case)))
    if not is_right(message, labelled.again(case, mode)[0]):
        return
    results = [labeller.label() for _ in range(len(message.calls) or 1)]
    answers = (Turn(role="tool" if message.calls else "user", content=text) for text in results)
    turns = (*request.messages, Turn(role="assistant", **dict(message)), *answers)
    yield from prompt_differences(format, request.but(messages=turns), labelled.next_turn(mode, results)[1])


def history_round_trip(seen: Observation) -> Iterator[str | Seen]:
    evidence, reply, meant = seen.evidence, seen.reply, seen.evidence.expected
    if not (seen.ask and evidence.case.request.follow_up and evidence.exact and meant):
        return
    if not is_right(meant, reply) or any(SYMPTOMS[fault].area not in APART for fault in reply.faults):
        return  # Other checks report that, and the engine may well refuse it.
    with suppress(DiscardError):
        answer, _ = seen.ask.next_turn(seen.mode, ["ok"] * len(reply.calls) or ["Go on."])
        if answer.outcome in ("refused", "raised"):
            yield Seen("history_refused", answer.error[:200])
        else:
            yield from _next_prompt(evidence, meant, seen.mode, seen.ask)

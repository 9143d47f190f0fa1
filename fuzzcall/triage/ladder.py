"""Timing a long case against shorter and longer copies of itself."""

import math
from dataclasses import replace

from fuzzcall.checks.growth import LEAST_NOTICEABLE_SECONDS, Ladder, is_superlinear, is_suspicious
from fuzzcall.families.output import Output, produce
from fuzzcall.strategies.rewrite import map_values, message_of, with_message
from fuzzcall.triage.target import Target
from fuzzcall.values.arguments import descendants
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.exchange import Job
from fuzzcall.values.verdict import Mode

SHORTEST_TIMED = 1000
"""Tokens. Below this, the fixed cost of a request hides the growth."""


def _scaled(case: Case, factor: float) -> Case:
    """The case with its longest payload cut down or repeated."""
    message = message_of(case)
    values = [
        value for call in message.calls for value in descendants(call.arguments) if isinstance(value, str)
    ]
    longest = max((message.reasoning, message.content, *values), key=len)
    scaled = (longest * math.ceil(factor))[: int(len(longest) * factor)]
    if case.raw:
        return case.but(raw=case.raw.but(text=case.raw.text.replace(longest, scaled), token_ids=None))
    case = map_values(case, lambda value: scaled if value == longest else value)
    prose = {part: scaled for part in ("reasoning", "content") if getattr(message, part) == longest}
    return with_message(case, **prose)


def _job(target: Target, case: Case, output: Output, mode: Mode) -> Job:
    # A grammar's time is not the parser's.
    return replace(target.job(case, output, mode), guided=False)


def _tokens(job: Job) -> int:
    return sum(map(len, job.deltas))


def _confirmed(target: Target, ladder: Ladder, top: Job) -> bool:
    """Noise only ever adds time, so the top rung counts at the lesser of two runs."""
    *lower, (tokens, seconds) = ladder
    return is_superlinear(ladder) and is_superlinear([*lower, (tokens, min(seconds, target.run(top).cpu))])


def grows_too_fast(target: Target, case: Case, output: Output, mode: Mode) -> bool:
    if len(output.ids) < SHORTEST_TIMED or case.delivery.splits is not None or case.delivery.cut is not None:
        return False

    def rung(factor: float) -> Job:
        scaled = _scaled(case, factor)
        return _job(target, scaled, produce(target.format, scaled), mode)

    def timed(job: Job) -> tuple[int, float]:
        return _tokens(job), target.run(job).cpu

    whole = _job(target, case, output, mode)
    if (seconds := target.ask(whole).cpu) < LEAST_NOTICEABLE_SECONDS:
        return False
    try:
        quarter, half = rung(1 / 4), rung(1 / 2)
        if _tokens(quarter) * 3 > _tokens(whole):
            return False  # No one payload makes it long.
        ladder = [timed(quarter), timed(half), (_tokens(whole), seconds)]
        if _confirmed(target, ladder, whole):
            return True
        if not is_suspicious(ladder):
            return False
        double = rung(2)
    except DiscardError:
        return False
    return _confirmed(target, [*ladder[1:], timed(double)], double)

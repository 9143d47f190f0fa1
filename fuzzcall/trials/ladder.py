"""Timing a long case against shorter and longer copies of itself."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fuzzcall.checks.growth import LEAST_NOTICEABLE_SECONDS, Ladder, is_linear, is_superlinear, is_suspicious
from fuzzcall.families.output import Output, produce
from fuzzcall.strategies.rewrite import map_values, message_of, with_message
from fuzzcall.trials.target import Target
from fuzzcall.values.arguments import descendants
from fuzzcall.values.case import Case, RawCase
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.exchange import Job, Response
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
    if isinstance(case, RawCase):
        return case.with_text(case.raw.text.replace(longest, scaled))
    case = map_values(case, lambda value: scaled if value == longest else value)
    prose = {part: scaled for part in ("reasoning", "content") if getattr(message, part) == longest}
    return with_message(case, **prose)


def _job(target: Target, case: Case, output: Output, mode: Mode) -> Job:
    # A grammar's time is not the parser's.
    return replace(target.job(case, output, mode), guided=False)


@dataclass
class _Rung:
    job: Job
    seconds: float = math.inf
    """Of its fastest run, because a busy machine only ever adds time."""

    @property
    def tokens(self) -> int:
        return sum(map(len, self.job.deltas))

    def time(self, run: Callable[[Job], Response]) -> None:
        self.seconds = min(self.seconds, run(self.job).cpu)


def _timed(target: Target, rungs: Sequence[_Rung]) -> Ladder:
    """In two passes, so that one slow spell is unlikely to meet both runs of a rung."""
    for run in (target.ask, target.run):
        for rung in reversed(rungs):
            rung.time(run)
        ladder = [(rung.tokens, rung.seconds) for rung in rungs]
        if is_linear(ladder):
            break
    return ladder


def grows_too_fast(target: Target, case: Case, output: Output, mode: Mode) -> bool:
    if len(output.ids) < SHORTEST_TIMED or case.delivery.splits is not None or case.delivery.cut is not None:
        return False

    def rung(factor: float) -> _Rung:
        scaled = _scaled(case, factor)
        return _Rung(_job(target, scaled, produce(target.format, scaled), mode))

    whole = _Rung(_job(target, case, output, mode))
    if target.ask(whole.job).cpu < LEAST_NOTICEABLE_SECONDS:
        return False
    try:
        quarter, half = rung(1 / 4), rung(1 / 2)
        if quarter.tokens * 3 > whole.tokens:
            return False  # No one payload makes it long.
        ladder = _timed(target, (quarter, half, whole))
        if is_suspicious(ladder) and not is_superlinear(ladder):
            ladder = _timed(target, (half, whole, rung(2)))
    except DiscardError:
        return False
    return is_superlinear(ladder)

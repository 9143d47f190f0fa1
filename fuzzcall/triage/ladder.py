"""Timing a long case against shorter copies of itself."""

from dataclasses import replace

from fuzzcall.checks.agreement import LEAST_NOTICEABLE_SECONDS, is_superlinear
from fuzzcall.families.output import Output, produce
from fuzzcall.strategies.rewrite import map_values, message_of, with_message
from fuzzcall.triage.target import Target
from fuzzcall.values.arguments import descendants
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.exchange import Job
from fuzzcall.values.verdict import Mode

_SHORTEST_TIMED = 1000
"""Tokens. Below this, the fixed cost of a request hides the growth."""


def _shortened(case: Case, divisor: int) -> Case:
    """The case with its longest payload cut down."""
    message = message_of(case)
    values = [
        value for call in message.calls for value in descendants(call.arguments) if isinstance(value, str)
    ]
    longest = max((message.reasoning, message.content, *values), key=len)
    short = longest[: len(longest) // divisor]
    if case.raw:
        return case.but(raw=case.raw.but(text=case.raw.text.replace(longest, short), token_ids=None))
    case = map_values(case, lambda value: short if value == longest else value)
    prose = {part: short for part in ("reasoning", "content") if getattr(message, part) == longest}
    return with_message(case, **prose)


def grows_too_fast(target: Target, case: Case, output: Output, mode: Mode) -> bool:
    if len(output.ids) < _SHORTEST_TIMED or case.delivery.splits is not None or case.delivery.cut is not None:
        return False

    def job(rung: Case, produced: Output) -> Job:
        # A grammar's time is not the parser's.
        return replace(target.job(rung, produced, mode), guided=False)

    top = job(case, output)
    if (first := target.ask(top).cpu) < LEAST_NOTICEABLE_SECONDS:
        return False
    try:
        lower = [(rung := _shortened(case, divisor), produce(target.format, rung)) for divisor in (4, 2)]
    except DiscardError:
        return False
    if len(lower[0][1].ids) * 3 > len(output.ids):
        return False  # No one payload makes it long.
    ladder = [(len(shorter.ids), target.run(job(rung, shorter)).cpu) for rung, shorter in lower]
    # Noise only ever adds time, so the top rung counts at the lesser of two runs.
    return is_superlinear([*ladder, (len(output.ids), first)]) and is_superlinear(
        [*ladder, (len(output.ids), min(first, target.run(top).cpu))]
    )

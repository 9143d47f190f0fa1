"""The check `linear_time`: how CPU time grows over a ladder of lengths."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from fuzzcall.checks.evidence import Observation

Ladder = Sequence[tuple[int, float]]
"""Rungs of (tokens, CPU seconds), shortest first."""

LEAST_NOTICEABLE_SECONDS = 0.4
# The exponent is 1 when time is linear and 2 when it is quadratic.
_SUPERLINEAR_EXPONENT = 1.45
_SUSPICIOUS_EXPONENT = 1.3
_STEEP_STEP = 1.15
"""The factor by which the time per token rises."""


def _steeper_than(ladder: Ladder, exponent: float) -> bool:
    (shortest, least), (longest, most) = ladder[0], ladder[-1]
    return most >= LEAST_NOTICEABLE_SECONDS and bool(most / least > (longest / shortest) ** exponent)


def _steep_steps(ladder: Ladder) -> Iterator[bool]:
    for (fewer, earlier), (more, later) in pairwise(ladder):
        yield later / earlier > more / fewer * _STEEP_STEP


def is_linear(ladder: Ladder) -> bool:
    """One slow run cannot make a ladder look so: it flattens one step, and leaves the other steep."""
    return not any(_steep_steps(ladder))


def is_superlinear(ladder: Ladder) -> bool:
    return all(_steep_steps(ladder)) and _steeper_than(ladder, _SUPERLINEAR_EXPONENT)


def is_suspicious(ladder: Ladder) -> bool:
    """Whether to time a longer rung. A handler's cost per token hides less of a quadratic one there."""
    return _steeper_than(ladder, _SUSPICIOUS_EXPONENT) or _steeper_than(ladder[-2:], _SUPERLINEAR_EXPONENT)


def linear_time(seen: Observation) -> Iterator[str]:
    if seen.ask and seen.ask.grows_too_fast(seen.mode):
        yield "superlinear"

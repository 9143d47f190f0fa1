"""The check `linear_time`: how CPU time grows over a ladder of lengths."""

from collections.abc import Sequence
from itertools import pairwise

Ladder = Sequence[tuple[int, float]]
"""Rungs of (tokens, CPU seconds), shortest first."""

LEAST_NOTICEABLE_SECONDS = 0.4
# The exponent is 1 when time is linear and 2 when it is quadratic.
_SUPERLINEAR_EXPONENT = 1.45
_SUSPICIOUS_EXPONENT = 1.3


def _steeper_than(ladder: Ladder, exponent: float) -> bool:
    (shortest, least), (longest, most) = ladder[0], ladder[-1]
    return most >= LEAST_NOTICEABLE_SECONDS and bool(most / least > (longest / shortest) ** exponent)


def is_superlinear(ladder: Ladder) -> bool:
    """Every step must show it."""
    steady = all(
        later / earlier > more / fewer * 1.15 for (fewer, earlier), (more, later) in pairwise(ladder)
    )
    return steady and _steeper_than(ladder, _SUPERLINEAR_EXPONENT)


def is_suspicious(ladder: Ladder) -> bool:
    """Whether to time a longer rung. A handler's cost per token hides less of a quadratic one there."""
    return _steeper_than(ladder, _SUSPICIOUS_EXPONENT)

"""A finding's regression test: written on the engine's own parser, and offered only once it is seen to fail."""

from fuzzcall.triage.target import Target
from fuzzcall.values.base import Value
from fuzzcall.values.finding import Finding


class Repro(Value):
    code: str | None
    reason: str = ""
    """Why there is no code."""


def write_repro(target: Target, finding: Finding) -> Repro:
    return Repro(code=None, reason=f"No regression test can be written for {finding.engine}.")

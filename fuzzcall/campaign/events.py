"""What a campaign tells whoever watches it."""

from dataclasses import dataclass

from fuzzcall.values.finding import Finding


@dataclass(frozen=True)
class Note:
    line: str


@dataclass(frozen=True)
class Found:
    finding: Finding


@dataclass(frozen=True)
class Status:
    share_done: float
    seconds: float
    seconds_left: float | None
    """None until there is something to go by."""
    cases: int
    parses: int
    branches: int
    findings: int
    targets: int


Event = Note | Found | Status

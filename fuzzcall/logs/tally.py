"""What a log has shown so far. It keeps line numbers and shrunk findings, and no exchange."""

import hashlib
from array import array
from collections.abc import Container
from dataclasses import dataclass, field

from fuzzcall.logs.exchanges import Skip
from fuzzcall.triage.investigate import Discovery
from fuzzcall.values.verdict import Verdict


@dataclass(kw_only=True)
class Lines:
    lines: "array[int]" = field(default_factory=lambda: array("L"))

    def add(self, line: int) -> None:
        if not self.lines or self.lines[-1] != line:
            self.lines.append(line)


@dataclass
class Reproduced(Lines):
    """A cause that an engine shows when it is given the raw output."""

    discovery: Discovery

    @property
    def id(self) -> str:
        return self.discovery.finding.id

    @property
    def shared_id(self) -> str:
        return self.discovery.finding.shared_id

    def is_in(self, baseline: Container[str]) -> bool:
        return self.discovery.finding.is_in(baseline)


@dataclass
class Observed(Lines):
    """A fault that only logged responses show."""

    family: str
    """Empty when the model is not known."""
    verdict: Verdict
    has_raw_output: bool

    @property
    def id(self) -> str:
        facts = (self.family, self.verdict.symptom, self.has_raw_output)
        words = filter(None, ("logged", self.family, self.verdict.symptom.replace("_", "-")))
        return "-".join([*words, hashlib.sha256(repr(facts).encode()).hexdigest()[:6]])

    shared_id = id

    def is_in(self, baseline: Container[str]) -> bool:
        return self.id in baseline


@dataclass
class Skipped(Lines):
    reason: str
    detail: str
    """Of the first such line."""


@dataclass
class Tally:
    findings: dict[str, Reproduced | Observed] = field(default_factory=dict)
    skipped: dict[str, Skipped] = field(default_factory=dict)
    """By reason."""
    engines: set[str] = field(default_factory=set)
    lines: int = 0
    replayed: int = 0
    """Lines whose raw output an engine was given."""
    without_answer: int = 0
    """Those of them for which no expected answer was found."""
    responses_only: int = 0
    unrepeated: Lines = field(default_factory=Lines)
    """Lines that failed once, and not again in a fresh worker."""
    parses: int = 0
    interrupted: bool = False

    @property
    def judged(self) -> int:
        return self.replayed + self.responses_only

    def skip(self, skip: Skip) -> None:
        self.skipped.setdefault(skip.reason, Skipped(skip.reason, skip.detail)).add(skip.line)

    def count(self, found: Reproduced | Observed, line: int) -> None:
        self.findings.setdefault(found.id, found).add(line)

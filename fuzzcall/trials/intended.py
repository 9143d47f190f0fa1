"""Behaviour that an engine states to be deliberate, though it would be a bug in any other parser."""

from collections.abc import Iterator, Sequence
from functools import cache

from fuzzcall.checks.evidence import Evidence
from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.features import FEATURES
from fuzzcall.values.base import Value
from fuzzcall.values.finding import Setup
from fuzzcall.values.paths import shipped_toml
from fuzzcall.values.verdict import Mode, Verdict


class Intended(Value):
    parsers: tuple[str, ...]
    features: tuple[str, ...]
    """The case has one of these."""
    quoting: str = ""
    """Text that one of its argument strings holds."""
    symptoms: tuple[str, ...]
    mode: Mode | None = None
    """None for both."""
    reason: str

    def is_provoked_by(self, subject: Subject) -> bool:
        quoted = not self.quoting or any(self.quoting in text for text in subject.strings)
        return quoted and any(FEATURES[name].present(subject) for name in self.features)


@cache
def intended_by_engine() -> dict[str, list[Intended]]:
    engines = shipped_toml("intended")
    return {engine: [Intended(**entry) for entry in entries] for engine, entries in engines.items()}


def _reason(setup: Setup, evidence: Evidence, verdict: Verdict) -> str | None:
    for intended in intended_by_engine().get(setup.engine, ()):
        if (
            verdict.symptom in intended.symptoms
            and {setup.tool_parser, setup.reasoning_parser}.intersection(intended.parsers)
            and intended.mode in (None, verdict.mode)
            and intended.is_provoked_by(Subject(evidence.case, evidence.output.syntax))
        ):
            return intended.reason
    return None


def as_intended(setup: Setup, evidence: Evidence, verdicts: Sequence[Verdict]) -> Iterator[Verdict]:
    """The verdicts, each classed as `policy` if the engine means to do this."""
    reasons = [_reason(setup, evidence, verdict) for verdict in verdicts]
    by_area = {verdict.area: reason for verdict, reason in zip(verdicts, reasons, strict=True) if reason}
    for verdict, own in zip(verdicts, reasons, strict=True):
        # What one mode does on purpose also sets it apart from the other.
        reason = by_area.get(verdict.area) if verdict.compares_modes else own
        yield verdict.but(class_="policy", excuse=reason) if reason else verdict

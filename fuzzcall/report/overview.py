"""The top of the HTML report: the family by engine matrix, and findings over time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from fuzzcall.store.state import TargetSummary
from fuzzcall.values.finding import Finding, family_of
from fuzzcall.values.verdict import FAILING


@dataclass
class Cell:
    cases: int = 0
    failing: int = 0
    excused: int = 0


@dataclass(frozen=True)
class Matrix:
    engines: dict[str, list[str]]
    """Each engine's versions."""
    rows: dict[str, dict[str, Cell]]
    """By family and engine. A pair that was never tested has no cell."""


def families_of(finding: Finding) -> list[str]:
    return sorted(set(map(family_of, finding.formats)))


def matrix(findings: Sequence[Finding], targets: Sequence[TargetSummary]) -> Matrix:
    versions: dict[str, set[str]] = defaultdict(set)
    rows: dict[str, dict[str, Cell]] = defaultdict(lambda: defaultdict(Cell))
    for target in targets:
        if target.cases:
            versions[target.engine].add(target.version)
            rows[family_of(target.format)][target.engine].cases += target.cases
    for finding in findings:
        versions[finding.engine].update(sample.setup.version for sample in finding.samples)
        for family in families_of(finding):
            cell, failing = rows[family][finding.engine], finding.verdict.class_ in FAILING
            cell.failing += failing
            cell.excused += not failing
    return Matrix(
        {engine: sorted(versions[engine]) for engine in sorted(versions)},
        {family: dict(rows[family]) for family in sorted(rows)},
    )


@dataclass(frozen=True)
class Timeline:
    start: str
    end: str
    most: int
    lines: dict[str, "Line"]


@dataclass
class Line:
    count: int = 0
    steps: list[str] = field(default_factory=lambda: ["M0 100"])
    """An SVG path in a square of 100."""


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def timeline(findings: Sequence[Finding]) -> Timeline | None:
    """The running count of each engine's findings. None when there are not two moments to draw between."""
    dated = sorted((finding.found_at, finding.engine) for finding in findings if finding.found_at > 0)
    if not dated or (first := dated[0][0]) == (last := dated[-1][0]):
        return None
    engines = [engine for _, engine in dated]
    lines = {engine: Line() for engine in sorted(set(engines))}
    most = max(map(engines.count, lines))
    for moment, engine in dated:
        line = lines[engine]
        line.count += 1
        line.steps.append(
            f"H{100 * (moment - first) / (last - first):.2f}V{100 - 100 * line.count / most:.2f}"
        )
    return Timeline(_moment(first), _moment(last), most, lines)

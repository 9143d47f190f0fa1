"""Saving a finding that may already be in the crashers folder."""

from collections.abc import Sequence
from pathlib import Path

from fuzzcall.store import crashers
from fuzzcall.store.export import fixture_files
from fuzzcall.values.finding import Finding, Sample

_MOST_ALIKE = 4
"""Samples with one symptom."""


def _telling(samples: Sequence[Sample]) -> tuple[Sample, ...]:
    """For each symptom, one on each of a few formats and versions."""
    kept: dict[str, dict[tuple[str, str], Sample]] = {}
    for sample in samples:
        alike = kept.setdefault(sample.verdict.symptom, {})
        if len(alike) < _MOST_ALIKE:
            alike.setdefault((sample.setup.format, sample.setup.version), sample)
    return tuple(sample for alike in kept.values() for sample in alike.values())


def joined(first: Finding, other: Finding) -> Finding:
    """`first`, with what another hit of the same finding adds to it."""
    return first.but(
        samples=_telling((*first.samples, *other.samples)),
        formats=tuple(sorted({*first.formats, *other.formats})),
        modes=tuple(sorted({*first.modes, *other.modes}, reverse=True)),
        found_at=min(first.found_at, other.found_at),
        confirmation=first.confirmation or other.confirmation,
    )


def save_merged(root: Path, finding: Finding, files: dict[str, str | None]) -> Finding:
    """Keeps what other runs stored. `files` describe the finding's first sample."""
    with crashers.locked(root):
        if crashers.is_crasher(root / finding.id):
            finding = joined(finding, crashers.load(root / finding.id))
        crashers.save(root, finding, {**fixture_files(finding), **files})
    return finding

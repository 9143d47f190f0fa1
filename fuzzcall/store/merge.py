"""Saving a finding that may already be in the crashers folder."""

from pathlib import Path

from fuzzcall.store import crashers
from fuzzcall.store.export import fixture_files
from fuzzcall.values.finding import Finding, Sample

MOST_SAMPLES = 4


def _where(sample: Sample) -> tuple[str, str]:
    return sample.setup.format, sample.setup.version


def joined(first: Finding, other: Finding) -> Finding:
    """`first`, with what another hit of the same finding adds to it."""
    samples: dict[tuple[str, str], Sample] = {}
    for sample in (*first.samples, *other.samples):
        samples.setdefault(_where(sample), sample)
    return first.but(
        samples=tuple(samples.values())[:MOST_SAMPLES],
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

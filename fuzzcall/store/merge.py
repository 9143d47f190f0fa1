"""Saving a finding that may already be in the crashers folder."""

import shutil
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from fuzzcall.store import crashers, private
from fuzzcall.store.export import fixture_files
from fuzzcall.store.files import refuse_link, set_aside
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Explanation, Finding, Sample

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
        apis=tuple(sorted({*first.apis, *other.apis})),
        found_at=min(first.found_at, other.found_at),
        confirmation=first.confirmation or other.confirmation,
    )


def _stored(folder: Path) -> list[Finding]:
    """A damaged file is kept under another name."""
    if not crashers.is_crasher(refuse_link(folder)):
        return []
    try:
        return [crashers.load(folder)]
    except FuzzcallError:
        set_aside(folder / crashers.FINDING)
        return []


def _save_private(root: Path, finding: Finding, files: dict[str, str | None]) -> Finding:
    folder = private.made_for(root) / finding.shared_id
    finding = reduce(joined, _stored(folder), finding)
    crashers.save(root, finding, {**fixture_files(finding), **files})
    return finding


def save_merged(root: Path, finding: Finding, files: dict[str, str | None]) -> Finding:
    """Keeps what other runs stored. `files` describe the finding's first sample."""
    with crashers.locked(root):
        stored = _stored(root / finding.id)
        if stored and stored[0].private:
            # An earlier release kept private findings with the others.
            folder = private.made_for(root) / stored[0].shared_id
            _save_private(root, stored[0], {})
            ignored = shutil.ignore_patterns(crashers.FINDING)
            shutil.copytree(root / finding.id, folder, symlinks=True, ignore=ignored, dirs_exist_ok=True)
            shutil.rmtree(root / finding.id)
            stored = []
        if finding.private:
            return _save_private(root, finding, files)
        finding = reduce(joined, stored, finding)
        if hidden := tuple(sample for sample in finding.samples if sample.private):
            _save_private(root, finding.but(samples=hidden, explanation=Explanation()), {})
        crashers.save(root, finding.shared, {**fixture_files(finding.shared), **files})
    return finding

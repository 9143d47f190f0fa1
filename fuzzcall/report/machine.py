"""Findings for programs: JSON objects and JUnit cases."""

from collections.abc import Collection, Iterator
from pathlib import Path

from fuzzcall.campaign.run import Summary
from fuzzcall.report.describe import replay_command
from fuzzcall.report.junit import JunitCase, error_cases
from fuzzcall.report.privacy import asked_to_show
from fuzzcall.report.terminal import show_finding
from fuzzcall.store.crashers import folder_of
from fuzzcall.store.export import fixture_record
from fuzzcall.store.state import summarise
from fuzzcall.values.base import JsonObject
from fuzzcall.values.finding import PRIVATE_TITLE, Finding


def finding_json(finding: Finding, folder: Path) -> JsonObject:
    setup, verdict = finding.sample.setup, finding.verdict
    folder = folder_of(folder.parent, finding) if finding.private else folder
    facts: JsonObject = {
        "id": finding.shared_id,
        "private": finding.private,
        "engine": finding.engine,
        "version": setup.version,
        "family": setup.family,
        "formats": finding.formats,
        "parser": finding.parser,
        "class": verdict.class_,
        "check": verdict.check,
        "symptom": verdict.symptom,
        "modes": finding.modes,
        "apis": finding.apis,
        "title": finding.title,
        "output": finding.sample.output,
        "fixture": fixture_record(finding if finding.private else finding.shared),
        "crasher": str(folder),
        "command": replay_command(finding, folder),
    }
    if finding.private and not asked_to_show():
        blank = dict.fromkeys(("parser", "check", "symptom", "output", "fixture"))
        return facts | blank | {"title": PRIVATE_TITLE, "modes": []}
    return facts


def summary_json(summary: Summary, out: Path, baseline: Collection[str]) -> JsonObject:
    return {
        "seed": summary.seed,
        "seconds": round(summary.seconds, 1),
        "cases": summary.cases,
        "parses": summary.parses,
        "interrupted": summary.interrupted,
        "findings": [
            finding_json(finding, out / finding.id) | {"new": not finding.is_in(baseline)}
            for finding in summary.findings
        ],
        "fixed": summary.fixed,
        "partly_fixed": [id for id, fix in summary.fixes.items() if fix.remains],
        "regressed": [],
        "targets": [
            target.model_dump() | {"excused": progress.excused, "unjudged": progress.unjudged}
            for progress in summary.progress
            if (target := summarise(progress))
        ],
        "unsupported": [
            {"engine": aim.engine, "format": aim.format, "reason": reason}
            for aim, reason in summary.unsupported.items()
        ],
        "refused": summary.refusals,
        "not_reached": [{"engine": aim.engine, "format": aim.format} for aim in summary.not_reached],
        "skipped_tools": summary.skipped_tools,
        "errors": summary.errors,
    }


def summary_junit(summary: Summary, out: Path, failing: Collection[str]) -> Iterator[JunitCase]:
    """A case for each finding, each error, and each target that had no failing finding."""
    for finding in summary.findings:
        detail = show_finding(finding, out / finding.id, shared=True)
        title = PRIVATE_TITLE if finding.private else finding.title
        yield JunitCase(
            finding.engine, finding.shared_id, "fail" if finding.id in failing else "skip", title, detail
        )
    for progress in summary.progress:
        if progress.setup and progress.judged and not any(c.finding in failing for c in progress.causes):
            yield JunitCase(
                progress.setup.engine, f"{progress.setup.format} on {progress.setup.version}", "pass"
            )
    yield from error_cases([*summary.errors, *["The run was interrupted."] * summary.interrupted])

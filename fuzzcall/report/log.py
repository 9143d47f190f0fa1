"""What a log showed: one finding for each cause, with its lines."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from fuzzcall.logs.tally import Observed, Reproduced, Skipped, Tally
from fuzzcall.report.junit import JunitCase, error_cases
from fuzzcall.report.machine import finding_json
from fuzzcall.report.privacy import at_own_terminal
from fuzzcall.report.terminal import field, show_finding
from fuzzcall.report.text import one_line, visible
from fuzzcall.values.base import JsonObject
from fuzzcall.values.finding import PRIVATE_TITLE
from fuzzcall.values.verdict import SYMPTOMS

_MOST_LINES = 20
_BY_SCHEMA = {
    "wrong_name": "calls a tool that is not on offer",
    "wrong_type": "has an argument of another type than its schema's",
    "wrong_keys": "lacks a required argument, or has one that its schema forbids",
    "wrong_value": "has an argument that its schema does not allow",
}
_WITHOUT_RAW_OUTPUT = (
    "With `raw_output` on these lines, fuzzcall would tell the model's fault from the parser's, "
    "and shrink the case."
)
_NOT_REPRODUCED = (
    "The engine reads their raw output right. To shrink it, pass the server's version as --engine."
)


def _numbers(lines: Sequence[int]) -> str:
    rest = len(lines) - _MOST_LINES
    return ", ".join(map(str, lines[:_MOST_LINES])) + f" and {rest:,} more (--json has all)" * (rest > 0)


def _title(found: Observed) -> str:
    symptom = found.verdict.symptom
    effect = None if found.has_raw_output else _BY_SCHEMA.get(symptom)
    return f"a logged response {effect or SYMPTOMS[symptom].effect}"


def shared_title(found: Reproduced | Observed) -> str:
    if isinstance(found, Observed):
        return _title(found)
    return PRIVATE_TITLE if found.discovery.finding.private else found.discovery.finding.title


def _note(found: Observed) -> str:
    return _NOT_REPRODUCED if found.has_raw_output else _WITHOUT_RAW_OUTPUT


def _show(found: Reproduced | Observed, folder: Path | None, shared: bool = False) -> str:
    lines = [*field("count", [f"{len(found.lines):,}"]), *field("lines", [_numbers(found.lines)])]
    if isinstance(found, Reproduced):
        return "\n".join([show_finding(found.discovery.finding, folder, shared), *lines])
    family = field("family", [found.family or "not known: pass --family"])
    heading = f"{found.verdict.class_}: {_title(found)}"
    check = field("check", [found.verdict.check])
    return visible("\n".join([heading, *family, *check, *lines, *field("note", [_note(found)])]))


def _by_count(tally: Tally) -> list[Reproduced | Observed]:
    return sorted(tally.findings.values(), key=lambda found: -len(found.lines))


def _skipped(skipped: Skipped) -> str:
    # A detail may name the user's tools and models.
    detail = f" (the first: {skipped.detail.rstrip('.')})" if skipped.detail and at_own_terminal() else ""
    where = "line" + "s" * (len(skipped.lines) > 1)
    return one_line(
        f"skipped {len(skipped.lines):,}, because {skipped.reason}{detail}: {where} {_numbers(skipped.lines)}"
    )


def errors_of(tally: Tally, path: Path) -> list[str]:
    errors = []
    if not tally.judged and not tally.interrupted:
        most = max(tally.skipped.values(), key=lambda each: len(each.lines), default=None)
        cause = f" Line {most.lines[0]} was skipped because {most.reason}." if most else ""
        errors.append(f"{path}: nothing could be judged.{cause}")
    if lines := tally.unrepeated.lines:
        errors.append(f"{path}: line {_numbers(lines)} failed once, and not again in a fresh worker.")
    return errors


def _closing(tally: Tally, known: int) -> Iterator[str]:
    yield from map(_skipped, tally.skipped.values())
    if tally.replayed:
        yield f"{tally.replayed:,} replayed from `raw_output` on {', '.join(sorted(tally.engines))}."
    if tally.without_answer:
        yield f"For {tally.without_answer:,} of those no expected answer was found, so fewer checks applied."
    if tally.responses_only:
        yield (
            f"{tally.responses_only:,} judged by the response alone: "
            "its schema, leaked markup and the protocol. "
            "`raw_output` would also show changed values, lost calls, lost text and modes that disagree."
        )
    bad = len({line for found in tally.findings.values() for line in found.lines})
    yield (
        f"{'Interrupted. ' * tally.interrupted}Findings: {len(tally.findings) - known or 'none'}"
        + f", and {known} in the baseline" * bool(known)
        + f". {tally.judged:,} of {tally.lines:,} lines were judged, and {bad:,} are bad."
    )


def show_log(tally: Tally, folders: Mapping[str, Path], baseline: Collection[str] = ()) -> str:
    """`folders` has the crasher of each finding that was saved."""
    new = [found for found in _by_count(tally) if not found.is_in(baseline)]
    closing = visible("\n".join(_closing(tally, len(tally.findings) - len(new))))
    return "\n\n".join([*(_show(found, folders.get(found.id)) for found in new), closing])


def _json(found: Reproduced | Observed, folder: Path | None) -> JsonObject:
    if isinstance(found, Reproduced):
        facts = finding_json(found.discovery.finding, folder or Path())
        return facts if folder else facts | {"crasher": None, "command": None}
    verdict = found.verdict
    return {
        **dict.fromkeys(("engine", "version", "parser", "output", "fixture", "crasher", "command")),
        "id": found.id,
        "private": False,
        "family": found.family or None,
        "formats": [],
        "class": verdict.class_,
        "check": verdict.check,
        "symptom": verdict.symptom,
        "modes": [verdict.mode],
        "title": _title(found),
        "note": _note(found),
    }


def log_json(tally: Tally, folders: Mapping[str, Path], baseline: Collection[str] = ()) -> JsonObject:
    return {
        "lines": tally.lines,
        "cases": tally.judged,
        "responses_only": tally.responses_only,
        "without_answer": tally.without_answer,
        "parses": tally.parses,
        "interrupted": tally.interrupted,
        "findings": [
            _json(found, folders.get(found.id))
            | {"new": not found.is_in(baseline), "count": len(found.lines), "lines": list(found.lines)}
            for found in _by_count(tally)
        ],
        "skipped": [
            {"reason": each.reason, "count": len(each.lines), "lines": list(each.lines)}
            for each in tally.skipped.values()
        ],
    }


def log_junit(tally: Tally, path: Path, baseline: Collection[str]) -> Iterator[JunitCase]:
    for found in _by_count(tally):
        detail = _show(found, None, shared=True)
        yield JunitCase(
            path.name,
            found.shared_id,
            "skip" if found.is_in(baseline) else "fail",
            shared_title(found),
            detail,
        )
    if tally.judged and not tally.findings and not tally.interrupted:
        yield JunitCase(path.name, f"{tally.judged} exchanges", "pass")
    yield from error_cases([*errors_of(tally, path), *["The run was interrupted."] * tally.interrupted])

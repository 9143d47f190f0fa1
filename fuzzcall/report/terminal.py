"""One finding, as plain lines."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fuzzcall.report.describe import (
    MODES,
    describe_harm,
    describe_message,
    describe_reply,
    describe_request,
    notes,
    replay_command,
)
from fuzzcall.report.privacy import SHOW, at_own_terminal
from fuzzcall.report.text import visible
from fuzzcall.store.crashers import folder_of
from fuzzcall.values.finding import OPAQUE, PRIVATE_TITLE, Finding, Fix, Sample

_MOST_CHARACTERS = 400
_MOST_SOURCE_LINES = 4
_MOST_FORMATS = 3


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_FORMATS
    return ", ".join(names[:_MOST_FORMATS]) + f" and {rest} more" * (rest > 0)


def field(label: str, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if len(line) > _MOST_CHARACTERS:
            line = f"{line[: _MOST_CHARACTERS - 100]} ... {line[-60:]}"
        yield f"  {label:<11}" + line.replace("\n", "\\n")
        label = ""


def _output(sample: Sample) -> str:
    """Where the grouping of tokens matters, a bar stands between deltas."""
    return sample.output if sample.case.delivery.splits is None else "┃".join(map("".join, sample.deltas))


def _passing(finding: Finding) -> list[str]:
    explanation = finding.explanation
    if explanation.passing_output is None:
        return []
    same_output = explanation.passing_output == finding.sample.output
    return [f"without {explanation.passing_change}" if same_output else explanation.passing_output]


def _show_private(finding: Finding, folder: Path | None) -> str:
    lines = [
        f"{finding.verdict.class_}: {PRIVATE_TITLE} on {finding.engine} ({finding.shared_id})",
        *field("note", [f"It is shown only at a terminal, or with {SHOW}=1."]),
        *([f"  {'reproduce':<11}{replay_command(finding, folder)}"] if folder else []),
    ]
    return visible("\n".join(lines))


def show_finding(finding: Finding, folder: Path | None = None, shared: bool = False) -> str:
    """`folder` is the crasher's own. `shared` text goes into a file, whoever is at the terminal."""
    folder = folder and folder_of(folder.parent, finding) if finding.private else folder
    if shared or not at_own_terminal():
        if finding.private:
            return _show_private(finding, folder)
        finding = finding.shared
    sample, explanation = finding.sample, finding.explanation
    setup, verdict = sample.setup, sample.verdict
    source = [f"{line.file}:{line.line}  {line.text.strip()}" for line in explanation.lines]
    lines = [
        f"{verdict.class_}: " + finding.title.replace("\n", "\\n"),
        *field("engine", [f"{setup.engine} {setup.version}, parser {finding.parser}, check {verdict.check}"]),
        *field("formats", [_some(list(dict.fromkeys((setup.format, *finding.formats))))]),
        *field("request", describe_request(sample)),
        *field("output", [_output(sample)]),
        *field("expected", describe_message(sample.expected)),
        *(
            line
            for mode, reply in sample.replies.items()
            for line in field(MODES[mode], describe_reply(reply))
        ),
        *field("finish", [f"{sample.observed.finish}, which is wrong"] if verdict.area == "finish" else []),
        *field("passes", _passing(finding)),
        *field("runs", source[:_MOST_SOURCE_LINES]),
        *(
            line
            for other in finding.other_harms
            for line in field("also", [f"{describe_harm(other)}:", _output(other)])
        ),
        *field("note", notes(finding)),
    ]
    if folder:
        lines.append(f"  {'reproduce':<11}{replay_command(finding, folder)}")
    return visible("\n".join(lines))


def show_fix(id: str, fix: Fix, title: str = "", shared: bool = False) -> list[str]:
    """Of a private finding, only the user's own terminal sees what remains."""
    lines = [f"{fix.word}: {id}" + f" ({title})" * bool(title)]
    hidden = id.startswith(OPAQUE) or (fix.remains and fix.remains.private)
    if (remains := fix.remains) and not (hidden and (shared or not at_own_terminal())):
        lines += [
            *field("still", [describe_harm(remains)]),
            *field("request", describe_request(remains)),
            *field("output", [_output(remains)]),
            *field("expected", describe_message(remains.expected)),
            *field(MODES[remains.verdict.mode], describe_reply(remains.observed)),
        ]
    return [visible(line.replace("\n", "\\n")) for line in lines]

"""The end of `run --base`: for a terminal, for programs, and for a pull request."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from fuzzcall.campaign.gate.run import GateSummary
from fuzzcall.report.describe import MODES, describe_reply
from fuzzcall.report.machine import summary_json
from fuzzcall.report.privacy import title_of
from fuzzcall.report.summary import gaps, show_findings
from fuzzcall.report.terminal import show_finding, show_fix
from fuzzcall.report.text import one_line, visible
from fuzzcall.values.base import JsonObject
from fuzzcall.values.finding import PRIVATE_TITLE, Finding

_MOST_LINES = 20
_MOST_IN_MARKDOWN = 10
_LONGEST_EXAMPLE = 300


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _new(gate: GateSummary, baseline: Collection[str]) -> list[Finding]:
    return [finding for finding in gate.summary.findings if not finding.is_in(baseline)]


def _headline(gate: GateSummary, baseline: Collection[str]) -> str:
    summary, new = gate.summary, _new(gate, baseline)
    if summary.errors and not new:
        return f"The comparison with {gate.base} is incomplete."
    if gate.reaches_nothing and not summary.not_reached and not gate.comparison.entered:
        return f"The change since {gate.base} touches nothing that fuzzcall can reach."
    known = len(summary.findings) - len(new)
    return (
        f"{_count(len(new), 'regression') if new else 'No regression'} against {gate.base}"
        + f", and {known} in the baseline" * bool(known)
        + "."
    )


def _effort(gate: GateSummary) -> str:
    summary = gate.summary
    if not summary.cases:
        return ""
    formats = [progress.setup.format for progress in summary.progress if progress.setup]
    where = ", ".join(formats) if len(formats) <= 4 else _count(len(formats), "format")
    return f"{_count(summary.cases, 'case')} on {where} in {summary.seconds:.0f} s, seed {summary.seed}."


def _tallies(gate: GateSummary) -> Iterator[str]:
    if changed := gate.comparison.changed:
        kinds = ", ".join(f"{part}: {count:,}" for part, count in sorted(changed.items()))
        yield f"changed, and neither fixed nor worse: {_count(sum(changed.values()), 'case')} ({kinds})"
    if old := gate.comparison.old:
        yield f"old bugs, which fail on both sides: {_count(old, 'case')}"
    yield from gaps(gate.summary)
    yield from (f"error: {error}" for error in gate.summary.errors)


def _examples(gate: GateSummary) -> Iterator[str]:
    for part, example in sorted(gate.comparison.examples.items()):
        yield f"changed: {part} ({example.format}, {MODES[example.mode]})"
        sides = {
            "output": [example.output],
            "base": describe_reply(example.base),
            "head": describe_reply(example.head),
        }
        for label, lines in sides.items():
            yield f"  {label:<11}" + "; ".join(lines)[:_LONGEST_EXAMPLE].replace("\n", "\\n")


def _unrun(gate: GateSummary) -> list[str]:
    if not (gate.change and gate.change.statements):
        return []
    unrun, total = gate.unrun, len(gate.change.statements)
    if not unrun:
        return [f"Every changed line was run ({total})."]
    lines = [f"  {each.file}:{each.first}  {each.text[:100]}" for each in unrun[:_MOST_LINES]]
    rest = [f"  and {len(unrun) - _MOST_LINES} more (--json has all)"] * (len(unrun) > _MOST_LINES)
    return [f"Changed lines that no case ran ({len(unrun)} of {total}):", *lines, *rest]


def show_gate(gate: GateSummary, out: Path, baseline: Collection[str], with_examples: bool) -> str:
    new = _new(gate, baseline)
    lines = [f"regressed: {finding.shared_id}" for finding in new]
    lines += [
        line for each in gate.fixes if each.fix for line in show_fix(each.shared_id, each.fix, title_of(each))
    ]
    lines += _tallies(gate)
    if with_examples:
        lines += _examples(gate)
    elif gate.comparison.changed:
        lines.append("Add --show-changed to see an example of each kind.")
    closing = [
        f"{'Interrupted. ' * gate.summary.interrupted}{_headline(gate, baseline)} {_effort(gate)}".strip()
    ]
    blocks = [*show_findings(new, out), "\n".join(lines), "\n".join([*closing, *_unrun(gate)])]
    return visible("\n\n".join(filter(None, blocks)))


def gate_json(gate: GateSummary, out: Path, baseline: Collection[str], with_examples: bool) -> JsonObject:
    examples = [
        {
            "part": part,
            **example._asdict(),
            "base": example.base.model_dump(),
            "head": example.head.model_dump(),
        }
        for part, example in gate.comparison.examples.items()
    ]
    return summary_json(gate.summary, out, baseline) | {
        "base": gate.base,
        "regressed": sorted(finding.shared_id for finding in gate.summary.findings),
        "changed": sum(gate.comparison.changed.values()),
        **({"changed_examples": examples} if with_examples else {}),
        "old": gate.comparison.old,
        "unrun_lines": [{"file": each.file, "line": each.first, "text": each.text} for each in gate.unrun],
    }


def _fenced(text: str) -> str:
    """The fence is longer than any in the text, so that the text stays text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{visible(text)}\n{fence}"


def _escaped(text: str) -> str:
    return re.sub(r"[^\w\s.,:;()/-]|_", lambda match: f"&#{ord(match[0])};", one_line(text))


def gate_markdown(gate: GateSummary, out: Path, baseline: Collection[str]) -> str:
    """It is posted in public, so it shows nothing of a private finding."""
    new = _new(gate, baseline)
    blocks = [f"## fuzzcall: {_escaped(_headline(gate, baseline))}", _escaped(_effort(gate))]
    for finding in new[:_MOST_IN_MARKDOWN]:
        blocks += [
            f"### Regressed: {finding.shared_id}",
            _fenced(show_finding(finding, out / finding.id, shared=True)),
        ]
    if rest := new[_MOST_IN_MARKDOWN:]:
        blocks.append("Also regressed: " + ", ".join(finding.shared_id for finding in rest) + ".")
    fixes = [
        line
        for each in gate.fixes
        if each.fix
        for line in show_fix(
            each.shared_id, each.fix, PRIVATE_TITLE if each.private else each.title, shared=True
        )
    ]
    blocks += ["### Fixes", _fenced("\n".join(fixes))] if fixes else []
    blocks.append("\n".join(f"- {_escaped(line)}" for line in _tallies(gate)))
    blocks += [_fenced("\n".join(lines))] if (lines := _unrun(gate)) else []
    return "\n\n".join(filter(None, blocks)) + "\n"

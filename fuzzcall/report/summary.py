"""The end of a run, as plain lines."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import zip_longest
from pathlib import Path

from fuzzcall.campaign.run import Summary
from fuzzcall.report.privacy import at_own_terminal, title_of
from fuzzcall.report.terminal import show_finding, show_fix
from fuzzcall.report.text import one_line, visible
from fuzzcall.values.finding import Finding
from fuzzcall.values.progress import Progress

_MOST_IN_FULL = 10
_MOST_LISTED = 30
_MOST_ERRORS = 10


def _capped(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most} more (--json has all)"]


def _by_parser(progress: list[Progress]) -> Iterator[str]:
    parsers: dict[str, Progress] = {}
    for each in progress:
        if setup := each.setup:
            name = f"{setup.engine} {setup.version} {setup.tool_parser or setup.format}"
            parsers[name] = parsers.get(name, Progress()).plus(each)
    width = max(map(len, parsers))
    yield f"{'parser':<{width}}  {'cases':>9}  {'branches':>8}  findings"
    for name, total in sorted(parsers.items()):
        findings = len({cause.finding for cause in total.causes})
        yield f"{name:<{width}}  {total.cases:>9,}  {len(total.arcs) or '-':>8}  {findings:>8}"


def _set_aside(progress: list[Progress]) -> Iterator[str]:
    limits: dict[str, set[str]] = {}
    counts: Counter[str] = Counter()
    for each in progress:
        for reason, count in (*each.excused.items(), *each.unjudged.items()):
            kind, _, excuse = reason.partition(": ")
            if kind == "format" and each.setup:
                limits.setdefault(excuse, set()).add(each.setup.format)
            else:
                counts[kind] += count
    if limits:
        yield "format, which no parser could read better (--json names the formats):"
    for excuse, formats in sorted(limits.items()):
        yield f"  {excuse} ({f'{len(formats)} formats' if len(formats) > 1 else min(formats)})"
    if policy := counts.pop("policy", 0):
        yield f"policy, on which engines differ on purpose: {policy:,} replies (--fail-on policy shows them)"
    if counts:
        yield "not judged: " + ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))


def show_findings(findings: list[Finding], out: Path) -> list[str]:
    """The most harmful of each engine in full, and a line for each of the next."""
    engines = dict.fromkeys(finding.engine for finding in findings)
    turns = zip_longest(*([each for each in findings if each.engine == engine] for engine in engines))
    chosen = [finding.id for turn in turns for finding in turn if finding][:_MOST_IN_FULL]
    shown = [show_finding(finding, out / finding.id) for finding in findings if finding.id in chosen]
    if rest := [finding for finding in findings if finding.id not in chosen]:
        listed = [one_line(f"{each.verdict.class_}: {title_of(each)} ({each.shared_id})") for each in rest]
        heading = one_line(f"{len(rest)} more, each with its own folder in {out}:")
        shown.append("\n  ".join([heading, *_capped(listed, _MOST_LISTED)]))
    return shown


def gaps(summary: Summary) -> Iterator[str]:
    if summary.unsupported:
        yield f"unsupported: {len(summary.unsupported)} of the targets (--json says why)"
    refused = [f"unsupported: the engine refused requests ({reason})" for reason in summary.refusals]
    yield from _capped(refused, _MOST_ERRORS)
    if summary.skipped_tools:
        yield f"skipped: {summary.skipped_tools} of your tools (standard error says why)"
    if summary.not_reached:
        yield f"not reached: {len(summary.not_reached)} of the targets; give a larger budget"


def show_summary(summary: Summary, out: Path, baseline: Collection[str]) -> str:
    new = [finding for finding in summary.findings if not finding.is_in(baseline)]
    lines = [*_by_parser(summary.progress), "", *_set_aside(summary.progress)]
    if at_own_terminal():
        origins = ((f.shared_id, summary.origins[f.id]) for f in new if f.id in summary.origins)
        lines += [one_line(f"{id} came from your tool {', '.join(names)}") for id, names in origins]
    lines += gaps(summary)
    lines += [line for id, fix in summary.fixes.items() for line in show_fix(id, fix)]
    lines += _capped([f"error: {error}" for error in summary.errors], _MOST_ERRORS)
    classes = Counter(finding.verdict.class_ for finding in new)
    counted = ", ".join(f"{count} {name}" for name, count in classes.items())
    known = len(summary.findings) - len(new)
    lines.append(
        f"\n{'Interrupted. ' * summary.interrupted}Findings: {counted or 'none'}"
        + f", and {known} in the baseline" * bool(known)
        + f". {summary.cases:,} cases and {summary.parses:,} parses in {summary.seconds:.0f} s"
        + f", seed {summary.seed}."
    )
    if new:
        where = "" if out == Path("crashers") else f" --out {shlex.quote(str(out))}"
        lines.append(f"Next: `fuzzcall report{where}` draws them, `fuzzcall harvest{where}` makes fixtures.")
    closing = "\n".join(lines).replace("\n\n\n", "\n\n")
    return "\n\n".join([*show_findings(new, out), visible(closing)])

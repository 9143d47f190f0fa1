"""Replay results for a terminal, as JSON, and as JUnit cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fuzzcall.replay.result import Gate, Result, Status
from fuzzcall.report.describe import describe_message, describe_reply
from fuzzcall.report.junit import JunitCase
from fuzzcall.report.terminal import show_fix
from fuzzcall.report.text import one_line, visible
from fuzzcall.values.base import JsonObject

_MOST_IN_FULL = 5
_STATUSES: tuple[Status, ...] = get_args(Status)


def detail(result: Result) -> str:
    """A failure's output, and the expected answer beside the observed one."""
    judgement = result.judgement
    if judgement.observed is None:
        return ""
    parts = {
        "output": judgement.output.split("\n"),
        "expected": describe_message(judgement.expected) if judgement.expected else ["no call"],
        "observed": describe_reply(judgement.observed),
        "checks": [", ".join(judgement.checks)],
        "under": [", ".join(judgement.strategies)],
    }
    lines = (
        f"  {'' if at else name:9}{line}" for name, part in parts.items() for at, line in enumerate(part)
    )
    return visible("\n".join(lines))


def _tally(results: Sequence[Result]) -> str:
    count = Counter(result.status for result in results)
    return ", ".join(f"{count[status]} {status}" for status in _STATUSES if count[status])


def _matrix(results: Sequence[Result]) -> Table:
    columns = {(result.spec, result.engine): result.label for result in results}
    # Two checkouts can carry one version.
    alike = Counter(columns.values())
    cells: dict[str, dict[tuple[str, str], Counter[Status]]] = {}
    for result in results:
        row = cells.setdefault(result.family, {column: Counter() for column in columns})
        row[result.spec, result.engine][result.status] += 1
    table = Table("family", box=box.SIMPLE_HEAD, caption="pass/soft_pass/fail", caption_justify="left")
    for (spec, _), label in columns.items():
        table.add_column(
            Text(one_line(label if alike[label] == 1 else spec)), justify="right", overflow="fold"
        )
    for family, row in sorted(cells.items()):
        table.add_row(Text(one_line(family)), *map(_cell, row.values()))
    return table


def _cell(count: Counter[Status]) -> Text:
    graded = [count[status] for status in _STATUSES[:3]]
    parts = ["/".join(map(str, graded))] if any(graded) else []
    parts += [f"{count[status]} {status}" for status in _STATUSES[3:] if count[status]]
    style = "red" if count["fail"] or count["error"] else "green" if any(graded) else "dim"
    return Text("\n".join(parts) or "-", style=style)


def show_results(results: Sequence[Result], gate: Gate) -> None:
    console = Console(highlight=False, markup=False, emoji=False)

    def say(line: str, style: str = "") -> None:
        console.print(one_line(line), style=style, soft_wrap=True)

    failures = [
        result
        for result in results
        if gate.is_new(result) or (result.status == "fail" and result.baseline_key not in gate.known)
    ]
    for result in sorted(failures, key=gate.counts):
        judgement = result.judgement
        heading = f"fail [{judgement.class_}] {result.id} on {result.label}: {judgement.reason}"
        say(heading, "red" if gate.counts(result) else "yellow")
        if len(failures) <= _MOST_IN_FULL:
            console.print(detail(result), soft_wrap=True)
    for result in results:
        if result.status == "error":
            say(f"error {result.id} on {result.label}: {result.judgement.reason}", "red")
    reasons = Counter(result.judgement.reason for result in results if result.status == "unsupported")
    for reason, count in reasons.items():
        say(f"{count} unsupported: {reason}", "dim")
    console.print(_matrix(results))
    for kind, before, after in gate.changes(results):
        say(f"{kind} from {before.spec} to {after.spec}: {after.id}", "green" if kind == "fixed" else "red")
    for key in (since := gate.fixed(results)):
        say(f"fixed since the baseline: {key}", "green")
    for result in results:
        if result.fix and (result.fix.remains or (result.found_here and result.baseline_key not in since)):
            lines = show_fix(result.id, result.fix, f"on {result.label}")
            console.print("\n".join(lines), style="yellow" if result.fix.remains else "green", soft_wrap=True)
    for spec in dict.fromkeys(result.spec for result in results):
        own = [result for result in results if result.spec == spec]
        say(f"{own[0].label}: {_tally(own)}")
    if failed := sum(result.status == "fail" for result in results):
        counted, new = sum(map(gate.counts, results)), sum(map(gate.is_new, results))
        parts = {"new": new, "in the baseline": counted - new, "of a class below --fail-on": failed - counted}
        say(
            "Failures: " + ", ".join(f"{count} {kind}" for kind, count in parts.items() if count) + ".",
            "bold",
        )
    if len(failures) > _MOST_IN_FULL:
        say("Add --id ID to see one in full.")


def _result_json(result: Result, gate: Gate) -> JsonObject:
    setup, judgement = result.setup, result.judgement
    used = ("format", "tool_parser", "reasoning_parser", "template_sha256", "tokenizer")
    return {
        "id": result.id,
        "family": result.family,
        "engine": result.engine,
        "version": result.version,
        "spec": result.spec,
        "private": result.private,
        "status": result.status,
        "spec_status": judgement.spec_status,
        "class": judgement.class_,
        "new": gate.is_new(result),
        "fix": result.fix and result.fix.word,
        **{name: getattr(setup, name, None) for name in used},
        "modes": result.ran,
        "reason": judgement.reason,
        "failed_checks": judgement.checks,
        "failed_modes": judgement.strategies,
        "observed": judgement.observed and judgement.observed.model_dump(),
    }


def results_json(results: Sequence[Result], gate: Gate) -> JsonObject:
    changes = list(gate.changes(results))
    return {
        "version": 1,
        "normalization": "soft-v1",
        "results": [_result_json(result, gate) for result in results],
        **{
            wanted: [
                {"id": after.id, "engine": after.engine, "before": before.version, "after": after.version}
                for kind, before, after in changes
                if kind == wanted
            ]
            for wanted in ("fixed", "regressed")
        },
        "partly_fixed": [result.id for result in results if result.fix and result.fix.remains],
        "fixed_since_baseline": gate.fixed(results),
    }


def junit_cases(results: Sequence[Result], gate: Gate) -> Iterator[JunitCase]:
    for result in results:
        suite, reason = f"{result.label} {result.family}", result.judgement.reason
        if gate.is_new(result):
            yield JunitCase(suite, result.id, "fail", reason, detail(result))
        elif result.status == "fail":
            why = "in the baseline" if gate.counts(result) else f"class {result.judgement.class_}"
            yield JunitCase(suite, result.id, "skip", f"{why}: {reason}", detail(result))
        elif result.tested:
            yield JunitCase(suite, result.id, "pass")
        else:
            yield JunitCase(suite, result.id, "error" if result.status == "error" else "skip", reason)

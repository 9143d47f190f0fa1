"""A probe's result, for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from shlex import join
from typing import get_args

from fuzzcall.probe.rates import NAMES
from fuzzcall.probe.result import Bucket, Failure, Rate, Result
from fuzzcall.report.text import aligned, one_line

_FAILURES: dict[Failure, str] = {
    "prose": "the call arrived as prose",
    "invalid_payload": "invalid payload",
    "unknown_name": "unknown name",
    "type_drift": "type drift",
    "loop": "a loop on the result",
}
_MOST_REASONS = 5


def _table(rows: Iterable[Sequence[object]]) -> list[str]:
    return ["", *aligned(rows)]


def _rate(rate: Rate | None) -> str:
    return f"{rate.value:.2f} [{rate.low:.2f}-{rate.high:.2f}] n={rate.count}" if rate else "not measured"


def _rates(result: Result) -> Iterator[Sequence[object]]:
    four = [field for field in NAMES if field != "judged"]
    yield ["", *map(NAMES.get, four)]
    for rates in result.rates:
        yield [rates.condition, *(_rate(getattr(rates, field)) for field in four)]


def _problems(result: Result) -> Iterator[Sequence[object]]:
    counts = Counter((a.condition, name) for a in result.attempts for name in (*a.failures, *a.faults))
    faults = sorted({fault for attempt in result.attempts for fault in attempt.faults})
    yield ["", *(rates.condition for rates in result.rates)]
    for name, label in (*_FAILURES.items(), *((fault, f"protocol: {fault}") for fault in faults)):
        yield [label, *(counts[rates.condition, name] for rates in result.rates)]


def _buckets(result: Result) -> Iterator[Sequence[object]]:
    yield ["", "attempts", "judged", "no call", "one call", "more", "recovered"]
    for bucket in get_args(Bucket):
        if made := [attempt for attempt in result.attempts if attempt.bucket == bucket]:
            judged = [attempt for attempt in made if not attempt.unjudged]
            calls = Counter(min(len(attempt.reply.calls), 2) * attempt.called for attempt in judged)
            recovered = sum(bool(a.recovered) for a in judged) if bucket.startswith("after_") else ""
            yield [bucket.replace("_", " "), len(made), len(judged), calls[0], calls[1], calls[2], recovered]


def describe_result(result: Result) -> Iterator[str]:
    yield one_line(f"{result.model} at {result.base_url}: {result.requests} requests")
    yield from _table([name.replace("_", " "), fact.source, fact.value or ""] for name, fact in result.stack)
    yield from _table(_rates(result))
    yield from _table(_problems(result))
    yield from _table(_buckets(result))
    yield ""
    reasons = Counter(attempt.unjudged for attempt in result.attempts if attempt.unjudged)
    for reason, count in reasons.most_common(_MOST_REASONS):
        advice = ". Raise --max-tokens" if reason == "finish_reason length" else ""
        yield one_line(f"Not judged, {count} times: {reason}{advice}")
    if result.stopped:
        yield one_line(f"Stopped early by {result.stopped}.")
    for file in dict.fromkeys(attempt.raw for attempt in result.attempts if attempt.raw):
        tools = str(Path(file).with_suffix(".tools.json"))
        yield one_line(join(["fuzzcall", "shrink", file, "--tools", tools, "--family", "FORMAT"]))


def describe_comparison(old: Result, new: Result, regressions: Sequence[str]) -> Iterator[str]:
    changed = [
        [name.replace("_", " "), was.value or "unknown", now.value or "unknown"]
        for (name, was), (_, now) in zip(old.stack, new.stack, strict=True)
        if was.value != now.value
    ]
    rates = [
        [f"{name}, {before.condition}", _rate(getattr(before, field)), _rate(getattr(after, field))]
        for field, name in NAMES.items()
        for before, after in zip(old.rates, new.rates, strict=True)
    ]
    yield from _table([["", "baseline", "now"], *changed, *rates])
    yield ""
    yield from [one_line(f"Regression: {each}.") for each in regressions] or ["No regression."]

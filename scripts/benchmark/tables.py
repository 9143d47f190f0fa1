"""From rows to Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from fuzzcall.values.base import JsonObject
from scripts.benchmark.known import HALVES, half_of

Rows = Sequence[JsonObject]


def where(rows: Rows, **wanted: object) -> list[JsonObject]:
    return [row for row in rows if row.items() >= wanted.items()]


def grouped(rows: Rows, field: str) -> dict[object, list[JsonObject]]:
    return {value: where(rows, **{field: value}) for value in dict.fromkeys(row[field] for row in rows)}


def _table(header: Sequence[object], lines: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, ["---"] * len(header), *lines))


def _total(rows: Rows, field: str) -> float:
    return float(sum(row[field] for row in rows))


def _sought(rows: Rows, halves: Sequence[str]) -> list[str]:
    return sorted({cause for row in rows for cause in row["sought"] if half_of(cause) in halves})


def _times(rows: Rows, cause: str) -> list[float]:
    return [row["hits"][cause] for row in rows if cause in row["hits"]]


def _per_seed(rows: Rows, among: Sequence[str] | None = None, field: str = "hits") -> str:
    """How many causes each seed found."""
    found = ({hit for row in each for hit in row[field]} for each in grouped(rows, "seed").values())
    return ", ".join(str(len(hits if among is None else hits.intersection(among))) for hits in found)


def _known(rows: Rows) -> Iterator[Sequence[object]]:
    for halves in (*zip(HALVES), HALVES):
        causes = _sought(rows, halves)
        for side, own in grouped(rows, "side").items() if causes else ():
            times = [median(times) for cause in causes if (times := _times(own, cause))]
            first_hit = f"{median(times):.2f}" if times else ""
            further = _per_seed(own, causes, "by_further_sample")
            yield " and ".join(halves), side, len(causes), _per_seed(own, causes), further, first_hit


def _sooner(rows: Rows) -> Iterator[Sequence[object]]:
    sides = where(rows, side="fuzzcall"), where(rows, side="baseline")
    for halves in (*zip(HALVES), HALVES):
        times = ([_times(side, cause) for side in sides] for cause in _sought(rows, halves))
        if both := [(median(ours), median(theirs)) for ours, theirs in times if ours and theirs]:
            ours, theirs = map(median, zip(*both, strict=True))
            ratio = median(slow / fast for fast, slow in both)
            yield " and ".join(halves), len(both), f"{ours:.2f}", f"{theirs:.2f}", f"{ratio:.1f}"


def _missed(rows: Rows) -> Iterator[Sequence[object]]:
    ours = where(rows, side="fuzzcall")
    seeds = len(grouped(ours, "seed"))
    for cause in _sought(ours, HALVES):
        if (found := len(_times(ours, cause))) < seeds:
            yield f"`{cause}`", half_of(cause), found, len(_times(where(rows, side="baseline"), cause))


def _distinct(rows: Rows) -> Iterator[Sequence[object]]:
    for engine, on_engine in {**grouped(rows, "engine"), "all": rows}.items():
        for side, own in grouped(on_engine, "side").items():
            seconds = _total(own, "seconds")
            searching = seconds - _total(own, "shrinking")
            rates = (f"{_total(own, field) / searching:.0f}" for field in ("cases", "parses"))
            shares = f"{_total(own, 'own') / searching:.0%}", f"{1 - searching / seconds:.0%}"
            yield engine, side, len(grouped(own, "format")), _per_seed(own), *rates, *shares


def tables(rows: Rows) -> Iterator[str]:
    if known := where(rows, measure="known"):
        found = ("found, by seed", "of those, by a further sample", "median first hit (s)")
        yield _table(("half", "side", "causes", *found), _known(known))
        yield _table(("half", "both find", "fuzzcall (s)", "baseline (s)", "median ratio"), _sooner(known))
        yield _table(("missed cause", "half", "fuzzcall's hits", "baseline's hits"), _missed(known))
    if distinct := where(rows, measure="distinct"):
        header = ("engine", "side", "formats", "distinct, by seed", "cases/s", "parses/s", "own share")
        yield _table((*header, "shrinking"), _distinct(distinct))

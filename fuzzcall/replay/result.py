"""What replaying gave, and what that means beside a baseline or another version."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from fuzzcall.store.baseline import Known
from fuzzcall.values.base import Value
from fuzzcall.values.case import Message
from fuzzcall.values.finding import Fix, Setup
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import SYMPTOMS, Class, Verdict

Status = Literal["pass", "soft_pass", "fail", "error", "unsupported"]


class Judgement(Value):
    status: Status
    reason: str = ""
    class_: Class | None = None
    """Only a failure has one."""
    spec_status: Status | None = None
    """For a fixture, what the spec's own checks and strategies say."""
    ways: tuple[Verdict, ...] = ()
    """One verdict for each way in which it fails."""
    stored_ways: tuple[Verdict, ...] = ()
    """For a crasher, those in which it failed when it was saved."""
    checks: tuple[str, ...] = ()
    """Those that failed."""
    strategies: tuple[str, ...] = ()
    """Those under which a check failed."""
    output: str = ""
    expected: Message | None = None
    observed: Reply | None = None
    """The reply that `reason` is about."""


class Result(Value):
    id: str
    family: str
    where: str
    engine: str
    version: str
    spec: str
    """The `--engine` spec."""
    baseline_key: str
    format: str = ""
    """Empty when no profile matches the item."""
    found_here: bool = False
    """Whether the item was found on an engine of this name."""
    private: bool = False
    """Whether the item is private, or stalls the engine."""
    setup: Setup | None = None
    """None when the format could not be opened."""
    ran: tuple[str, ...] = ()
    """The strategies that were run."""
    judgement: Judgement
    fix: Fix | None = None
    """For an item that was known to fail on this engine, and passes."""

    @property
    def status(self) -> Status:
        return self.judgement.status

    @property
    def label(self) -> str:
        return f"{self.engine} {self.version}"

    @property
    def tested(self) -> bool:
        return self.status not in ("error", "unsupported")


class Change(NamedTuple):
    kind: Literal["fixed", "regressed"]
    before: Result
    after: Result


@dataclass(frozen=True)
class Gate:
    """Decides which results fail a run."""

    failing: Collection[Class]
    known: Mapping[str, Known]

    def counts(self, result: Result) -> bool:
        return result.judgement.class_ in self.failing

    def is_new(self, result: Result) -> bool:
        """A known failure is new too, once it fails in a way in which it did not."""
        known = self.known.get(result.baseline_key)
        if known is None or not self.counts(result):
            return self.counts(result)
        ways = [way for way in result.judgement.ways if way.class_ in self.failing]
        is_own = result.found_here or result.baseline_key == result.id
        if before := known.ways or (is_own and result.judgement.stored_ways):
            return not all(any(map(way.same_way, before)) for way in ways)
        # An entry without ways has a title, which ends in its worst harm.
        worst = min(ways, key=lambda way: way.rank, default=None)
        return worst is not None and SYMPTOMS[worst.symptom].effect not in known.title

    def fixed(self, results: Sequence[Result]) -> list[str]:
        """The baseline's entries that were tested, and fail neither as they are nor in a variation."""
        tested = {result.baseline_key for result in results if result.tested}
        left = {r.baseline_key for r in results if self.counts(r) or (r.fix and r.fix.remains)}
        return sorted(tested.intersection(self.known) - left)

    def updated(self, results: Sequence[Result]) -> dict[str, Known]:
        """Entries that were not tested stay."""
        fixed = set(self.fixed(results))
        entries = {key: known for key, known in self.known.items() if key not in fixed}
        ways: dict[str, dict[Verdict, None]] = {}
        for result in filter(self.counts, results):
            key = result.baseline_key
            ways.setdefault(key, {}).update(dict.fromkeys(result.judgement.ways))
            entry = entries.get(key) or Known(title=result.judgement.reason, engine=result.engine)
            entries[key] = entry.but(ways=tuple(ways[key]))
        return entries

    def changes(self, results: Sequence[Result]) -> Iterator[Change]:
        """Between versions of one engine, in the order in which they were named."""
        histories: dict[tuple[str, str], list[Result]] = {}
        for result in results:
            if result.tested:
                histories.setdefault((result.engine, result.id), []).append(result)
        for history in histories.values():
            for before, after in pairwise(history):
                was, now = ((self.counts(each), each.status == "fail") for each in (before, after))
                if was != now and not (now < was and after.fix and after.fix.remains):
                    yield Change("fixed" if now < was else "regressed", before, after)

    def exit_code(self, results: Sequence[Result]) -> int:
        if any(result.status == "error" for result in results) or not any(r.tested for r in results):
            return 2
        return int(any(map(self.is_new, results)))

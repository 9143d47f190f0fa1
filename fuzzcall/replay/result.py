"""What replaying gave, and what that means beside a baseline or another version."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from fuzzcall.store.baseline import Known
from fuzzcall.values.base import Value
from fuzzcall.values.case import Message
from fuzzcall.values.finding import Setup
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Class

Status = Literal["pass", "soft_pass", "fail", "error", "unsupported"]


class Judgement(Value):
    status: Status
    reason: str = ""
    class_: Class | None = None
    """Only a failure has one."""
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
    setup: Setup | None = None
    """None when the format could not be opened."""
    ran: tuple[str, ...] = ()
    """The strategies that were run."""
    judgement: Judgement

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
        return self.counts(result) and result.baseline_key not in self.known

    def fixed(self, results: Sequence[Result]) -> list[str]:
        """The baseline's entries that were tested and fail nowhere."""
        tested = {result.baseline_key for result in results if result.tested}
        return sorted(tested.intersection(self.known) - {r.baseline_key for r in results if self.counts(r)})

    def updated(self, results: Sequence[Result]) -> dict[str, Known]:
        """Entries that were not tested stay."""
        fixed = set(self.fixed(results))
        new = {
            r.baseline_key: Known(title=r.judgement.reason, engine=r.engine)
            for r in results
            if self.is_new(r)
        }
        return {key: known for key, known in self.known.items() if key not in fixed} | new

    def changes(self, results: Sequence[Result]) -> Iterator[Change]:
        """Between versions of one engine, in the order in which they were named."""
        histories: dict[tuple[str, str], list[Result]] = {}
        for result in results:
            if result.tested:
                histories.setdefault((result.engine, result.id), []).append(result)
        for history in histories.values():
            for before, after in pairwise(history):
                was, now = ((self.counts(each), each.status == "fail") for each in (before, after))
                if was != now:
                    yield Change("fixed" if now < was else "regressed", before, after)

    def exit_code(self, results: Sequence[Result]) -> int:
        if any(result.status == "error" for result in results) or not any(r.tested for r in results):
            return 2
        return int(any(map(self.is_new, results)))

"""A campaign: keep every lane busy until the budget is spent."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field

from fuzzcall.campaign.events import Event, Note, Status
from fuzzcall.campaign.interrupts import uninterrupted
from fuzzcall.campaign.ledger import Ledger
from fuzzcall.campaign.plan import Plan, Result, Round
from fuzzcall.campaign.recheck import fixed_since, with_private_cases
from fuzzcall.campaign.schedule import ByCases, ByTime
from fuzzcall.campaign.tasks import play
from fuzzcall.store import crashers, fixes
from fuzzcall.store.baseline import Known
from fuzzcall.values.finding import Aim, Finding, Fix
from fuzzcall.values.progress import Progress

_SECONDS_BETWEEN_STATUSES = 0.5
_SECONDS_OF_GRACE = 6.0


@dataclass(frozen=True)
class Summary:
    seed: int
    seconds: float
    findings: list[Finding]
    """Those that failed in this run, most harmful first."""
    progress: list[Progress]
    """Of each target that was tested."""
    not_reached: list[Aim]
    unsupported: dict[Aim, str]
    errors: list[str]
    fixes: dict[str, Fix]
    """By the id of a finding that the baseline or the base has, and whose case now passes."""
    interrupted: bool
    engines: dict[Aim, str] = field(default_factory=dict)
    """Every target in the order given, with its engine's name if that was started."""
    origins: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For a finding, the user's tools that it came from."""
    skipped_tools: int = 0
    """How many of the user's tools could not be used."""

    @property
    def fixed(self) -> list[str]:
        return [id for id, fix in self.fixes.items() if not fix.remains]

    @property
    def refusals(self) -> list[str]:
        """Each distinct reason for which an engine turned a request down."""
        keys = {key for progress in self.progress for key in progress.unjudged if key.startswith("refused")}
        return sorted(key.partition(": ")[2] for key in keys)

    @property
    def cases(self) -> int:
        return sum(progress.cases for progress in self.progress)

    @property
    def parses(self) -> int:
        return sum(progress.parses for progress in self.progress)


class Campaign:
    def __init__(
        self, plan: Plan, ledger: Ledger, lanes: Sequence[Executor], emit: Callable[[Event], None]
    ) -> None:
        self._plan, self.ledger = plan, ledger
        self.start = time.monotonic()
        self._lanes, self._emit = lanes, emit
        self._running: dict[Future[Result], tuple[int, Round]] = {}
        self._schedule = (
            ByTime(self.ledger, plan.seconds or 0.0, len(lanes))
            if plan.cases is None
            else ByCases(self.ledger, plan.cases)
        )

    def spend(self) -> None:
        self._emit(Note(f"seed {self._plan.seed}, targets {len(self._plan.aims)}, jobs {len(self._lanes)}"))
        while self._fill_lanes():
            done, _ = wait(self._running, _SECONDS_BETWEEN_STATUSES, FIRST_COMPLETED)
            with uninterrupted():
                for future in done:
                    self._collect(future)
            self._emit(self._status())
        self.ledger.close()

    def salvage(self) -> None:
        """Rounds are short, so those under way get a moment to hand in what they found."""
        with suppress(KeyboardInterrupt):
            wait(self._running, _SECONDS_OF_GRACE)
        with suppress(KeyboardInterrupt), uninterrupted():
            for future in [future for future in self._running if future.done() and not future.exception()]:
                self._collect(future)
            self._schedule.flush()

    def _fill_lanes(self) -> bool:
        busy = {lane for lane, _ in self._running.values()}
        for lane, executor in enumerate(self._lanes):
            if lane not in busy and (round := self._schedule.next(lane)):
                self._running[executor.submit(play, round)] = lane, round
        return bool(self._running)

    def _collect(self, future: Future[Result]) -> None:
        _, round = self._running.pop(future)
        try:
            result = future.result()
        except Exception as error:
            where, cause = f"{round.aim.format} on {round.aim.engine}", type(error).__name__
            result = Result(error=f"{where}: its process was lost ({cause}). Check the machine's memory.")
        self._schedule.finish(round, result)

    def _status(self) -> Status:
        tested = [account.now for account in self.ledger.accounts.values() if account.now.cases]
        seconds = time.monotonic() - self.start
        return Status(
            share_done=self._schedule.share_done,
            seconds=seconds,
            seconds_left=self._schedule.seconds_left(seconds),
            cases=sum(progress.cases for progress in tested),
            parses=sum(progress.parses for progress in tested),
            branches=sum(len(progress.arcs) for progress in tested),
            findings=len(self.ledger.findings),
            targets=len(tested),
        )

    def summary(self, fixed: dict[str, Fix], interrupted: bool) -> Summary:
        ledger = self.ledger
        accounts = [ledger.accounts[aim] for aim in self._plan.aims]
        return Summary(
            seed=self._plan.seed,
            seconds=time.monotonic() - self.start,
            findings=sorted(ledger.findings.values(), key=lambda finding: finding.order),
            progress=[account.now for account in accounts if account.now.cases],
            not_reached=[account.aim for account in accounts if account.live and not account.now.cases],
            unsupported={account.aim: account.unsupported for account in accounts if account.unsupported},
            errors=ledger.errors,
            fixes=fixed,
            interrupted=interrupted,
            origins={id: names for a in accounts for id, names in (a.now.origins | a.before.origins).items()},
            engines={account.aim: account.engine for account in accounts},
        )


def run_campaign(
    plan: Plan,
    lanes: Sequence[Executor],
    emit: Callable[[Event], None] = lambda _: None,
    baseline: Mapping[str, Known] | None = None,
) -> Summary:
    campaign = Campaign(plan, ledger := Ledger(plan, emit), lanes, emit)
    try:
        campaign.spend()
        fixed = fixed_since(with_private_cases(baseline or {}, plan.out), ledger, lanes)
    except KeyboardInterrupt:
        campaign.salvage()
        return campaign.summary({}, interrupted=True)
    for finding in ledger.stored_findings:
        if fix := fixed.get(finding.shared_id):
            fixes.mark(crashers.folder_of(plan.out, finding), fix)
    return campaign.summary(fixed, interrupted=False)

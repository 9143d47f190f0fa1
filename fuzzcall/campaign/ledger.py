"""The ledger: everything that a campaign knows, saved as it learns it."""

import hashlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from fuzzcall.campaign.events import Event, Found, Note
from fuzzcall.campaign.own_tools import OwnText
from fuzzcall.campaign.plan import Plan, Result, Round
from fuzzcall.store import crashers, state
from fuzzcall.store.merge import joined, save_merged
from fuzzcall.strategies.features import FEATURES
from fuzzcall.triage.investigate import Discovery
from fuzzcall.values.case import Case
from fuzzcall.values.exchange import APIS
from fuzzcall.values.finding import Aim, Finding, family_of
from fuzzcall.values.progress import Cause, Progress

_HINTS_PER_ROUND = 25
_MOST_ERRORS_IN_A_ROW = 3
_CASES_BEFORE_JUDGING_A_TARGET = 20


@dataclass
class Account:
    """One target's part of the ledger."""

    aim: Aim
    key: str
    before: Progress
    """From earlier runs. Its causes count only once they fail again."""
    now: Progress = field(default_factory=Progress)
    rounds_given: int = 0
    timed: bool = False
    saved: tuple[Case, ...] = ()
    hints: deque[Case] = field(default_factory=deque)
    errors_in_a_row: int = 0
    engine: str = ""
    unsupported: str = ""
    live: bool = True
    delay: float = 0.0
    """Seconds that others should have had before its next turn, on top of its fair share."""

    @property
    def where(self) -> str:
        return f"{self.aim.format} on {self.aim.engine}"


def _nothing_judged(account: Account) -> str:
    reason = max(account.now.unjudged, key=account.now.unjudged.__getitem__)
    return f"{account.where}: no case could be judged ({reason}). Check the parser's name and the budget."


def _families_first(aims: tuple[Aim, ...]) -> list[Aim]:
    """A short run then reaches every family before any family's second format."""
    groups: dict[tuple[str, str], list[Aim]] = {}
    for aim in sorted(aims, key=lambda aim: family_of(aim.format)):
        groups.setdefault((family_of(aim.format), aim.engine), []).append(aim)
    return [aim for row in zip_longest(*groups.values()) for aim in row if aim]


def _advanced(stored: Progress, round: Round, result: Result) -> Progress:
    """Adds one round alone, because another run may be adding its own."""
    # A stored cause that was tried again is in the result if it still fails.
    tried = [case for case in round.saved if case not in result.saved]
    causes = tuple(cause for cause in stored.causes if cause.case not in tried)
    arcs = stored.arcs if stored.setup == result.progress.setup else frozenset()
    return stored.but(causes=causes, arcs=arcs).plus(result.progress)


class Ledger:
    _CASES_BEFORE_TIMING = 250

    def __init__(self, plan: Plan, emit: Callable[[Event], None]) -> None:
        self._plan, self._emit = plan, emit
        self._own_text = OwnText(plan.tactics.toolbox.tools) if plan.tactics.toolbox else None
        self.stored_findings = crashers.load_all(plan.out, self._note_damage)
        self.accounts = self._open_accounts(state.resume(plan.out, self._note_damage))
        self.findings: dict[str, Finding] = {}
        self.errors: list[str] = []
        self._files: dict[str, dict[str, str | None]] = {}
        self._shared: set[tuple[str, tuple[str, ...]]] = set()

    @property
    def live(self) -> list[Account]:
        return [account for account in self.accounts.values() if account.live]

    def _note_damage(self, fault: str) -> None:
        self._emit(Note(f"damaged: {fault}"))

    def _open_accounts(self, stored: dict[str, Progress]) -> dict[Aim, Account]:
        return {aim: self._open(aim, stored) for aim in _families_first(self._plan.aims)}

    def _open(self, aim: Aim, stored: dict[str, Progress]) -> Account:
        toolbox = self._plan.tactics.toolbox
        described = aim.model_dump_json(exclude_defaults=True) + repr(toolbox and toolbox.tools)
        described += "atheris" * self._plan.tactics.atheris  # Its cases are of no use to the other mode.
        described += repr(self._plan.tactics.apis) * (self._plan.tactics.apis != APIS)
        key = hashlib.sha256(described.encode(errors="backslashreplace")).hexdigest()[:24]
        before = stored.get(key, Progress()) if self._plan.cases is None else Progress()
        return Account(aim, key, before, saved=tuple(cause.case for cause in before.causes))

    def hand_out(self, account: Account) -> Round:
        """The target's next round, still without a budget."""
        number, now = account.rounds_given, account.now
        account.rounds_given += 1
        saved, account.saved = account.saved, ()
        # One round of each target times long outputs, once the cheap findings are in.
        times_growth = now.cases >= self._CASES_BEFORE_TIMING and not account.timed
        account.timed |= times_growth
        tactics = self._plan.tactics
        if self._plan.cases is not None:
            # Which branches are new depends on what the engine ran before, and so on the lane.
            tactics = replace(tactics, devices=tactics.devices - {"coverage"})
        return Round(
            aim=account.aim,
            seed=f"{self._plan.seed}/{account.aim.format}/{account.before.rounds + number}",
            number=number,
            progress=Progress(causes=now.causes, arcs=now.arcs, kept=(*account.before.kept, *now.kept)),
            tactics=tactics,
            known=frozenset(self.findings),
            saved=saved,
            times_growth=times_growth,
            hints=tuple(account.hints.popleft() for _ in range(min(len(account.hints), _HINTS_PER_ROUND))),
        )

    def record(self, round: Round, result: Result) -> None:
        account = self.accounts[round.aim]
        result = self._own_text.screened(result) if self._own_text else result
        account.now = account.now.plus(result.progress)
        account.engine = account.now.setup.engine if account.now.setup else result.engine
        account.saved += result.saved if result.progress.rounds else round.saved
        account.hints.extendleft(reversed(result.hints))
        for discovery in result.discoveries:
            self._enter(discovery)
        for cause in result.progress.causes:
            self._share(account, cause)
        if result.unsupported:
            account.unsupported, account.live = result.unsupported, False
        self._judge(account, result)
        if result.progress.rounds:
            self._save_progress(account, round, result)

    def _save_progress(self, account: Account, round: Round, result: Result) -> None:
        own_tools = self._own_text is not None
        state.update(self._plan.out, account.key, lambda old: _advanced(old, round, result), own_tools)

    def amend(self, finding: Finding) -> None:
        self.findings[finding.id] = finding
        save_merged(self._plan.out, finding, self._files[finding.id])

    def _enter(self, discovery: Discovery) -> None:
        finding = discovery.finding
        if known := self.findings.get(finding.id):
            if (finding := joined(known, finding)) != known:
                self.amend(finding)
            return
        self._files[finding.id] = discovery.files
        self.amend(finding)
        self._emit(Found(finding))

    def _share(self, source: Account, cause: Cause) -> None:
        tactics = self._plan.tactics
        if "hints" not in tactics.devices or not cause.trigger or cause.verdict.area == "time":
            return
        # A marker or an edit means something only in its own format.
        format = source.aim.format if FEATURES[cause.trigger[0]].tier == "sharp" else ""
        if (format, cause.trigger) not in self._shared:
            self._shared.add((format, cause.trigger))
            for account in self.live:
                if account is not source and format in ("", account.aim.format):
                    account.hints.append(cause.case)

    def _judge(self, account: Account, result: Result) -> None:
        """A target that tests nothing must not pass for a sound one."""
        now, error = account.now, result.error
        account.errors_in_a_row = account.errors_in_a_row + 1 if error else 0
        if account.errors_in_a_row >= _MOST_ERRORS_IN_A_ROW or (error and not now.rounds):
            account.live = False
        if result.engine_broken:
            for other in self.live:
                other.live = other.aim.engine != account.aim.engine
        if now.cases >= _CASES_BEFORE_JUDGING_A_TARGET and not error:
            if not now.judged:
                error = _nothing_judged(account)
            elif result.traces and not now.arcs:
                error = f"{account.where}: no code of the engine's parsers ran. Check the parser's name."
            account.live = account.live and not error
        self._report(error)

    def close(self) -> None:
        """However few cases a target got, one of them must have been judged."""
        for account in self.live:
            if account.now.cases and not account.now.judged:
                self._report(_nothing_judged(account))

    def _report(self, error: str) -> None:
        if error and error not in self.errors:
            self.errors.append(error)
            self._emit(Note(f"error: {error}"))

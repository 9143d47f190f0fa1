"""A gate's ledger: which targets run the change, and what the head has fixed. It keeps no state on disk."""

from collections.abc import Callable
from dataclasses import replace

from fuzzcall.campaign.events import Event, Note
from fuzzcall.campaign.gate.comparison import Comparison
from fuzzcall.campaign.ledger import Account, Ledger
from fuzzcall.campaign.plan import Plan, Result, Round
from fuzzcall.engines import specs
from fuzzcall.families import catalog
from fuzzcall.store import fixes
from fuzzcall.values.exchange import FATAL
from fuzzcall.values.finding import Aim, Finding
from fuzzcall.values.progress import Progress

_SECONDS_BETWEEN_STARTS, _SECONDS_BEFORE_A_TWIN = 0.7, 2.5
"""A change that many formats share is best searched deeply on a few, and then ever more widely.

A twin is a format whose parser has had its turn.
"""
_CASES_TO_ENTER = 100
"""A target whose cases have run no changed function by then is given up."""
_IDLE_DELAY = 4.0
"""How much longer a target waits while its cases run no changed function."""


class GateLedger(Ledger):
    _CASES_BEFORE_TIMING = 500

    def __init__(self, plan: Plan, emit: Callable[[Event], None]) -> None:
        super().__init__(plan, emit)
        self.comparisons = dict.fromkeys(plan.aims, Comparison())
        self.fixes: dict[str, Finding] = {}

    def _open_accounts(self, stored: dict[str, Progress]) -> dict[Aim, Account]:
        """The findings in the crashers folder are tried first, so that one that is fixed gets marked."""
        samples = [each.sample for each in self.stored_findings if not each.sample.own_tools]
        accounts, parsers, delay = {}, set(), 0.0
        for aim in self._plan.aims:
            own = (specs.name_of(aim.engine), aim.format)
            saved = tuple(each.case for each in samples if (each.setup.engine, each.setup.format) == own)
            if self._plan.chosen:
                parser = getattr(catalog.select([aim.format])[0].parsers.get(own[0]), "tool", aim.format)
                delay += _SECONDS_BEFORE_A_TWIN if parser in parsers else _SECONDS_BETWEEN_STARTS
                parsers.add(parser)
            accounts[aim] = Account(aim, "", Progress(), saved=saved, delay=delay)
        return accounts

    def _save_progress(self, account: Account, round: Round, result: Result) -> None:
        pass

    def hand_out(self, account: Account) -> Round:
        return replace(super().hand_out(account), comparison=self.comparisons[account.aim])

    def record(self, round: Round, result: Result) -> None:
        super().record(round, result)
        account, change = self.accounts[round.aim], self._plan.tactics.change
        seen = self.comparisons[round.aim] = self.comparisons[round.aim].plus(result.comparison)
        for discovery in (self._own_text.screened(result) if self._own_text else result).fixes:
            self._enter_fix(discovery.finding)
        if change and not change.at_import and not (seen.reaching or seen.at_setup - seen.ran):
            account.delay += result.progress.seconds * (1 if seen.entered else _IDLE_DELAY)
            if self._plan.chosen and not seen.entered and account.now.cases >= _CASES_TO_ENTER:
                account.live = False
        if result.finished:
            account.live = False
        if any(discovery.finding.verdict.symptom in FATAL for discovery in result.discoveries):
            self._emit(Note("The change stalls the engine, so the search ends here."))
            for other in self.live:
                other.live = False

    def _enter_fix(self, finding: Finding) -> None:
        """What remains on one format remains, however well the others do."""
        earlier = self.fixes.get(finding.id)
        if finding.fix and (earlier is None or (earlier.fix and not earlier.fix.remains)):
            self.fixes[finding.id] = finding
            if finding.id not in self.findings:
                fixes.save(self._plan.out, finding)

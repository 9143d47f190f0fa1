"""A gate: follow the change, then spend the budget on the formats that may run it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import reduce

from fuzzcall.campaign.events import Event, Note
from fuzzcall.campaign.gate.change import Change, Statement
from fuzzcall.campaign.gate.comparison import Comparison
from fuzzcall.campaign.gate.ledger import GateLedger
from fuzzcall.campaign.plan import Plan
from fuzzcall.campaign.run import Campaign, Summary
from fuzzcall.campaign.tasks import focus
from fuzzcall.values.finding import Finding

_CASES_A_FORMAT, _FEWEST_FORMATS = 50, 4
"""A count of cases is shared out evenly, and a handful on each of many formats would test none."""


@dataclass(frozen=True)
class GateSummary:
    base: str
    summary: Summary
    """Its findings are the regressions."""
    change: Change | None
    """None when the diff was not followed."""
    comparison: Comparison
    fixes: list[Finding]

    @property
    def unrun(self) -> list[Statement]:
        ran = self.comparison.ran | self.comparison.at_setup
        return [each for each in self.change.statements if each not in ran] if self.change else []

    @property
    def reaches_nothing(self) -> bool:
        """Whether no request is known to run any changed code."""
        change = self.change
        if change is None or self.summary.findings:
            return False
        return not self.summary.engines or (
            not change.at_import and len(self.unrun) == len(change.statements)
        )


def run_gate(
    plan: Plan, lanes: Sequence[Executor], emit: Callable[[Event], None] = lambda _: None
) -> GateSummary:
    base = plan.tactics.base
    assert base is not None
    found = lanes[0].submit(focus, plan.aims, base.aim(plan.aims[0]), plan.chosen).result()
    if found.note:
        emit(Note(found.note))
    chosen = plan.chosen and found.change is not None
    aims = found.aims
    if chosen and plan.cases and len(aims) > (room := max(plan.cases // _CASES_A_FORMAT, _FEWEST_FORMATS)):
        emit(Note(f"{len(aims)} formats may run the change. {plan.cases} cases are enough for {room}."))
        aims = aims[:room]
    plan = replace(plan, aims=aims, chosen=chosen, tactics=replace(plan.tactics, change=found.change))
    campaign, interrupted = Campaign(plan, ledger := GateLedger(plan, emit), lanes, emit), False
    try:
        if plan.aims:
            campaign.spend()
    except KeyboardInterrupt:
        interrupted = True
        campaign.salvage()
    # A finding whose id has also regressed is anything but fixed.
    fixes = [finding for id, finding in sorted(ledger.fixes.items()) if id not in ledger.findings]
    summary = campaign.summary({each.shared_id: each.fix for each in fixes if each.fix}, interrupted)
    comparison = reduce(Comparison.plus, ledger.comparisons.values(), Comparison())
    return GateSummary(base.label, summary, found.change, comparison, fixes)

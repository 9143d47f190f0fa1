"""What the head gets right and the base does not: which finding that is, and whether all of it is fixed."""

from collections.abc import Collection
from dataclasses import replace

from fuzzcall.campaign.gate.comparison import own_faults
from fuzzcall.campaign.gate.sides import Sides
from fuzzcall.campaign.plan import Round
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import attribute
from fuzzcall.triage.investigate import Discovery, identified
from fuzzcall.triage.neighbours import fix_of
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.verdict import Class, Verdict

_MOST_FIXES = 12
"""On one target. Regressions matter more, and need the time."""


class Fixes:
    def __init__(self, sides: Sides, round: Round, pursued: Collection[Class]) -> None:
        self._sides, self._pursued = sides, pursued
        self._causes = list(round.comparison.fixes)
        self.found: list[Discovery] = []

    def _is_gone(self, failure: Failure) -> bool:
        trial, verdict = failure.trial, failure.verdict
        head = run_trial(self._sides.head, trial.case, trial.output, tuple(trial.replies), times_growth=False)
        return not (
            head.failures if verdict.compares_modes else own_faults(head, verdict.mode, self._pursued)
        )

    def pursue(self, base: Trial, verdict: Verdict) -> None:
        sides = self._sides
        if len(self._causes) >= _MOST_FIXES:
            return
        failure = attribute(Failure(sides.base, base, verdict), self._causes)
        if not isinstance(failure, Failure) or not self._is_gone(failure):
            return
        discovery = identified(Shrinker(failure, self._is_gone).shrink())
        if discovery is None or discovery.cause is None:
            return
        finding, known = discovery.finding, {cause.finding for cause in self._causes}
        self._causes.append(discovery.cause)
        if finding.id not in known:
            fix = fix_of(sides.targets, sides.head, finding.sample.case, finding.verdict, finding.trigger)
            # A copy of a revision may be gone tomorrow, so a replay is aimed at the user's own code.
            sample = finding.sample.but(setup=finding.sample.setup.but(aim=sides.head.setup.aim))
            finding = finding.but(samples=(sample,), fix=fix)
        self.found.append(replace(discovery, finding=finding))

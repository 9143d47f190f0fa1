"""Running each side on the clock. Both are cold: no corpus, no saved state, no known finding."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from fuzzcall.campaign.ledger import Ledger
from fuzzcall.campaign.plan import Plan, Round, Tactics
from fuzzcall.campaign.schedule import ByTime
from fuzzcall.campaign.search import Search
from fuzzcall.triage.failure import Failure
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.finding import Finding
from fuzzcall.values.progress import Cause, Progress
from scripts.benchmark import baseline
from scripts.benchmark.clock import Clock
from scripts.benchmark.known import KnownCause

_CASES_BETWEEN_READINGS = 10


@dataclass
class Heat:
    """One side on one target."""

    target: Target
    budget: float
    sought: Sequence[KnownCause] | None = None
    """None to spend the whole budget, and count distinct causes."""
    clock: Clock = field(default_factory=Clock)
    shrinking: Clock = field(default_factory=Clock)
    """The part of `clock` that went into shrinking and explaining."""
    hits: dict[str, float] = field(default_factory=dict)
    """When each known cause, or else each finding, was first seen."""
    by_further_sample: list[str] = field(default_factory=list)
    """The known causes that a finding shows under "also", and not in its first sample."""
    reported: dict[str, set[str]] = field(default_factory=dict)
    """The symptoms that each finding shows."""
    cases: int = 0
    parses: int = 0
    """Those of shrinking aside."""

    @property
    def over(self) -> bool:
        all_found = self.sought is not None and all(c.id in self.hits for c in self.sought if c.signs)
        return all_found or self.clock.seconds >= self.budget

    def hit(self, name: str) -> None:
        if self.clock.seconds <= self.budget:
            self.hits.setdefault(name, self.clock.seconds)

    def report(self, finding: Finding) -> None:
        """A finding shows only its first case of each symptom on a target, so later ones do not count."""
        shown, before = self.reported.setdefault(finding.id, set()), set(self.hits)
        if self.sought is None:
            self.hit(finding.id)
        elif finding.verdict.symptom not in shown:
            self.match(run_trial(self.target, finding.sample.case))
            self.by_further_sample += self.hits.keys() - before if shown else ()
            shown.add(finding.verdict.symptom)

    def match(self, trial: Trial) -> None:
        for cause in self.sought or ():
            if cause.id not in self.hits and cause.matches(self.target, trial):
                self.hit(cause.id)


def run_baseline(heat: Heat, seed: int) -> None:
    """Any failing case counts, and the matching and grouping of it are free."""
    target, clock = heat.target, heat.clock
    grouper = Search(target, Round(target.setup.aim, "", 0, Progress(), Tactics()))
    heat.parses -= target.parses

    def carry_on(trial: Trial | None) -> bool:
        heat.cases += 1
        failing = trial if trial and trial.failures else None
        if failing or heat.cases % _CASES_BETWEEN_READINGS == 0:
            clock.stop()
            heat.parses += target.parses
            if failing and heat.sought is None:
                grouper.examine(failing)
                for discovery in grouper.discoveries:
                    heat.hit(discovery.finding.id)
            elif failing:
                heat.match(failing)
            heat.parses -= target.parses
            clock.start()
        return not heat.over

    with clock.running():
        baseline.fuzz(target, seed, carry_on)
    heat.parses += target.parses


class _MeteredSearch(Search):
    def __init__(self, heat: Heat, round: Round) -> None:
        super().__init__(heat.target, round)
        self._heat = heat

    @contextmanager
    def _shrinking(self) -> Iterator[None]:
        heat, parses = self._heat, self._heat.target.parses
        with heat.shrinking.running():
            yield
        heat.parses -= heat.target.parses - parses

    def discover(self, failure: Failure, shrunk: bool) -> None:
        with self._shrinking():
            super().discover(failure, shrunk)

    def add_sample(self, failure: Failure, cause: Cause) -> None:
        with self._shrinking():
            super().add_sample(failure, cause)


def run_fuzzcall(heats: Sequence[Heat], seed: int, tactics: Tactics) -> None:
    """One campaign on one lane. A cause counts when a finding that shows it has been shrunk and saved."""
    by_aim = {heat.target.setup.aim: heat for heat in heats}
    with tempfile.TemporaryDirectory() as out:
        ledger = Ledger(Plan(tuple(by_aim), Path(out), seed, math.inf, tactics=tactics), lambda _: None)
        schedule = ByTime(ledger, math.inf, lanes=1)
        while round := schedule.next(0):
            heat = by_aim[round.aim]
            round = replace(round, seconds=min(round.seconds, heat.budget - heat.clock.seconds))
            search = _MeteredSearch(heat, round) if heat.sought is None else Search(heat.target, round)
            with heat.clock.running():
                result = search.run()
                schedule.finish(round, result)
            heat.cases += result.progress.cases
            heat.parses += result.progress.parses
            for finding in (discovery.finding for discovery in result.discoveries):
                heat.report(finding)
            if heat.over:
                ledger.accounts[round.aim].live = False
    if ledger.errors:
        print(*ledger.errors, sep="\n")

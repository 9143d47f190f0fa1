"""A round of the gate: each case runs on the head and on the base, and only differences are pursued."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from random import Random

from fuzzcall.campaign.gate.change import Change
from fuzzcall.campaign.gate.comparison import Comparison, Difference, difference, is_worse, own_faults
from fuzzcall.campaign.gate.draws import gate_cases
from fuzzcall.campaign.gate.fixes import Fixes
from fuzzcall.campaign.gate.sides import Sides
from fuzzcall.campaign.plan import Result, Round
from fuzzcall.campaign.search import Search
from fuzzcall.checks.evidence import Evidence
from fuzzcall.families.output import Output
from fuzzcall.strategies.features import features_of
from fuzzcall.strategies.generate import fit
from fuzzcall.strategies.tour import settings_tour
from fuzzcall.strategies.words import carrying
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import attribute, without
from fuzzcall.triage.investigate import investigate
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.case import Case
from fuzzcall.values.exchange import FATAL

_MOST_REGRESSIONS = 12
"""On one target. A change that breaks more than this needs no further evidence."""
_TRACED_AT_FIRST, _TRACE_EVERY = 20, 8
_COMPARE_EVERY = 3
"""Against the clock, of the drawn cases that pass on the head. They can show only what has improved."""
_RARE = 0.3
"""The share of cases that run the change, below which each that does is worth building on."""


class GateSearch(Search):
    def __init__(self, sides: Sides, round: Round) -> None:
        super().__init__(sides.head, round)
        self._sides, self._change = sides, round.tactics.change or Change()
        self._before = round.comparison
        self._seen = Comparison(
            at_setup=self._change.run_by(sides.setup_arcs), entered=bool(sides.setup_arcs)
        )
        self._fixes = Fixes(sides, round, self._pursued)
        self._compares, self._drawn = True, False

    def run(self) -> Result:
        with self._sides.comparing():
            result = super().run()
        comparison = self._seen.but(fixes=tuple(fix.cause for fix in self._fixes.found if fix.cause))
        return replace(
            result,
            traces=False,
            finished=self._is_done,
            comparison=comparison,
            fixes=tuple(self._fixes.found),
        )

    @property
    def _is_done(self) -> bool:
        stalls = any(cause.verdict.symptom in FATAL for cause in self._causes)
        return stalls or len(self._causes) >= _MOST_REGRESSIONS

    def _steps(self) -> Iterator[None]:
        for case, rng, redeliver in self._cases_in_turn():
            self._rng, self._drawn = rng, redeliver
            if self._try(case := self._served(case), redeliver=redeliver, traced=False) and redeliver:
                self._try_other_apis(case)
            yield
            if self._is_done:
                return

    def _cases_in_turn(self) -> Iterator[tuple[Case, Random, bool]]:
        target, round = self._target, self._round
        if round.tactics.toolbox is None and round.number == 0:
            plain, *tour = self._opening()
            words = [case for word in self._change.words for case in carrying(word)]
            in_turns = filter(None, chain.from_iterable(zip_longest(tour, words, settings_tour())))
            self._hints.extendleft(reversed([plain, *in_turns]))
        if round.tactics.toolbox is None and round.times_growth:
            self._time_growth()
        while self._saved:
            yield self._saved.popleft(), Random(0), False
        # The tour is about markup, so drawn cases take turns with it.
        for case, rng in gate_cases(target, round, self._kept):
            if self._hints:
                yield fit(Random(0), self._hints.popleft(), target.shapes), Random(0), False
            yield case, rng, True

    def _trial(self, case: Case, output: Output, traced: bool) -> Trial:
        """Traces the changed functions, unless most cases are known to run the change."""
        change, so_far = self._change, self._before.plus(self._seen)
        common = so_far.traced >= _TRACED_AT_FIRST and so_far.reaching > _RARE * so_far.traced
        timed = self._round.times_growth and not self._cases
        hurried = self._drawn and math.isinf(self._round.cases) and (common or not change.statements)
        self._compares = not hurried or self._cases % _COMPARE_EVERY == 0
        if not change.statements or timed or (common and self._cases % _TRACE_EVERY):
            return run_trial(self._target, case, output, times_growth=timed)
        with self._target.tracing(change.functions) as taken:
            trial = run_trial(self._target, case, output, times_growth=False)
        ran = change.run_by(taken)
        # What runs only while a format is set up can change any reply.
        self._compares &= bool(ran or change.at_import or so_far.at_setup - so_far.ran)
        self._seen = self._seen.plus(Comparison(ran=ran, entered=bool(taken), traced=1, reaching=bool(ran)))
        arcs = {zlib.crc32(repr(arc).encode()) for arc in taken} - self._round.progress.arcs - self._arcs
        self._arcs |= arcs
        if (arcs and so_far.traced) or (ran and so_far.reaching <= _RARE * so_far.traced):
            self._kept.append(case)
        return trial

    def examine(self, trial: Trial, shrunk: bool = False) -> bool:
        """True unless the case regressed: other deliveries of an old bug may still do so."""
        if not self._compares and not any(verdict.class_ in self._pursued for verdict in trial.verdicts):
            return True
        base = self._sides.on_base(trial)
        turned_down = replace(trial, verdicts=[])
        if turned_down.unjudged and not self._sides.no_longer_serves(turned_down, base):
            return super().examine(turned_down)
        self._excused.update({f"{v.class_}: {v.excuse}" for v in trial.verdicts if v.excuse})
        worst = {v.mode: v for v in reversed(trial.verdicts) if is_worse(v, trial, base, self._pursued)}
        failures = [Failure(self._target, trial, verdict) for verdict in reversed(worst.values())]
        if regressed := [failure for failure in failures if not self._was_hidden(failure)]:
            for failure in regressed:
                self._pursue(failure, shrunk)
            return False
        self._count(trial, base)
        return not any(verdict.area == "time" for verdict in trial.verdicts)

    def _count(self, head: Trial, base: Trial) -> None:
        self._seen = self._seen.plus(Comparison(old=bool(head.failures and base.failures)))
        for mode, reply in head.replies.items():
            faults = own_faults(base, mode, self._pursued)
            if faults and not own_faults(head, mode, self._pursued):
                self._fixes.pursue(base, faults[0])
                return
            if part := difference(base.replies[mode], reply):
                output = Evidence(head.case, head.output).text
                example = Difference(self._target.setup.format, output, mode, base.replies[mode], reply)
                self._seen = self._seen.plus(Comparison(changed={part: 1}, examples={part: example}))
                return
        if base.failures and not head.failures:
            self._fixes.pursue(base, base.failures[0])

    def _regresses(self, failure: Failure) -> bool:
        return is_worse(failure.verdict, failure.trial, self._sides.on_base(failure.trial), self._pursued)

    def _was_hidden(self, failure: Failure) -> bool:
        """Whether this is an old bug, which the base did not get to because it went wrong earlier."""
        base, mode = self._sides.on_base(failure.trial), failure.verdict.mode
        if not any(v.mode == mode and v.symptom != "edge_whitespace" for v in base.verdicts):
            return False
        features = features_of(failure.case, failure.trial.output.syntax)
        return any(
            any(map(failure.verdict.same_way, trial.verdicts))
            and any(map(failure.verdict.same_way, self._sides.on_base(trial).failures))
            for feature in features
            for trial in without(failure, feature.name)
        )

    def _pursue(self, failure: Failure, shrunk: bool) -> None:
        if self._is_done:
            return
        rest = attribute(failure, self._causes)
        if not isinstance(rest, Failure) or not self._regresses(rest) or not self._sides.confirms(rest):
            return
        shrunk_failure = Shrinker(rest, self._regresses).shrink()
        if self._was_hidden(shrunk_failure):
            return
        discovery = investigate(shrunk_failure, self._known, self._earlier)
        if discovery and self._sides.passes_after(discovery.finding.sample):
            self._note(self._sides.labelled(discovery))
        else:
            self._unjudged["did not repeat"] += 1

"""One round: try cases on a target, and turn each failure into a known cause or a new finding."""

import math
import time
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from random import Random

from fuzzcall.campaign.draws import Draws
from fuzzcall.campaign.plan import Result, Round
from fuzzcall.families.output import Output, produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.agent_tour import agent_tour
from fuzzcall.strategies.deliveries import deliveries
from fuzzcall.strategies.generate import PLAIN, fit, long_cases
from fuzzcall.strategies.rewrite import with_request
from fuzzcall.strategies.tour import tour
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import apart_from, attribute, does_new_harm
from fuzzcall.triage.investigate import Discovery, further_sample, investigate
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.ladder import SHORTEST_TIMED
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError, HarnessError, UnsupportedError
from fuzzcall.values.progress import Cause, Progress
from fuzzcall.values.verdict import APART, FAILING, Area, Class, Mode, Verdict

_TRACE_EVERY = 10
_OTHER_API_SHARE = 0.08
_REMEMBERED_CASES = 24
_LADDER_WORDS = (1200, 2800)
"""The shorter comes first, because a slow parser takes five times as long over the other."""


class Search:
    def __init__(self, target: Target, round: Round) -> None:
        self._target, self._round = target, round
        self._rng = Random(round.seed)
        self._pursued: frozenset[Class] = FAILING | {"policy"} if round.tactics.pursue_policy else FAILING
        self._saved, self._hints = deque(round.saved), deque(round.hints)
        self._known = set(round.known)
        self._causes, self._kept = list(round.progress.causes), list(round.progress.kept)
        self._arcs: set[int] = set()
        self._earlier: deque[Case] = deque(maxlen=_REMEMBERED_CASES)
        self.discoveries: list[Discovery] = []
        self._excused: Counter[str] = Counter()
        self._unjudged: Counter[str] = Counter()
        self._cases = 0
        self._apis = [api for api in target.apis if api in round.tactics.apis]
        if not self._apis:
            raise UnsupportedError(f"{target.engine.name} serves only {' and '.join(target.apis)}.")

    def run(self) -> Result:
        target, round = self._target, self._round
        start, parses, engine_cpu = time.monotonic(), target.parses, target.engine_cpu
        error = ""
        try:
            for _ in self._steps():
                self._cases += 1
                if self._cases >= round.cases or time.monotonic() - start >= round.seconds:
                    break
                # A finding is saved and shown when its round ends.
                if self.discoveries and not self._saved and math.isinf(round.cases):
                    break
        except HarnessError as fault:
            error = str(fault)
        # A lane may hold hundreds of targets, and their responses would add up.
        target.forget()
        progress = Progress(
            setup=target.setup,
            rounds=1,
            cases=self._cases,
            parses=target.parses - parses,
            seconds=time.monotonic() - start,
            engine_cpu=target.engine_cpu - engine_cpu,
            causes=tuple(self._causes[len(round.progress.causes) :]),
            arcs=frozenset(self._arcs),
            kept=tuple(self._kept[len(round.progress.kept) :]),
            excused=self._excused,
            unjudged=self._unjudged,
        )
        left = tuple(self._saved), tuple(self._hints)
        return Result(progress, tuple(self.discoveries), *left, target.engine.traces, error=error)

    def _steps(self) -> Iterator[None]:
        """Yields after each case."""
        rng, shapes, own_tools = self._rng, self._target.shapes, self._round.tactics.toolbox is None
        if own_tools and self._round.number == 0:
            self._hints.extendleft(reversed(self._opening()))
        if own_tools and self._round.times_growth:
            self._time_growth()
        while self._saved:
            self._try(self._saved.popleft(), shrunk=True)
            yield
        while self._hints:
            self._try(self._served(fit(rng, self._hints.popleft(), shapes)))
            yield
        for drawn in Draws(rng, self._target, self._round, self._causes, self._kept, self._unjudged):
            if drawn and self._try(case := self._served(drawn), redeliver=True):
                self._try_other_apis(case)
            yield

    def _opening(self) -> list[Case]:
        if "tour" not in self._round.tactics.devices:
            return [PLAIN]
        rng, format, shapes = self._rng, self._target.format, self._target.shapes
        return [*tour(rng, format, syntax_of(format), shapes), *agent_tour(rng, format, shapes, self._apis)]

    def _served(self, case: Case) -> Case:
        """The case through one of the APIs that are being tested."""
        return (
            case if case.request.api in self._apis else with_request(case, api=self._rng.choice(self._apis))
        )

    def _try_other_apis(self, case: Case) -> None:
        """Only for a case that has passed: what a parser gets wrong is wrong through every API."""
        request = case.request
        for api in self._apis if request.n == 1 and not request.stop else ():
            if api != request.api and self._rng.random() < _OTHER_API_SHARE:
                self._try(with_request(case, api=api), redeliver=True, traced=False)

    def _time_growth(self) -> None:
        ladders = (long_cases(self._rng, self._target.shapes, words) for words in _LADDER_WORDS)
        for rungs in zip(*ladders, strict=True):
            for case in rungs:
                if not self._try(self._served(case), traced=False):
                    break

    def _try(self, case: Case, shrunk: bool = False, redeliver: bool = False, traced: bool = True) -> bool:
        """Whether it passes."""
        target, passes = self._target, False
        try:
            output = produce(target.format, case)
            ways = iter([case.delivery])
            if redeliver:
                ways = deliveries(self._rng, output, case.delivery, target.engine.groups_tokens)
            for delivery in islice(ways, None if "deliveries" in self._round.tactics.devices else 1):
                delivered = case.but(delivery=delivery)
                trial, traced = self._trial(delivered, output, traced), False
                # What fails one token at a time fails in groups too, and for the same reason.
                if not (passes := self.examine(trial, shrunk)):
                    break
            self._earlier.append(case)
        except DiscardError as discard:
            self._unjudged[f"discarded: {discard}"] += 1
        return passes

    def _trial(self, case: Case, output: Output, traced: bool) -> Trial:
        if traced and self._target.engine.traces and self._cases % _TRACE_EVERY == 0:
            return self._traced(case, output)
        return run_trial(self._target, case, output)

    def _traced(self, case: Case, output: Output) -> Trial:
        target, round = self._target, self._round
        with target.tracing() as taken:
            trial = run_trial(target, case, output)
        arcs = {zlib.crc32(repr(arc).encode()) for arc in taken}
        if new := arcs - round.progress.arcs - self._arcs:
            self._arcs |= new
            # Every mutant of a long case would be timed, at the price of hundreds of short ones.
            unfit = case.edits or trial.failures or trial.unjudged or len(output.ids) > SHORTEST_TIMED
            if "coverage" in round.tactics.devices and not unfit:
                self._kept.append(case.but(delivery=PLAIN.delivery))
        return trial

    def examine(self, trial: Trial, shrunk: bool = False) -> bool:
        """Pursues whatever the trial fails on. True when there is nothing."""
        self._excused.update({f"{v.class_}: {v.excuse}" for v in trial.verdicts if v.excuse})
        worst: dict[tuple[Mode, Area | None], Verdict] = {}
        for verdict in trial.verdicts:
            if verdict.class_ in self._pursued:
                worst.setdefault((verdict.mode, verdict.area if verdict.area in APART else None), verdict)
        if (reply := trial.unjudged) and not worst:
            if reply.outcome == "refused":
                self._require_plain_call()
            self._unjudged[f"{reply.outcome}: {reply.error.partition(':')[0][:60] or 'by a grammar'}"] += 1
            return False
        for verdict in worst.values():
            self._pursue(Failure(self._target, trial, verdict), shrunk)
        return not worst

    def _require_plain_call(self) -> None:
        """An engine that refuses every request with tools has not passed, whatever else it answers."""
        target = self._target
        reply = run_trial(
            target, fit(Random(0), with_request(PLAIN, api=self._apis[0]), target.shapes)
        ).unjudged
        if reply and reply.outcome == "refused":
            where = f"{target.setup.format} on {target.setup.aim.engine}"
            raise HarnessError(
                f"{where}: the engine refuses a plain call ({reply.error[:200]}). Fix the engine."
            )

    def _pursue(self, failure: Failure, shrunk: bool) -> None:
        rest = attribute(failure, self._causes)
        if isinstance(rest, Failure):
            self.discover(rest, shrunk and rest is failure)
        elif does_new_harm(failure, rest, self._causes):
            self.add_sample(failure, rest)

    def add_sample(self, failure: Failure, cause: Cause) -> None:
        if discovery := further_sample(failure, cause):
            self._note(discovery)

    def discover(self, failure: Failure, shrunk: bool) -> None:
        """Turns a failure that no known cause explains into a finding."""
        if not shrunk:
            failure = Shrinker(failure, apart_from(self._causes, failure)).shrink()
        if discovery := investigate(failure, self._known, self._earlier):
            self._note(discovery)
        else:
            self._unjudged["did not repeat"] += 1

    def _note(self, discovery: Discovery) -> None:
        self.discoveries.append(discovery)
        self._known.add(discovery.finding.id)
        if discovery.cause:
            self._causes.append(discovery.cause)

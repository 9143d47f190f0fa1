"""The two sides of a gate, on one format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from fuzzcall.campaign.plan import Round
from fuzzcall.checks.evidence import Evidence
from fuzzcall.engines.worker_engine import WorkerEndpoint, WorkerEngine
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.investigate import Discovery
from fuzzcall.trials.target import PATIENCE, Target, Targets
from fuzzcall.trials.trial import Trial, run_earlier, run_trial
from fuzzcall.values.exchange import Arc
from fuzzcall.values.finding import Aim, Sample

_PATIENCE, _PATIENCE_TO_CONFIRM = 0.25, 1.0
"""A change that hangs does so often, so a hang is suspected early, and then confirmed once."""
_CLEARLY_SLOWER = 3


def base_aim(round: Round) -> Aim:
    base = round.tactics.base
    assert base is not None
    return base.aim(round.aim)


class Sides:
    def __init__(self, targets: Targets, round: Round) -> None:
        """Opens neither side."""
        self.targets, self._round, self._base_aim = targets, round, base_aim(round)

    @cached_property
    def head(self) -> Target:
        aim, change = self._round.aim, self._round.tactics.change
        if isinstance(engine := self.targets.engine(aim.engine, aim.plugin), WorkerEngine):
            engine.watch = change.functions if change else ()
        return self.targets.open(aim)

    @cached_property
    def base(self) -> Target:
        """It answers from the cache where it can, so it may start no engine."""
        tactics = self._round.tactics
        # A reply holds the text of the tools, and a cache is often shared.
        content = tactics.base and not tactics.toolbox and tactics.base.content
        return self.targets.open_remembered(self._base_aim, content) if content else self.running_base

    @property
    def running_base(self) -> Target:
        return self.targets.open(self._base_aim)

    @property
    def setup_arcs(self) -> frozenset[Arc]:
        return (
            self.head.endpoint.setup_arcs if isinstance(self.head.endpoint, WorkerEndpoint) else frozenset()
        )

    @contextmanager
    def comparing(self) -> Iterator[None]:
        self.head.must_serve, self.head.patience = True, _PATIENCE
        try:
            yield
        finally:
            self.head.must_serve, self.head.patience = False, PATIENCE
            self.base.forget()

    def on_base(self, head: Trial) -> Trial:
        return run_trial(self.base, head.case, head.output, tuple(head.replies), times_growth=False)

    def no_longer_serves(self, head: Trial, base: Trial) -> bool:
        """A grammar may well forbid output that deviates, and another engine's may have other limits."""
        assert head.unjudged is not None
        alike = self.head.engine.name == self.base.engine.name
        counts = head.unjudged.outcome == "refused" or (
            alike and not Evidence(head.case, head.output).deviates
        )
        return counts and not base.unjudged

    def confirms(self, failure: Failure) -> bool:
        """A verdict on time may hang on a limit that both sides are near."""
        if failure.verdict.area != "time":
            return True
        head, case, output, mode = self.head, failure.case, failure.trial.output, failure.verdict.mode
        job = replace(head.job(case, output, mode), guided=False)
        job = replace(job, cpu_limit=job.cpu_limit * _PATIENCE_TO_CONFIRM / _PATIENCE)
        before, after = self.running_base.run(job), head.run(job)
        if before.outcome not in ("answered", "raised"):
            return False
        slower = after.cpu > _CLEARLY_SLOWER * before.cpu
        return (
            slower if failure.verdict.symptom == "superlinear" else after.outcome == failure.verdict.symptom
        )

    def passes_after(self, sample: Sample) -> bool:
        """For a failure that needs earlier requests, whether the base withstands them."""
        if not sample.after:
            return True
        base = self.running_base
        base.reset()
        run_earlier(base, sample.after)
        verdicts = run_trial(base, sample.case).verdicts
        base.reset()
        return not any(map(sample.verdict.same_way, verdicts))

    def versions(self) -> tuple[str, str]:
        """Of the base and the head. Two checkouts can state one version."""
        assert self._round.tactics.base is not None
        return self._round.tactics.base.label, f"{self.head.engine.name} {self.head.engine.version}"

    def labelled(self, discovery: Discovery) -> Discovery:
        base, head = self.versions()
        return replace(discovery, finding=discovery.finding.but(fails_on=(head,), passes_on=(base,)))

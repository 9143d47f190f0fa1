"""From a shrunk failure to a finding that is known to repeat."""

import time
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from fuzzcall.strategies.rewrite import with_request
from fuzzcall.triage.explain import explain
from fuzzcall.triage.failure import Failure, alike
from fuzzcall.triage.grouping import trigger_of
from fuzzcall.triage.identity import Identity, identify
from fuzzcall.triage.passes import shorter
from fuzzcall.triage.repro.write import Repro, write_repro
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.trial import BOTH, run_earlier, run_trial
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.exchange import Api
from fuzzcall.values.finding import Finding
from fuzzcall.values.progress import Cause
from fuzzcall.values.verdict import Mode, Verdict


@dataclass(frozen=True)
class Discovery:
    finding: Finding
    cause: Cause | None
    """None when it depends on earlier requests, so that features do not tell it from others."""
    repro: Repro | None
    """None when the finding was already known, and so was not explained again."""

    @property
    def files(self) -> dict[str, str | None]:
        """What goes into the crasher's folder beside the finding."""
        return self.repro.files() if self.repro else {}


def _in_fresh_worker(failure: Failure, earlier: Sequence[Case]) -> Failure | None:
    failure.target.reset()
    run_earlier(failure.target, earlier)
    return failure.repeated()


def _shortest_sequence(failure: Failure, earlier: list[Case]) -> list[Case]:
    while kept := next((kept for kept in shorter(earlier) if _in_fresh_worker(failure, kept)), None):
        earlier = kept
    return earlier


def _modes(verdicts: Sequence[Verdict]) -> tuple[Mode, ...]:
    return tuple(mode for mode in BOTH if any(verdict.mode == mode for verdict in verdicts))


def _shows_through(failure: Failure, api: Api) -> bool:
    case, verdict = with_request(failure.case, api=api), failure.verdict
    try:
        trial = run_trial(failure.target, case, failure.trial.output, times_growth=False, uses_sdk=False)
    except DiscardError:
        return False
    return any(alike(each, verdict) and each.mode == verdict.mode for each in trial.verdicts)


def _apis_that_show(failure: Failure) -> tuple[Api, ...]:
    """A case that stalls or kills a worker is too costly to run again."""
    own, cheap = failure.case.request.api, failure.verdict.area != "time"
    return tuple(api for api in failure.target.apis if api == own or (cheap and _shows_through(failure, api)))


def _discovery(failure: Failure, identity: Identity, trigger: tuple[str, ...]) -> Discovery:
    """Not yet explained."""
    target, trial, verdict = failure.target, failure.trial, failure.verdict
    faces = [each for each in trial.verdicts if alike(each, verdict)]
    finding = Finding(
        id=identity.id,
        title=identity.title,
        parser=identity.parser,
        trigger=trigger,
        samples=(trial.sample(target, verdict),),
        formats=(target.setup.format,),
        modes=_modes([each for each in faces if not each.compares_modes] or faces),
        apis=(trial.case.request.api,),
        found_at=time.time(),
    )
    cause = Cause(finding=finding.id, case=trial.case, verdict=verdict, trigger=trigger, modes=_modes(faces))
    return Discovery(finding, cause, None)


def identified(failure: Failure) -> Discovery | None:
    """The finding that a shrunk failure is, neither repeated in a fresh worker nor explained."""
    trigger, repeated = trigger_of(failure), failure.repeated()
    return _discovery(repeated, identify(failure, trigger), trigger) if repeated else None


def further_sample(failure: Failure, cause: Cause) -> Discovery | None:
    """Another harm that a known cause does. None when it turns out not to need that cause's trigger."""
    harm = failure.verdict.symptom, failure.verdict.class_
    failure = Shrinker(failure, lambda each: (each.verdict.symptom, each.verdict.class_) == harm).shrink()
    trigger = trigger_of(failure)
    if trigger[:1] != cause.trigger[:1] or not (repeated := _in_fresh_worker(failure, ())):
        return None
    return _discovery(repeated, identify(failure, trigger)._replace(id=cause.finding), trigger)


def investigate(
    failure: Failure, known: Container[str] = (), earlier: Sequence[Case] = (), distinction: str = ""
) -> Discovery | None:
    """None when the failure does not repeat, even after the `earlier` cases."""
    target, after = failure.target, []
    trigger = trigger_of(failure)
    identity = identify(failure, trigger, distinction)
    new = identity.id not in known
    repeated = _in_fresh_worker(failure, ()) if new else failure.repeated()
    if repeated is None:
        # A timing near the limit comes and goes by itself, whatever came before it.
        by_chance = failure.verdict.symptom == "superlinear"
        if by_chance or not earlier or (repeated := _in_fresh_worker(failure, earlier)) is None:
            return None
        after = _shortest_sequence(failure, list(earlier))
        target.reset()
        identity = identify(failure, (), "after earlier requests")
        identity = identity._replace(title=f"after an earlier request, {identity.title}")

    discovery = _discovery(repeated, identity, trigger)
    if after:
        finding = discovery.finding.but(samples=(discovery.finding.sample.but(after=tuple(after)),))
        return Discovery(finding, None, Repro(code=None, reason="It depends on earlier requests."))
    if not new:
        return discovery
    finding = discovery.finding.but(explanation=explain(repeated, trigger), apis=_apis_that_show(repeated))
    return replace(discovery, finding=finding, repro=write_repro(target, finding))

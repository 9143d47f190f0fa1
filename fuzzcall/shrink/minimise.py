"""Shrinking one given case."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fuzzcall.families.output import produce
from fuzzcall.families.recognise import recognise
from fuzzcall.shrink.inputs import Suspect
from fuzzcall.store.merge import save_merged
from fuzzcall.strategies.deliveries import random_splits
from fuzzcall.strategies.rewrite import with_delivery
from fuzzcall.triage.answer import with_answer
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.investigate import Discovery, investigate
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.case import Case, RawCase
from fuzzcall.values.errors import DiscardError, FuzzcallError, HarnessError, UnsupportedError
from fuzzcall.values.finding import Aim, Finding
from fuzzcall.values.verdict import Verdict

_RANDOM_SPLITS = 8
_MOST_TOKENS_STREAMED_FIRST = 1000
"""Many parsers read a stream in quadratic time, so longer output takes seconds."""


@dataclass(frozen=True)
class Shrunk:
    discovery: Discovery
    attempts: int
    length_before: int
    interrupted: bool


@dataclass(frozen=True)
class Minimised:
    shrunk: list[Shrunk]
    passing: list[str]
    """The engines on which nothing fails."""
    cases: int
    parses: int


def _trials(target: Target, case: Case) -> Iterator[Trial]:
    """A fixture or a bug report seldom says how the stream was split."""
    output = produce(target.format, case)
    if len(output.ids) > _MOST_TOKENS_STREAMED_FIRST:
        yield run_trial(target, case, output, ["whole"])
    yield run_trial(target, case, output)
    if target.engine.groups_tokens:
        rng = Random(0)
        for splits in ((), *(random_splits(rng, len(output.ids)) for _ in range(_RANDOM_SPLITS))):
            for with_last in (False, True):
                yield run_trial(target, with_delivery(case, splits=splits, stop_with_last=with_last), output)


def failing_as(target: Target, case: Case, verdict: Verdict) -> Failure | None:
    """Runs only the modes that the verdict needs."""
    output = produce(target.format, case)
    expected = Failure(target, Trial(case, output, {}, []), verdict)
    trial = expected.run(case, output)
    return expected.shown_by(trial) if trial else None


def first_failure(target: Target, suspect: Suspect) -> Failure | None:
    crash = None
    try:
        for earlier in suspect.after:
            run_trial(target, earlier)
        if suspect.verdict and (failure := failing_as(target, suspect.case, suspect.verdict)):
            return failure
        for trial in _trials(target, recognise(target.format, suspect.case)):
            if reply := trial.unjudged:
                raise HarnessError(f"The request was {reply.outcome}: {reply.error}. Check its tools.")
            # With no expected answer, rejecting a sound call looks like rejecting garbage.
            if trial.verdicts and (trial := with_answer(target, trial)).failures:
                return Failure(target, trial, trial.failures[0])
            raised = [verdict for verdict in trial.verdicts if verdict.symptom == "raised"]
            crash = crash or (Failure(target, trial, raised[0]) if raised else None)
    except DiscardError as discard:
        raise FuzzcallError(f"No {target.format.slug} model could write this: {discard}.") from discard
    return crash


def minimise(failure: Failure, suspect: Suspect) -> Shrunk:
    shrinker, interrupted = Shrinker(failure), True
    with suppress(KeyboardInterrupt):
        if not suspect.after:
            shrinker.shrink()
        interrupted = False
    best = shrinker.best
    # Features describe rendered cases only, so raw ones are told apart by their text.
    text = best.trial.output.text.encode(errors="backslashreplace")
    distinction = hashlib.sha256(text).hexdigest() if isinstance(best.case, RawCase) else ""
    discovery = investigate(best, earlier=suspect.after, distinction=distinction)
    if discovery is None:
        raise HarnessError("The failure does not repeat in a fresh worker, so it is no finding.")
    return Shrunk(
        discovery,
        shrinker.attempts,
        len(failure.trial.sample(failure.target, failure.verdict).output),
        interrupted,
    )


def minimise_any(targets: Targets, suspects: Sequence[Suspect]) -> Minimised:
    """For each engine, shrinks the first suspect that fails on it."""
    shrunk: dict[str, Shrunk] = {}
    tried: dict[Aim, Target] = {}
    unsupported = None
    for suspect in suspects:
        if suspect.aim.engine in shrunk or any(each.interrupted for each in shrunk.values()):
            continue
        try:
            target = tried[suspect.aim] = targets.open(suspect.aim)
        except UnsupportedError as error:
            unsupported = unsupported or error
            continue
        if failure := first_failure(target, suspect):
            shrunk[suspect.aim.engine] = minimise(failure, suspect)
    if unsupported and not tried:
        raise unsupported
    passing = {f"{t.engine.name} {t.engine.version}" for aim, t in tried.items() if aim.engine not in shrunk}
    cases = len(tried) + sum(each.attempts for each in shrunk.values())
    return Minimised(list(shrunk.values()), sorted(passing), cases, sum(t.parses for t in tried.values()))


def save_beside(discovery: Discovery, out: Path, source: Path) -> tuple[Finding, Path]:
    """Saves apart from what a run found, and never over the input."""
    out = out / "shrunk"
    if source.resolve().is_relative_to((out / discovery.finding.id).resolve()):
        out = out / "shrunk"
    return save_merged(out, discovery.finding, discovery.files), out / discovery.finding.id

"""Shrinking one given case."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from fuzzcall.families.output import produce
from fuzzcall.shrink.answers import Answers, Candidate
from fuzzcall.shrink.inputs import Suspect
from fuzzcall.shrink.own_text import screened
from fuzzcall.shrink.passes import PASSES
from fuzzcall.shrink.skeleton import skeleton_of
from fuzzcall.store.crashers import folder_of
from fuzzcall.store.merge import save_merged
from fuzzcall.strategies.deliveries import random_splits
from fuzzcall.strategies.rewrite import with_delivery
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.investigate import Discovery, investigate
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.arguments import schema_errors
from fuzzcall.values.case import Case, RawCase
from fuzzcall.values.errors import DiscardError, FuzzcallError, HarnessError, UnsupportedError
from fuzzcall.values.finding import Finding, Setup
from fuzzcall.values.verdict import Verdict

_RANDOM_SPLITS = 8
_MOST_TOKENS_STREAMED_FIRST = 1000
"""Many parsers read a stream in quadratic time, so longer output takes seconds."""


class UnrepeatedError(HarnessError):
    """A failure came once, and not again."""


@dataclass(frozen=True)
class Shrunk:
    discovery: Discovery
    attempts: int
    length_before: int
    interrupted: bool
    source: str = ""
    """Where the answer came from, if it was not given."""


@dataclass(frozen=True)
class Passed:
    """What was tried on an engine on which nothing fails."""

    setup: Setup
    trial: Trial
    source: str
    groups_tokens: bool
    private: bool


@dataclass
class Minimised:
    shrunk: list[Shrunk] = field(default_factory=list)
    passed: list[Passed] = field(default_factory=list)
    cases: int = 0
    parses: int = 0

    @property
    def interrupted(self) -> bool:
        return any(each.interrupted for each in self.shrunk)


def trials(target: Target, case: Case, times_growth: bool = True) -> Iterator[Trial]:
    """A fixture or a bug report seldom says how the stream was split."""
    output = produce(target.format, case)
    if len(output.ids) > _MOST_TOKENS_STREAMED_FIRST:
        yield run_trial(target, case, output, ["whole"], times_growth=times_growth)
    yield run_trial(target, case, output, times_growth=times_growth)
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


def failures_in(target: Target, trial: Trial, verdicts: Sequence[Verdict]) -> list[Failure]:
    """The worst failure. A wrong finish reason is the handler's doing, and so a cause of its own."""
    worst = {verdict.area == "finish": verdict for verdict in reversed(verdicts)}
    return [Failure(target, trial, verdict) for _, verdict in sorted(worst.items())]


def _failures(target: Target, case: Case) -> list[Failure]:
    rejections = []
    for trial in trials(target, case):
        if reply := trial.unjudged:
            raise HarnessError(f"The request was {reply.outcome}: {reply.error}. Check its tools.")
        if trial.failures:
            return failures_in(target, trial, trial.failures)
        # With no expected answer, rejecting a sound call looks like rejecting garbage.
        if case.message is None:
            rejections += [
                Failure(target, trial, each) for each in trial.verdicts if each.symptom == "raised"
            ]
    return rejections[:1]


def _schema_faults(failure: Failure) -> set[object]:
    schemas = {tool.name: tool.parameters for tool in failure.case.request.tools}
    calls = failure.trial.replies[failure.verdict.mode].message.calls
    return {
        error.validator if call.name in schemas else "undeclared"
        for call in calls
        for error in schema_errors(schemas.get(call.name, {"not": {}}), call.arguments)
    }


def damage_in(failure: Failure) -> str:
    """Features describe rendered cases only, so raw ones are told apart by where their markup is broken."""
    output = failure.trial.output
    if not isinstance(failure.case, RawCase):
        return ""
    return f"raw {skeleton_of(output.format, output.syntax).damage(output.text)}"


def minimise(
    failure: Failure, after: Sequence[Case] = (), known: Container[str] = (), own_tools: bool = False
) -> Shrunk:
    """`own_tools` says that the case's tools are the user's own, and not published ones."""
    faults = _schema_faults(failure) if failure.case.message is None else None

    def same_bug(smaller: Failure) -> bool:
        """With no answer, a step must not itself be what breaks the schema."""
        return faults is None or _schema_faults(smaller) <= faults

    shrinker, interrupted = Shrinker(failure, same_bug, PASSES), True
    with suppress(KeyboardInterrupt):
        if not after:
            shrinker.shrink()
        interrupted = False
    discovery = investigate(shrinker.best, known, after, damage_in(shrinker.best))
    if discovery is None:
        raise UnrepeatedError("The failure does not repeat in a fresh worker, so it is no finding.")
    before = len(failure.trial.sample(failure.target, failure.verdict).output)
    if own_tools:
        finding = screened(discovery.finding, failure.case.request.tools, failure.trial.output)
        discovery = replace(discovery, finding=finding)
    return Shrunk(discovery, shrinker.attempts, before, interrupted)


def _opened(targets: Targets, suspects: Sequence[Suspect]) -> dict[str, list[tuple[Target, Suspect]]]:
    """By engine, less the formats that it cannot read."""
    opened: dict[str, list[tuple[Target, Suspect]]] = {}
    unsupported = []
    for suspect in suspects:
        try:
            target = targets.open(suspect.aim)
        except UnsupportedError as error:
            unsupported.append(error)
        else:
            opened.setdefault(suspect.aim.engine, []).append((target, suspect))
    if not opened:
        raise unsupported[0]
    return opened


def _examine(answers: Answers, group: Sequence[tuple[Target, Suspect]], run: Minimised) -> None:
    """Shrinks the first way of taking the input that fails on one engine."""
    given = group[0][1]
    after, verdict, own_tools = given.after, given.verdict, given.pasted or given.private
    candidates = [Candidate(target, suspect.case) for target, suspect in group]
    for each in candidates:
        for earlier in after:
            run_trial(each.target, earlier)
        if verdict and (failure := failing_as(each.target, each.case, verdict)):
            run.shrunk.append(minimise(failure, after, own_tools=own_tools))
            return
    candidates = answers.settle(candidates)
    for each in candidates:
        if failures := _failures(each.target, each.case):
            for failure in failures:
                if not run.interrupted:
                    run.shrunk.append(
                        replace(minimise(failure, after, own_tools=own_tools), source=each.source)
                    )
            return
    shown = min(candidates, key=lambda each: each.case.message is None)
    target, trial = shown.target, run_trial(shown.target, shown.case)
    run.passed.append(Passed(target.setup, trial, shown.source, target.engine.groups_tokens, given.private))


def minimise_any(targets: Targets, suspects: Sequence[Suspect]) -> Minimised:
    run, opened = Minimised(), _opened(targets, suspects)
    answers = Answers(targets, suspects[0].pasted)
    for group in opened.values():
        try:
            if not run.interrupted:
                _examine(answers, group, run)
        except DiscardError as discard:
            raise FuzzcallError(
                f"No {group[0][0].format.slug} model could write this: {discard}."
            ) from discard
    tried = {target for group in opened.values() for target, _ in group}
    run.cases = len(tried) + sum(each.attempts for each in run.shrunk)
    run.parses = sum(target.parses for target in tried)
    return run


def save_beside(discovery: Discovery, out: Path, source: Path) -> tuple[Finding, Path]:
    """Saves apart from what a run found, and never over the input."""
    out = out / "shrunk"
    if source.resolve().is_relative_to(folder_of(out, discovery.finding).resolve()):
        out = out / "shrunk"
    return save_merged(out, discovery.finding, discovery.files), out / discovery.finding.id

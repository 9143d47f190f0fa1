"""Running one crasher or one fixture on a target."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import get_args

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.judge import judge, ranked
from fuzzcall.families.output import Output, produce
from fuzzcall.replay.result import Judgement
from fuzzcall.replay.spec import NONSTREAM, WITH_STOP, Grade, grades, splits_of
from fuzzcall.store.imported import imported_case
from fuzzcall.store.records import Record
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial, run_earlier, run_trial
from fuzzcall.values.case import Case, Message, Raw, RawCase
from fuzzcall.values.errors import DiscardError, HarnessError, UnsupportedError
from fuzzcall.values.exchange import FATAL
from fuzzcall.values.finding import Finding, Sample
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import FAILING, SYMPTOMS, Class, Verdict

STORED = "stored"
"""The strategy of a crasher or a sidecar: its own splits."""


def _judged(trial: Trial) -> Trial:
    if reply := trial.unjudged:
        if reply.outcome == "diverted":
            raise UnsupportedError(f"The engine does not let a model write this output: {reply.error}.")
        raise HarnessError(f"the engine refused the request: {reply.error}")
    return trial


def _parsed(target: Target, case: Case, output: Output) -> Trial:
    """A fixture tests the parser, even on output that the engine's grammar forbids."""
    trial = run_trial(target, case, output)
    if any(reply.outcome == "diverted" for reply in trial.replies.values()):
        # Raw output is never put to the grammar.
        raw = RawCase(request=case.request, message=case.message, raw=Raw(text=output.text))
        trial = run_trial(target, raw.but(delivery=case.delivery), output)
    return _judged(trial)


@contextmanager
def _following(target: Target, earlier: Sequence[Case]) -> Iterator[None]:
    """A worker that has seen only the earlier cases. Whatever they spoil is cleared afterwards."""
    if earlier:
        target.reset()
        run_earlier(target, earlier)
    try:
        yield
    finally:
        if earlier:
            target.reset()


def _effect(verdict: Verdict) -> str:
    return f"the output {SYMPTOMS[verdict.symptom].effect}" + (
        f" ({verdict.excuse})" if verdict.excuse else ""
    )


def _ways(verdicts: Iterable[Verdict]) -> tuple[Verdict, ...]:
    """One verdict for each way in which an item fails."""
    distinct: dict[tuple[object, ...], Verdict] = {}
    for verdict in ranked(list(verdicts)):
        # Where a parser hangs is private, and varies.
        way = verdict.but(detail="", site="" if verdict.area == "time" else verdict.site)
        distinct.setdefault((way.symptom, way.mode, way.site, way.class_), way)
    return tuple(way for way in distinct.values() if way.class_ != "format")


def _as_stored(target: Target, sample: Sample) -> list[Verdict]:
    """What today's checks say of the replies that the sample was saved with."""
    evidence = Evidence(sample.case, produce(target.format, sample.case))
    return [sample.verdict, *judge(evidence, {mode: [reply] for mode, reply in sample.replies.items()})]


def _run_sample(target: Target, sample: Sample) -> Trial:
    target.reset()
    target.must_serve = sample.verdict.symptom == "not_served"
    try:
        with _following(target, sample.after):
            return _judged(run_trial(target, sample.case))
    finally:
        target.must_serve = False


def judge_crasher(
    target: Target, finding: Finding, target_for: Callable[[Sample], Target]
) -> tuple[Judgement, tuple[str, ...]]:
    """Runs every sample. `target` is the first one's. Also returns the strategies that ran."""
    runs = [(target, finding.sample, _run_sample(target, finding.sample))]
    for sample in finding.samples[1:]:
        # The engine that is asked may not read every format that the finding was seen in.
        with suppress(UnsupportedError, DiscardError):
            runs.append((other := target_for(sample), sample, _run_sample(other, sample)))
    stored = [verdict for own, sample, _ in runs for verdict in _as_stored(own, sample)]
    failing = [
        (own, trial, verdict)
        for own, sample, trial in runs
        for verdict in trial.verdicts
        if verdict.class_ in FAILING or verdict.same_way(sample.verdict)
    ]
    if not failing:
        soft = any(verdict.symptom == "edge_whitespace" for *_, trial in runs for verdict in trial.verdicts)
        return Judgement(status="soft_pass" if soft else "pass"), (NONSTREAM, STORED)

    def is_as_before(verdict: Verdict) -> bool:
        return any(map(verdict.same_way, stored))

    # What has changed matters most, and then what the title is about.
    own, trial, verdict = min(
        failing, key=lambda each: (is_as_before(each[2]), not each[2].same_way(finding.verdict))
    )
    shown, verdicts = trial.sample(own, verdict), [verdict for *_, verdict in failing]
    reason = finding.title if verdict.same_way(finding.verdict) else _effect(verdict)
    judgement = Judgement(
        status="fail",
        reason=reason if is_as_before(verdict) else f"it fails in another way: {reason}",
        class_=min((each.class_ for each in verdicts), key=get_args(Class).index),
        ways=_ways(verdicts),
        stored_ways=_ways(stored),
        checks=tuple(dict.fromkeys(each.check for each in verdicts)),
        strategies=tuple(dict.fromkeys(NONSTREAM if each.mode == "whole" else STORED for each in verdicts)),
        output=shown.output,
        expected=shown.expected,
        observed=shown.observed,
    )
    return judgement, (NONSTREAM, STORED)


def _trials(target: Target, record: Record, strategies: Sequence[str]) -> dict[str, Trial]:
    case = imported_case(record, target.format)
    if record.expected_error and not record.sidecar:
        case = case.but(message=Message())  # The record says that its output holds no call.
    output = produce(target.format, case)
    trials = {}
    if sidecar := record.sidecar:
        # Where the template has changed since, the record's text stands, and it is already cut.
        delivery = sidecar.case.delivery.but(cut=case.delivery.cut)
        with _following(target, sidecar.after):
            trials[STORED] = _parsed(target, case.but(delivery=delivery), output)
    # No user of a server that sends one token at a time can get a longer delta.
    for strategy in strategies if target.engine.groups_tokens else ("token",):
        if any(reply.outcome in FATAL for trial in trials.values() for reply in trial.replies.values()):
            break
        splits = splits_of(strategy.removesuffix(WITH_STOP), output)
        delivery = case.delivery.but(splits=splits, stop_with_last=strategy.endswith(WITH_STOP))
        trials[strategy] = _parsed(target, case.but(delivery=delivery), output)
    return trials


def _blame(trial: Trial, verdicts: Sequence[Verdict]) -> tuple[Class, str]:
    if not verdicts:
        return "policy", "the reply is not the record's, but the client loses nothing that the output holds"
    past_grammar = isinstance(trial.case, RawCase) and trial.output.well_formed
    note = " (parser only: the engine's grammar forbids this output)" if past_grammar else ""
    return verdicts[0].class_, _effect(verdicts[0]) + note


def _parses(trials: Mapping[str, Trial]) -> dict[str, Reply]:
    whole = next(iter(trials.values())).replies["whole"]
    return {NONSTREAM: whole} | {strategy: trial.replies["stream"] for strategy, trial in trials.items()}


def _status(grades: Iterable[Grade]) -> Grade:
    return max(grades, key=get_args(Grade).index, default="pass")


def judge_fixture(
    target: Target, record: Record, strategies: Sequence[str]
) -> tuple[Judgement, tuple[str, ...]]:
    """It fails on the spec's checks or on fuzzcall's, which give the class. Also returns the strategies."""
    trials = _trials(target, record, strategies)
    first, replies = next(iter(trials.values())), _parses(trials)
    rows = list(grades(record, record.markers or first.output.syntax.markers, replies))
    spec_status = _status(grade for _, name, grade in rows if name != STORED and not name.endswith(WITH_STOP))
    strategy_of = {
        verdict: NONSTREAM if verdict.mode == "whole" else strategy
        for strategy, trial in reversed(trials.items())
        for verdict in trial.verdicts
    }
    verdicts = [verdict for verdict in ranked(list(strategy_of)) if verdict.symptom != "edge_whitespace"]
    failed = [(verdict.check, strategy_of[verdict]) for verdict in verdicts if verdict.class_ in FAILING]
    failed += [(check, strategy) for check, strategy, grade in rows if grade == "fail"]
    if not failed:
        return Judgement(status=_status(grade for *_, grade in rows), spec_status=spec_status), tuple(replies)
    class_, reason = _blame(first, verdicts)
    judgement = Judgement(
        status="fail",
        spec_status=spec_status,
        reason=reason,
        class_=class_,
        ways=_ways(verdicts),
        checks=tuple(dict.fromkeys(check for check, _ in failed)),
        strategies=tuple(dict.fromkeys(strategy for _, strategy in failed)),
        output=record.raw_output,
        expected=record.message,
        observed=replies[strategy_of[verdicts[0]] if verdicts else failed[0][1]],
    )
    return judgement, tuple(replies)

"""Running one crasher or one fixture on a target."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from fuzzcall.checks.compare import calls_symptom, text_symptom
from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.judge import classify, ranked
from fuzzcall.families.output import Output, produce
from fuzzcall.replay.result import Judgement
from fuzzcall.replay.spec import NONSTREAM, grades, splits_of
from fuzzcall.store.imported import imported_case
from fuzzcall.store.records import Record
from fuzzcall.triage.failure import alike
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial, run_earlier, run_trial
from fuzzcall.values.case import Case, Raw, RawCase
from fuzzcall.values.errors import DiscardError, HarnessError, UnsupportedError
from fuzzcall.values.exchange import FATAL
from fuzzcall.values.finding import Finding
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
    if trial.unjudged and trial.unjudged.outcome == "diverted":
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


def judge_crasher(target: Target, finding: Finding) -> tuple[Judgement, tuple[str, ...]]:
    """Also returns the strategies that ran."""
    sample = finding.sample
    target.reset()
    with _following(target, sample.after):
        trial = _judged(run_trial(target, sample.case))
    same = [verdict for verdict in trial.verdicts if alike(verdict, sample.verdict)]
    if verdicts := same or trial.failures:
        shown = trial.sample(target, verdicts[0])
        judgement = Judgement(
            status="fail",
            reason=finding.title if same else f"it fails in another way: {_effect(shown.verdict)}",
            class_=shown.verdict.class_,
            checks=tuple(dict.fromkeys(verdict.check for verdict in verdicts)),
            strategies=tuple(dict.fromkeys(NONSTREAM if v.mode == "whole" else STORED for v in verdicts)),
            output=shown.output,
            expected=shown.expected,
            observed=shown.observed,
        )
    else:
        soft = any(verdict.symptom == "edge_whitespace" for verdict in trial.verdicts)
        judgement = Judgement(status="soft_pass" if soft else "pass")
    return judgement, (NONSTREAM, STORED)


def _trials(target: Target, record: Record, strategies: Sequence[str]) -> dict[str, Trial]:
    case = imported_case(record, target.format)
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
        delivery = case.delivery.but(splits=splits_of(strategy, output), stop_with_last=False)
        trials[strategy] = _parsed(target, case.but(delivery=delivery), output)
    return trials


def _stated_verdicts(record: Record, trial: Trial) -> Iterator[Verdict]:
    """What only the record knows of raw output: that it holds no valid call, or which calls it finishes."""
    if trial.output.well_formed:
        return
    finished = record.message.calls if record.message else ()
    for mode, reply in trial.replies.items():
        if record.truncated:
            check, symptom = "expected_match", calls_symptom(finished, reply.calls[: len(finished)])
        else:
            invented = record.expected_error and reply.calls and not record.sidecar
            check, symptom = "expected_error", "extra_call" if invented else None
        if symptom and reply.outcome == "answered":
            yield classify(
                Evidence(trial.case, trial.output), Verdict(check=check, symptom=symptom, mode=mode), reply
            )


def _contradicts_template(trial: Trial) -> bool:
    """Whether the engine's answer renders to the output, while the expected one does not."""
    case, output, reply = trial.case, trial.output, trial.replies["whole"]
    if (
        not (isinstance(case, RawCase) and case.message and output.layout)
        or output.truncated
        or reply.outcome != "answered"
    ):
        return False
    if output.layout.text == output.text or output.layout.message != case.message:
        return False
    # Markup that was passed through as text renders back too.
    if (case.message.calls and not reply.calls) or output.syntax.markers_in(reply.reasoning + reply.content):
        return False
    reading = reply.message.but(reasoning=reply.reasoning.strip(), content=reply.content.strip())
    differs = calls_symptom(case.message.calls, reply.calls) or text_symptom(case.message, reply)
    try:
        return differs not in (None, "edge_whitespace") and (
            output.format.render(case.request, reading)[0] == output.text
        )
    except DiscardError:
        return False


def _blame(trial: Trial, verdicts: Sequence[Verdict]) -> tuple[Class, str]:
    if not any(verdict.class_ in FAILING for verdict in verdicts) and _contradicts_template(trial):
        return "robustness", "the template writes this output for the engine's answer: check the expected one"
    if verdicts:
        past_grammar = isinstance(trial.case, RawCase) and trial.output.well_formed
        note = " (parser only: the engine's grammar forbids this output)" if past_grammar else ""
        return verdicts[0].class_, _effect(verdicts[0]) + note
    return "policy", "engines may differ on output that is cut or that the template would not write"


def _parses(trials: Mapping[str, Trial]) -> dict[str, Reply]:
    whole = next(iter(trials.values())).replies["whole"]
    return {NONSTREAM: whole} | {strategy: trial.replies["stream"] for strategy, trial in trials.items()}


def judge_fixture(
    target: Target, record: Record, strategies: Sequence[str]
) -> tuple[Judgement, tuple[str, ...]]:
    """The status is the spec's, and the class is fuzzcall's. Also returns the strategies that ran."""
    trials = _trials(target, record, strategies)
    first, replies = next(iter(trials.values())), _parses(trials)
    rows = list(grades(record, record.markers or first.output.syntax.markers, replies))
    failed = [(check, strategy) for check, strategy, grade in rows if grade == "fail"]
    strategy_of = {
        verdict: NONSTREAM if verdict.mode == "whole" else strategy
        for strategy, trial in reversed(trials.items())
        for verdict in (*trial.verdicts, *_stated_verdicts(record, trial))
    }
    verdicts = [verdict for verdict in ranked(list(strategy_of)) if verdict.symptom != "edge_whitespace"]
    if failed or record.sidecar:
        # A sidecar also asks for the checks that the spec lacks, such as the finish reason.
        failed[:0] = [
            (verdict.check, strategy_of[verdict]) for verdict in verdicts if verdict.class_ in FAILING
        ]
    if not failed:
        soft = any(grade == "soft_pass" for *_, grade in rows)
        return Judgement(status="soft_pass" if soft else "pass"), tuple(replies)
    class_, reason = _blame(first, verdicts)
    judgement = Judgement(
        status="fail",
        reason=reason,
        class_=class_,
        checks=tuple(dict.fromkeys(check for check, _ in failed)),
        strategies=tuple(dict.fromkeys(strategy for _, strategy in failed)),
        output=record.raw_output,
        expected=record.message,
        observed=replies[strategy_of[verdicts[0]] if verdicts else failed[0][1]],
    )
    return judgement, tuple(replies)

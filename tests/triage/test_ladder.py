"""The ladder, on a clock that is a formula, so that no machine's speed decides."""

import pytest

from fuzzcall.families.output import produce
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import message_of, with_calls, with_message
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.investigate import investigate
from fuzzcall.triage.ladder import grows_too_fast
from fuzzcall.triage.trial import run_trial
from fuzzcall.values.case import Call
from fuzzcall.values.exchange import Response
from fuzzcall.values.finding import Aim

AIM = Aim(engine="transformers", format="qwen3-xml/qwen3.5")
LONG = with_calls(PLAIN, [Call(name="f", arguments={"a": "one two " * 1000})])


@pytest.mark.parametrize(
    ("seconds_for", "fires", "longest"),
    [
        (lambda length: length, False, 1),
        (lambda length: length**2, True, 1),
        (lambda length: 0.42 * length + 0.58 * length**2, True, 2),
        (lambda length: 1.7 if round(length, 1) == 1 else length, False, 2),
        (lambda length: length**2 / 10, False, 1),
    ],
    ids=["linear", "quadratic", "quadratic behind a linear cost", "one slow run", "too quick to tell"],
)
def test_a_near_miss_is_settled_on_a_longer_rung(targets, monkeypatch, seconds_for, fires, longest):
    target = targets.open(AIM)
    output, lengths = produce(target.format, LONG), []

    def run(job):
        lengths.append(len(job.deltas) / len(output.ids))
        return Response(cpu=seconds_for(lengths[-1]))

    monkeypatch.setattr(target, "run", run)
    monkeypatch.setattr(target, "ask", run)
    assert grows_too_fast(target, LONG, output, "stream") == fires
    assert round(max(lengths)) == longest


def slow(targets, case):
    trial = run_trial(target := targets.open(AIM), case)
    return Failure(target, trial, trial.failures[0])


def test_what_else_a_slow_case_holds_makes_no_second_finding(targets, monkeypatch):
    monkeypatch.setattr("fuzzcall.triage.trial.grows_too_fast", lambda target, case, output, mode: True)
    busy = with_message(LONG, content="é <a", calls=message_of(LONG).calls * 2)
    plain, other = (investigate(slow(targets, case)).finding for case in (LONG, busy))
    assert (other.id, other.trigger) == (plain.id, ("long_value",))


def test_a_timing_that_comes_and_goes_is_not_blamed_on_earlier_requests(targets, monkeypatch):
    timings = iter([True, False])

    def grows(target, case, output, mode):
        return case == LONG and mode == "stream" and next(timings, True)

    monkeypatch.setattr("fuzzcall.triage.trial.grows_too_fast", grows)
    failure = slow(targets, LONG)
    assert failure.verdict.symptom == "superlinear"
    assert investigate(failure, earlier=[PLAIN]) is None

"""The ladder, on a clock that is a formula, so that no machine's speed decides."""

from dataclasses import replace
from unittest.mock import patch

import pytest

from fuzzcall.families.output import produce
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import message_of, with_calls, with_message
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.investigate import investigate
from fuzzcall.trials.ladder import grows_too_fast
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call
from fuzzcall.values.exchange import Response
from fuzzcall.values.finding import Aim
from fuzzcall.values.verdict import Verdict

AIM = Aim(engine="transformers", format="qwen3-xml/qwen3.5")
LONG = with_calls(PLAIN, [Call(name="f", arguments={"a": "one two " * 1000})])


def linear(length):
    return length


def half_quadratic(length):
    """Its exponent is 1.43, just under the limit."""
    return 0.42 * length + 0.58 * length**2


def climb(targets, seconds_for, slow_runs=(), slowdown=1):
    """Whether the check fires, and the length of each run, as a share of the case's."""
    target = targets.open(AIM)
    output, lengths = produce(target.format, LONG), []

    def run(job):
        lengths.append(sum(map(len, job.deltas)) / len(output.ids))
        return Response(cpu=seconds_for(lengths[-1]) * (slowdown if len(lengths) in slow_runs else 1))

    with patch.object(target, "run", run), patch.object(target, "_responses", {}):
        return grows_too_fast(target, LONG, output, "stream"), lengths


@pytest.mark.parametrize(
    ("seconds_for", "fires", "runs", "longest"),
    [
        (linear, False, 3, 1),
        (lambda length: length**2, True, 6, 1),
        (half_quadratic, True, 10, 2),
        (lambda length: length**2 / 10, False, 1, 1),
    ],
    ids=["linear", "quadratic", "quadratic behind a linear cost", "too quick to tell"],
)
def test_only_a_near_miss_costs_a_longer_rung(targets, seconds_for, fires, runs, longest):
    fired, lengths = climb(targets, seconds_for)
    assert (fired, len(lengths), round(max(lengths))) == (fires, runs, longest)


@pytest.mark.parametrize("slowdown", [1.3, 1.6, 2, 4])
@pytest.mark.parametrize(("seconds_for", "fires"), [(linear, False), (half_quadratic, True)])
def test_a_slow_spell_neither_hides_growth_nor_fakes_it(targets, seconds_for, fires, slowdown):
    spells = [range(first, first + runs) for first in range(1, 11) for runs in (1, 2)]
    assert [spell for spell in spells if climb(targets, seconds_for, spell, slowdown)[0] != fires] == []


def slow(targets, case):
    trial = run_trial(target := targets.open(AIM), case)
    return Failure(target, trial, trial.failures[0])


def test_what_else_a_slow_case_holds_makes_no_second_finding(targets, monkeypatch):
    monkeypatch.setattr("fuzzcall.trials.requests.grows_too_fast", lambda target, case, output, mode: True)
    busy = with_message(LONG, content="é <a", calls=message_of(LONG).calls * 2)
    plain, other = (investigate(slow(targets, case)).finding for case in (LONG, busy))
    assert (other.id, other.trigger) == (plain.id, ("long_value",))


def test_only_a_failure_of_time_is_timed_again_when_its_case_changes(targets, monkeypatch):
    monkeypatch.setattr("fuzzcall.trials.requests.grows_too_fast", lambda target, case, output, mode: True)
    of_time = slow(targets, LONG)
    of_value = replace(of_time, verdict=Verdict(check="expected_match", symptom="lost_call", mode="whole"))
    assert "linear_time" in {verdict.check for verdict in of_time.retry(LONG).failures}
    assert "linear_time" not in {verdict.check for verdict in of_value.retry(LONG).failures}


def test_a_timing_that_comes_and_goes_is_not_blamed_on_earlier_requests(targets, monkeypatch):
    timings = iter([True, False])

    def grows(target, case, output, mode):
        return case == LONG and mode == "stream" and next(timings, True)

    monkeypatch.setattr("fuzzcall.trials.requests.grows_too_fast", grows)
    failure = slow(targets, LONG)
    assert failure.verdict.symptom == "superlinear"
    assert investigate(failure, earlier=[PLAIN]) is None

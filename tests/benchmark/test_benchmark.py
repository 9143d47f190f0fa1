"""The benchmark's matcher and baseline, on a real engine."""

from itertools import count

import pytest

from fuzzcall.campaign.plan import Tactics
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import is_valid, with_arguments, with_delivery
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Case
from scripts.benchmark import baseline
from scripts.benchmark.known import known_cause
from scripts.benchmark.sides import Heat, run_baseline, run_fuzzcall


@pytest.fixture(scope="module")
def cause(targets):
    return known_cause(targets, "vllm/deepseek-v3/many-events-per-delta")


@pytest.fixture
def target(targets, cause):
    return targets.open(cause.aim)


def test_a_case_matches_only_when_it_needs_the_trigger(cause, target):
    def trial(case: Case):
        return run_trial(target, case)

    assert cause.matches(target, trial(with_delivery(PLAIN, splits=())))
    assert not cause.matches(target, trial(PLAIN))
    # Another bug, in a case that merely has the trigger: its first two tokens share a delta.
    quoting = with_arguments(PLAIN, 0, {"a": "<｜tool▁call▁end｜>"})
    other = trial(with_delivery(quoting, splits=tuple(range(2, len(trial(quoting).output.ids)))))
    assert other.failures
    assert not cause.matches(target, other)


def test_the_baseline_draws_valid_cases_with_markers_cuts_and_splits(target):
    trials, drawn = [], count(1)

    def carry_on(trial):
        trials.extend([trial] if trial else [])
        return next(drawn) < 60

    baseline.fuzz(target, 1, carry_on)
    cases = [trial.case for trial in trials]
    assert len(cases) > 40
    assert all(map(is_valid, cases))
    assert any(trials[0].output.syntax.markers_in(repr(case.message.calls)) for case in cases)
    assert any(case.delivery.cut for case in cases)
    assert any(case.delivery.splits for case in cases)


@pytest.mark.parametrize(
    "run", [lambda heat: run_baseline(heat, 1), lambda heat: run_fuzzcall([heat], 1, Tactics())]
)
def test_each_side_stops_at_a_shallow_cause(cause, target, run):
    run(heat := Heat(target, 60, [cause]))
    assert 0 < heat.hits[cause.id] <= heat.clock.seconds < heat.budget

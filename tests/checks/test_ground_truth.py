"""The labelled inputs, replayed on the engine versions that they name."""

from contextlib import suppress

import pytest

from fuzzcall.trials.trial import run_trial
from fuzzcall.values.errors import DiscardError
from tests.ground_truth import FALSE_ALARMS, KNOWN_BUGS, aim_of, control_case, failing_case, false_alarm_case


def runs(records, key):
    return [
        pytest.param(record, version, id=f"{record['id']}@{version}")
        for record in records
        for version in record[key]
    ]


CLEAR = [record for record in KNOWN_BUGS if record["tier"] == "clear" and record["kind"] != "time"]
SLOW = [record for record in KNOWN_BUGS if record["kind"] == "time"]
POLICY = [record for record in KNOWN_BUGS if record["tier"] == "policy"]


def failures(targets, record, version, case_of, **options):
    target = targets.open(aim_of(record, version))
    trial = run_trial(target, case_of(record, target.format), **options)
    assert trial.unjudged is None
    return trial.failures


@pytest.mark.parametrize(("record", "version"), runs(CLEAR, "fails_on"))
def test_a_clear_bug_fails_and_its_control_passes(targets, record, version):
    assert failures(targets, record, version, failing_case)
    assert not failures(targets, record, version, control_case)


@pytest.mark.parametrize(("record", "version"), runs(CLEAR, "passes_on"))
def test_a_clear_bug_passes_once_it_is_fixed(targets, record, version):
    assert not failures(targets, record, version, failing_case)


@pytest.mark.parametrize(("record", "version"), runs(SLOW, "fails_on"))
def test_quadratic_time_is_a_bug(targets, record, version, monkeypatch):
    target = targets.open(aim_of(record, version))
    really_run, timings = target.run, []

    def run(job):
        response = really_run(job)
        timings.append(f"{sum(map(len, job.deltas))} tokens {response.outcome} in {response.cpu:.2f} s")
        return response

    monkeypatch.setattr(target, "run", run)
    # A long slow spell of the machine can still hide growth, and that is no fault of the code.
    for _ in range(3):
        target.reset()
        if found := failures(targets, record, version, failing_case, modes=["stream"]):
            break
    assert [verdict.area for verdict in found] == ["time"], "\n".join(timings)


@pytest.mark.parametrize(("record", "version"), runs(POLICY, "fails_on"))
def test_a_matter_of_policy_does_not_fail(targets, record, version):
    assert not failures(targets, record, version, failing_case)


@pytest.mark.parametrize(("record", "version"), runs(FALSE_ALARMS, "reported_naively_on"))
def test_a_false_alarm_does_not_fail(targets, record, version):
    with suppress(DiscardError):
        assert not failures(targets, record, version, lambda record, _: false_alarm_case(record))

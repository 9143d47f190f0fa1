"""The ladder, on a clock that is a formula, so that no machine's speed decides."""

import pytest

from fuzzcall.families.output import produce
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import with_calls
from fuzzcall.triage.ladder import grows_too_fast
from fuzzcall.values.case import Call
from fuzzcall.values.exchange import Response
from fuzzcall.values.finding import Aim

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
    target = targets.open(Aim(engine="transformers", format="qwen3-xml/qwen3.5"))
    output, lengths = produce(target.format, LONG), []

    def run(job):
        lengths.append(len(job.deltas) / len(output.ids))
        return Response(cpu=seconds_for(lengths[-1]))

    monkeypatch.setattr(target, "run", run)
    monkeypatch.setattr(target, "ask", run)
    assert grows_too_fast(target, LONG, output, "stream") == fires
    assert round(max(lengths)) == longest

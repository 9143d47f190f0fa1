"""The checks that need a second request, on a real engine whose answer to that request is spoilt."""

from dataclasses import replace

import pytest

from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import with_request
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.exchange import Response
from fuzzcall.values.finding import Aim


def loses_a_token(run, job):
    return run(replace(job, deltas=job.deltas[1:]) if job.body.keys() & {"stop", "n"} else job)


def refuses_history(run, job):
    return Response("refused") if job.body["messages"][-1]["role"] == "tool" else run(job)


@pytest.mark.parametrize(
    ("settings", "spoil", "check"),
    [
        ({"stop": ("§§",)}, loses_a_token, "irrelevant_change"),
        ({"n": 2}, loses_a_token, "irrelevant_change"),
        ({"follow_up": True}, refuses_history, "history_round_trip"),
    ],
)
def test_it_fires_only_on_the_spoilt_answer(targets, monkeypatch, settings, spoil, check):
    target = targets.open(Aim(engine="vllm@0.36.0", format="qwen3-hermes/qwen2.5"))
    case, run = with_request(PLAIN, **settings), target.run
    sound = run_trial(target, case, modes=["stream"])
    assert (sound.unjudged, sound.verdicts) == (None, [])
    monkeypatch.setattr(target, "ask", lambda job: spoil(run, job))
    assert check in {verdict.check for verdict in run_trial(target, case, modes=["stream"]).failures}

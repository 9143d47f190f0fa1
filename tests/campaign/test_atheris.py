"""`--mode atheris`."""

import json
import time
from importlib.util import find_spec
from random import Random

import pytest

from fuzzcall.campaign.guided import libfuzzer
from fuzzcall.campaign.guided.mutate import as_raw, mutate
from fuzzcall.campaign.guided.search import GuidedSearch
from fuzzcall.campaign.plan import Round, Tactics
from fuzzcall.families import catalog
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import with_request
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.errors import FuzzcallError, UnsupportedError
from fuzzcall.values.finding import Aim
from fuzzcall.values.progress import Progress

needs_atheris = pytest.mark.skipif(not find_spec("atheris"), reason="the `atheris` extra is not installed")
AIM = Aim(engine="sglang@1.0.1", format="qwen3-xml/qwen3-coder")
GLM_CALL = "<tool_call>{}<arg_key>a</arg_key><arg_value>{}</arg_value></tool_call>"


def search(target):
    return GuidedSearch(target, Round(target.setup.aim, "0", 0, Progress(), Tactics(atheris=True), cases=1))


def test_mutants_move_whole_markers_and_hold_no_stop_token():
    rng, format = Random(0), catalog.load(AIM.format)
    seed = as_raw(format, PLAIN)
    texts = [mutate(rng, format, seed, seed, groups_tokens=True).raw.text for _ in range(300)]
    assert len(set(texts)) > 200
    assert {text.count("</tool_call>") for text in texts} >= {0, 1, 2}
    assert not any(stop in text for text in texts for stop in format.stop_tokens)


@pytest.mark.parametrize(
    ("text", "triggers"),
    [
        (GLM_CALL.format("f", "<"), [("partial_marker_in_arguments",)]),
        (GLM_CALL.format("f", "<") + "<arg_key><tool_call>", []),
        (GLM_CALL.format("undeclared", "x"), []),
    ],
    ids=["well-formed", "garbled", "undeclared"],
)
def test_modes_that_disagree_count_only_on_what_the_template_would_write(targets, text, triggers):
    target = targets.open(AIM.but(format="glm/glm47"))
    trial = run_trial(target, as_raw(target.format, with_request(PLAIN, thinking=False)).with_text(text))
    assert "stream_equals_nonstream" in {verdict.check for verdict in trial.failures}
    (round := search(target)).examine(trial)
    assert [discovery.finding.trigger for discovery in round.discoveries] == triggers


@needs_atheris
def test_libfuzzer_keeps_only_new_coverage_and_outlives_triage(targets):
    target = targets.open(AIM)
    call = as_raw(target.format, PLAIN)
    answer, alike = call.with_text("Sure"), call.with_text("Fine")
    fuzzer = libfuzzer.LibFuzzer(target, [call], seed=1)
    assert fuzzer.pick() is None
    fuzzer.run(call)
    target.reset()
    time.sleep(2.5)  # As it waits for its next round.
    for case in (call, answer, alike) * 150:
        fuzzer.pick()
        fuzzer.run(case)
    assert {case.raw.text for case in fuzzer.corpus.values()} == {call.raw.text, "Sure"}


@needs_atheris
def test_a_run_saves_what_it_finds(fuzzcall, tmp_path):
    flags = ("--engine", AIM.engine, "--family", AIM.format, "--cases", 150, "--seed", 1, "--jobs", 1)
    done = fuzzcall("run", "--mode", "atheris", *flags, "--json")
    assert done.returncode == 1, done.stderr
    findings = json.loads(done.stdout)["findings"]
    assert any("call-marker-in-arguments" in finding["id"] for finding in findings)
    assert [path.name for path in tmp_path.iterdir()] == ["crashers"]
    assert fuzzcall("replay", "crashers").returncode == 1


def test_an_engine_that_is_not_python_is_unsupported(targets):
    with pytest.raises(UnsupportedError, match="cannot instrument llamacpp"):
        libfuzzer.LibFuzzer(targets.open(AIM.but(engine="llamacpp")), [], seed=1)


def test_a_missing_wheel_is_one_line(monkeypatch):
    monkeypatch.setattr(libfuzzer, "find_spec", lambda name: None)
    with pytest.raises(FuzzcallError, match=r"\A.*`atheris` extra.*x86-64 only\.\Z"):
        libfuzzer.atheris_site()

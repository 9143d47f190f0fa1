"""The commands, through Messages and Responses."""

import json
from pathlib import Path

import pytest

from fuzzcall.families.output import produce
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import with_request
from fuzzcall.trials import target
from fuzzcall.values.finding import Aim

AIM = Aim(engine="transformers@5.27.1", format="qwen3-xml/qwen3.5")
TARGET = ("--engine", AIM.engine, "--family", AIM.format)


@pytest.fixture
def run(cli, targets, monkeypatch):
    monkeypatch.setattr(target.Targets, "__enter__", lambda _: targets)
    return cli


def test_a_parsers_fault_keeps_its_id_and_lists_its_apis_and_a_handlers_fault_replays(run):
    def findings(api):
        result = run("run", *TARGET, "--api", api, "--cases", 60, "--seed", 1, "--out", api, "--json")
        return {each["id"]: each for each in result.json["findings"]}

    chat, responses = findings("chat"), findings("responses")
    assert ["chat", "responses"] in [responses[id]["apis"] for id in chat.keys() & responses.keys()]
    assert all("chat" in each["apis"] for each in chat.values())
    [own] = [each for each in responses.values() if each["symptom"] == "event_index"]
    assert (own["apis"], own["parser"], own["fixture"]) == (["responses"], "responses", None)
    assert run("replay", own["crasher"]).exit_code == 1
    assert own["id"] in [each["id"] for each in run("shrink", own["crasher"], "--json").json["findings"]]


def test_an_api_that_the_engine_lacks_tests_nothing(fuzzcall):
    result = fuzzcall("run", *TARGET, "--api", "messages", "--cases", 5, "--jobs", 1)
    assert (result.returncode, "serves only chat and responses" in result.stderr) == (2, True)


def test_a_log_of_responses_is_judged_and_its_raw_output_replayed(run, targets):
    opened, case = targets.open(AIM), with_request(PLAIN, api="responses")
    output = produce(opened.format, case)
    whole, stream = (opened.job(case, output, mode) for mode in ("whole", "stream"))
    lines = [
        {"request": whole.body, "response": opened.run(whole).body},
        {"request": stream.body, "response": opened.run(stream).chunks},
        {"request": stream.body, "raw_output": output.text},
    ]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    found = run("shrink", "log.jsonl", *TARGET, "--json").json["findings"]
    assert sorted((each["lines"], each["symptom"]) for each in found) == [
        ([2], "event_index"),
        ([3], "event_index"),
    ]

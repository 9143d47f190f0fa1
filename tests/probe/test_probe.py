import json
import os
import threading
import time

import pytest

from fuzzcall.probe.deployment import Address
from fuzzcall.probe.prompts import generate
from fuzzcall.probe.result import Stack
from fuzzcall.probe.run import Limits, Probe
from fuzzcall.strategies.toolbox import Toolbox
from fuzzcall.values.case import Tool
from fuzzcall.values.errors import FuzzcallError
from tests.probe.stub import completion, stub

SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer"}},
    "required": ["n"],
    "examples": [{"n": 1}],
}
TOOL = Tool(name="count", parameters=SCHEMA)
PROMPTS = generate([Toolbox((TOOL,), {"count": [{"n": 1}]})], 3, 0)
CALL = ("count", '{"n": 1}')
KEY = "sk-not-a-real-key-123"


@pytest.fixture
def probe(tmp_path):
    def run(answer, prompts=PROMPTS, reference=None, **limits):
        usual = {"requests": 200, "concurrency": 3, "request_seconds": 30, "seconds": 60, "tokens": 50}
        with stub(answer) as server:
            probing = Probe(Address(server.url, "m"), prompts, 0.5, Limits(**usual | limits), reference)
            probing.run(tmp_path)
        return probing.result(Stack()), server.seen

    return run


def sensible(body):
    last = body["messages"][-1]
    if last["role"] == "user" and "Set " in last["content"] and "in mind" not in last["content"]:
        return completion(body, calls=[CALL])
    return completion(body, "Well.")


def test_a_sound_deployment_scores_one_under_four_conditions(probe):
    result, seen = probe(sensible)
    conditions = {(each.body["temperature"], each.body["stream"]) for each in seen}
    assert conditions == {(0, False), (0, True), (0.5, False), (0.5, True)}
    assert {rate.value for rates in result.rates for name, rate in rates if name != "condition"} == {1}
    assert not any(attempt.failures or attempt.faults for attempt in result.attempts)


@pytest.mark.parametrize(
    ("failure", "reply", "rate"),
    [
        ("prose", {"content": '<tool_call>{"name": "count", "arguments": {"n": 1}}'}, "trigger_f1"),
        ("invalid_payload", {"calls": [("count", '{"n": ')]}, "schema_validity"),
        ("unknown_name", {"calls": [("tally", "{}")]}, "name_validity"),
        ("type_drift", {"calls": [("count", '{"n": "1"}')]}, "schema_validity"),
        ("loop", {"calls": [CALL]}, "error_recovery"),
    ],
)
def test_each_failure_lowers_its_rate(probe, failure, reply, rate):
    result, _ = probe(lambda body: completion(body, **reply))
    assert {each for attempt in result.attempts for each in attempt.failures} == {failure}
    assert [getattr(rates, rate).value for rates in result.rates] == [0] * 4


def test_one_retry_is_no_loop(probe):
    result, _ = probe(lambda body: completion(body, "Well.", [CALL] * (len(body["messages"]) < 5)))
    assert result.rates[0].error_recovery.value == 1


def test_the_protocol_is_checked(probe):
    result, _ = probe(lambda body: completion(body, calls=[CALL], finish="stop", index=False), PROMPTS[:1])
    assert [each.faults for each in result.attempts[:2]] == [
        ("finish_reason",),
        ("call_index", "finish_reason"),
    ]


@pytest.mark.parametrize(
    ("status", "text", "faults"),
    [
        (429, "slow down", ()),
        (500, "boom", ("server_error",)),
        (200, "<html>", ("server_error",)),
        (200, '{"choices": [3]}', ("server_error",)),
    ],
)
def test_only_the_servers_own_errors_count_against_it(probe, status, text, faults):
    result, _ = probe(lambda body: (status, {}, text), PROMPTS[:1])
    assert {(each.faults, bool(each.unjudged)) for each in result.attempts} == {(faults, not faults)}


def test_a_reference_replaces_the_buckets(probe):
    eager, _ = probe(lambda body: completion(body, calls=[CALL]))
    assert eager.rates[0].trigger_f1.value < 1
    again, _ = probe(lambda body: completion(body, calls=[CALL]), reference=eager)
    assert again.rates[0].trigger_f1.value == 1
    with pytest.raises(FuzzcallError, match="judged none"):
        probe(sensible, reference=eager.but(attempts=()))


def test_requests_are_bounded_in_number_and_concurrency(probe):
    slots, crowded = threading.Semaphore(2), []

    def answer(body):
        crowded.append(not slots.acquire(blocking=False))
        time.sleep(0.02)
        slots.release()
        return sensible(body)

    result, seen = probe(answer, requests=9, concurrency=2)
    assert (len(seen), result.stopped, any(crowded)) == (9, "--max-requests", False)


def test_requests_are_bounded_in_time(probe):
    def silent(body):
        time.sleep(60)

    result, _ = probe(silent, request_seconds=0.1, seconds=0.35, concurrency=1)
    assert result.stopped == "--time"
    assert all(each.unjudged.startswith("no complete reply") for each in result.attempts)


def cli(fuzzcall, server, *more, **variables):
    flags = ("--base-url", server.url, "--model", "m", *more)
    return fuzzcall("probe", *flags, env={**os.environ, "PROBE_KEY": KEY, **variables})


def test_the_key_goes_to_the_url_alone_and_is_never_written(fuzzcall, tmp_path):
    def echo(body):
        if body["stream"]:
            return 500, {}, json.dumps({"error": f"bad {KEY}"})
        return completion(body, KEY, [(KEY, json.dumps({KEY: [KEY]}))])

    with stub(echo) as server, stub(echo) as proxy:
        proxies = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), proxy.url.removesuffix("/v1"))
        flags = ("--api-key-env", "PROBE_KEY", "--prompts", 1, "--json")
        done = cli(fuzzcall, server, *flags, **proxies, NO_PROXY="", no_proxy="", OPENAI_LOG="debug")
    assert done.returncode == 0, done.stderr
    assert not proxy.seen
    assert {each.path for each in server.seen if KEY in str(each.headers)} == {"/v1/chat/completions"}
    written = [file.read_text() for file in tmp_path.rglob("*") if file.is_file()]
    assert "[key]" in done.stdout and written
    assert KEY not in "".join([done.stdout, done.stderr, *written])


def test_a_redirect_is_not_followed(fuzzcall):
    with (
        stub(sensible) as other,
        stub(lambda _: (307, {"Location": f"{other.url}/chat/completions"}, "")) as first,
    ):
        done = cli(fuzzcall, first, "--api-key-env", "PROBE_KEY")
    assert (done.returncode, other.seen) == (2, [])
    assert "follows no redirect" in done.stderr


def test_the_clients_own_variables_are_not_sent(probe, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}")
    _, seen = probe(sensible, PROMPTS[:1])
    assert seen and not any(KEY in str(each.headers) or each.headers["Authorization"] for each in seen)


def test_a_key_in_the_wrong_place_is_not_repeated():
    for url, variable in ((f"http://me:{KEY}@127.0.0.1/v1", None), ("http://127.0.0.1/v1", KEY)):
        with pytest.raises(FuzzcallError) as error:
            Address.of(url, "m", variable)
        assert KEY not in str(error.value)


def test_a_regression_fails_the_gate(fuzzcall, tmp_path):
    flags = ("--prompts", 6, "--temperature", 0)
    with stub(sensible) as good, stub(lambda body: completion(body, "No.")) as bad:
        assert cli(fuzzcall, good, *flags, "--out", "old", "--tool-parser", "hermes").returncode == 0
        [old] = (tmp_path / "old").iterdir()
        worse = cli(fuzzcall, bad, *flags, "--baseline", old)
        sent = len(bad.seen)
        other_prompts = cli(fuzzcall, bad, *flags, "--seed", 1, "--baseline", old)
        assert (other_prompts.returncode, len(bad.seen)) == (2, sent)
    assert worse.returncode == 1
    assert "trigger F1 fell from" in worse.stdout
    [new] = (tmp_path / "probes").iterdir()
    assert fuzzcall("probe", "--compare", new, old).returncode == 0
    stack = json.loads(old.read_text())["stack"]
    assert (stack["parser"]["source"], stack["engine_version"]["source"]) == ("user", "unknown")

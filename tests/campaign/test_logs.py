"""`shrink` and `replay` on a production log."""

import json
import tracemalloc
from pathlib import Path
from random import Random

import pytest

from fuzzcall.logs.exchanges import read_log
from fuzzcall.logs.scan import Flags, scan
from fuzzcall.trials import target
from fuzzcall.values.case import Call, Message
from tests.sample_log import ENGINE, HERMES, PRIVATE_WORDS, exchange, response_for, write_log

FIND = Message(calls=(Call(name="find_invoice", arguments={"customer": "Okonkwo", "limit": 3}),))


@pytest.fixture
def run(cli, targets, monkeypatch):
    monkeypatch.setattr(target.Targets, "__enter__", lambda _: targets)

    def run(command, lines, *flags):
        text = "\r\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
        Path("log.jsonl").write_text(text, encoding="utf-8-sig", newline="")
        return cli(command, "log.jsonl", "--engine", ENGINE, *flags)

    return run


def answered(message, finish=None, model=None):
    line = exchange(Random(0), HERMES, FIND, raw=False) | {"response": response_for(message, finish)}
    return line | {"request": line["request"] | {"model": model}} if model else line


def lines_by(key, entries):
    return {entry[key]: entry["lines"] for entry in entries}


def test_three_planted_bugs_give_those_three_with_none_of_the_logs_text(run, tmp_path):
    planted = write_log(tmp_path / "made.jsonl", 120)
    result = run("shrink", (tmp_path / "made.jsonl").read_text().splitlines(), "--json")
    assert (result.exit_code, result.json["cases"]) == (1, 120)
    assert sorted(each["lines"] for each in result.json["findings"]) == sorted(planted.values())
    assert sorted(each["count"] for each in result.json["findings"]) == [2, 3, 4]
    kept = result.stdout + "".join(
        path.read_text() for path in Path("crashers").rglob("*.*") if path.is_file()
    )
    assert not [word for word in (*PRIVATE_WORDS, "remark", "customer") if word in kept]


def test_replay_saves_nothing_and_keeps_a_baseline(run):
    bad = Message(calls=(Call(name="annotate_ledger", arguments={"remark": "a </tool_call> b"}),))
    lines = [exchange(Random(0), HERMES, message) for message in (FIND, bad)]
    result = run("replay", lines, "--junit", "junit.xml")
    assert (result.exit_code, Path("crashers").exists()) == (1, False)
    assert "lines      2" in result.stdout
    assert 'failures="1"' in Path("junit.xml").read_text()
    run("replay", lines, "--baseline", "known.json", "--update-baseline")
    assert run("replay", lines, "--baseline", "known.json").exit_code == 0


def streamed(*deltas):
    last = {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
    return [*({"choices": [{"index": 0, "delta": {"tool_calls": [each]}}]} for each in deltas), last]


def test_a_response_alone_is_judged_by_its_schema_markup_and_protocol(run):
    head = {
        "index": 0,
        "id": "c",
        "type": "function",
        "function": {"name": "find_invoice", "arguments": '{"customer": '},
    }
    rest = {"index": 0, "function": {"arguments": '"Okonkwo"}'}}
    events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in streamed(head, rest)) + "data: [DONE]\n"
    lines = [
        answered(FIND),
        answered(FIND) | {"response": streamed(head, rest)},
        answered(FIND) | {"response": events},
        answered(FIND) | {"response": streamed(head)},
        answered(Message(calls=(FIND.calls[0].but(arguments={"customer": "Okonkwo", "limit": "3"}),))),
        answered(Message(content="<tool_call>Okonkwo"), model="in-house"),
        answered(FIND, finish="stop"),
        answered(Message(content="<tool_call>Okon"), finish="length"),
    ]
    result = run("shrink", lines, "--json")
    expected = {"invalid_arguments": [4], "wrong_type": [5], "leaked_markup": [6], "finish_reason": [7]}
    assert lines_by("symptom", result.json["findings"]) == expected
    assert all("raw_output" in finding["note"] for finding in result.json["findings"])
    assert (result.exit_code, "Okonkwo" in result.stdout) == (1, False)


def test_a_wrong_response_is_reported_though_the_engine_reads_its_output_right(run):
    changed = Message(calls=(FIND.calls[0].but(arguments={"customer": "Okonkwo", "limit": 4}),))
    lines = [exchange(Random(0), HERMES, FIND) | {"response": response_for(each)} for each in (FIND, changed)]
    (finding,) = run("replay", lines, "--json").json["findings"]
    assert (finding["symptom"], finding["lines"], finding["engine"]) == ("wrong_value", [2], None)


UNUSABLE = [
    ({"request": {"model": "m", "contents": []}, "response": {"candidates": []}}, "Gemini API"),
    ({"request": {"model": "m", "input": "Hello"}, "response": {"output": []}}, "broken off"),
    ('{"request": {"messages": [', "not valid JSON"),
    ({"request": {"messages": []}, "response": {"error": {"message": "busy"}}}, "is an error"),
    ({"request": {"messages": []}, "response": {"choices": [3]}}, "damaged"),
    ({"request": {"messages": []}, "Raw_Output": "Hello"}, "misspelt"),
    ({"request": {"model": "in-house", "messages": []}, "raw_output": "Hello"}, "needs --family"),
]


@pytest.mark.parametrize("command", ["shrink", "replay"])
def test_lines_that_cannot_be_judged_are_named_and_alone_are_no_pass(run, command):
    lines = [line for line, _ in UNUSABLE]
    result = run(command, [*lines, "", answered(FIND)], "--json")
    assert (result.exit_code, result.json["cases"]) == (0, 1)
    for number, ((_, reason), skipped) in enumerate(zip(UNUSABLE, result.json["skipped"], strict=True), 1):
        assert (reason in skipped["reason"], skipped["lines"]) == (True, [number])
    result = run(command, lines)
    assert (result.exit_code, "nothing could be judged" in result.stderr) == (2, True)


def test_memory_does_not_grow_with_the_log(tmp_path):
    def peak(lines):
        (tmp_path / "log.jsonl").write_text((json.dumps(answered(FIND, model="in-house")) + "\n") * lines)
        tracemalloc.start()
        try:
            tally = scan(
                target.Targets(), Flags(list, False), read_log(tmp_path / "log.jsonl", (), lambda _: None)
            )
            assert tally.judged == lines
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)
    assert peak(1000) < peak(100) + 300_000

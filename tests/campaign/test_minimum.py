"""A shrink ends on one exact, readable case, wherever it starts."""

from dataclasses import replace

import pytest

from fuzzcall.families.output import produce
from fuzzcall.strategies.rewrite import plain_schema
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.target import Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call, Delivery, Message, RenderedCase, Request, Tool
from fuzzcall.values.finding import Aim
from tests.campaign.helpers import JOB, QWEN, toy
from tests.report.examples import LOOPING_PARSER, VLLM


def cluttered(value):
    calls = (
        Call(name="look_up", arguments={"query": "harbour cranes"}),
        Call(name="files.write", arguments={"path": "notes", "the value": value}),
    )
    tools = tuple(
        Tool(name=c.name, description="Does it.", parameters=plain_schema([c.arguments])) for c in calls
    )
    return RenderedCase(
        request=Request(tools=tools, history=(Message(content="Hello."),)),
        message=Message(content="On it.", calls=calls),
        delivery=Delivery(splits=(3, 9, 20)),
    )


def plain(value):
    tool = Tool(name="f", parameters=plain_schema([{"a": value}]))
    return RenderedCase(
        request=Request(tools=(tool,)), message=Message(calls=(Call(name="f", arguments={"a": value}),))
    )


def shrunk(target, case):
    trial = run_trial(target, case)
    return Shrinker(Failure(target, trial, trial.failures[0])).shrink().case


def text(condition):
    return f"isinstance(value, str) and {condition}"


@pytest.mark.parametrize(
    ("misreads", "starts", "minimum"),
    [
        ("True", [{"k": [3.5, None]}], "x"),
        (text("not value.isascii()"), ["a\u2028b", "ready 😀", "日本語", "\u200b"], "é"),
        (text("value != value.strip()"), ["two words\u2028", "\tword", "word\r\n"], " "),
        (text("'\\n' in value"), ["one\r\ntwo\x00"], "x\nx"),
        (text("re.fullmatch(r'\\d+', value)"), ["2048", "0"], "1"),
        (text("re.fullmatch(r'\\{.*\\}', value)"), ['{"k": 3}'], "{}"),
        (
            text("re.fullmatch(r'\\{\"\\w*\": ?\\d+\\}', value)"),
            ['{"k": 3}', '{"":1}', '{"key": 250}'],
            '{"a":1}',
        ),
        (text("re.search(r'\\w \\w \\w', value) "), ["up a hill"], "x x x"),
        ("type(value) is float", [-3.75e-10, 0.25], 1.5),
        ("type(value) is int and value < 0", [-4096], -1),
        ("type(value) is bool", [False], True),
        ("isinstance(value, dict) and value", [{"k": 3}, {"": 1}, {"deep": {"er": [None]}}], {"b": "x"}),
        ("isinstance(value, list) and len(value) > 1", [[3, "word", {}]], ["x", "x"]),
    ],
)
def test_a_toy_parsers_bug(tmp_path, misreads, starts, minimum):
    with Targets() as targets:
        target = targets.open(Aim(engine=toy(tmp_path, misreads), format=QWEN))
        for start in starts:
            case = shrunk(target, cluttered(start))
            assert case.message.calls[0].arguments == {"a": minimum}, start
            assert case == plain(minimum)


def test_a_marker_in_a_value_on_transformers(targets):
    target = targets.open(Aim(engine=JOB[1], format=QWEN))
    assert shrunk(target, cluttered({"k": ["See </tool_call>\u2028there"]})) == plain("</tool_call>")


def test_a_hang_on_long_output_shrinks_without_waiting_for_each_token(targets, tmp_path, monkeypatch):
    (plugin := tmp_path / "looping.py").write_text(LOOPING_PARSER)
    target = targets.open(Aim(engine=VLLM, format=QWEN, tool_parser="looping", plugin=str(plugin)))
    short = run_trial(target, plain("é"), modes=["whole"])
    long = plain("a word " * 1000 + "é")
    # Stands for the trial of the long case, which would take its whole allowance.
    trial = replace(short, case=long, output=produce(target.format, long))
    limits, run = [], target.run
    monkeypatch.setattr(target, "run", lambda job: limits.append(job.cpu_limit) or run(job))
    shrunk = Shrinker(Failure(target, trial, trial.failures[0])).shrink()
    assert shrunk.trial.output.text == short.output.text
    assert max(limits) < 3

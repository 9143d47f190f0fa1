"""`fuzzcall shrink` on what a reporter hands over: pasted output, a whole request, the right answer."""

import json
from pathlib import Path

import pytest

from fuzzcall.families import catalog, conversation
from fuzzcall.shrink.answers import Answers
from fuzzcall.store import crashers
from fuzzcall.store.chat import answer_in, asked_by
from fuzzcall.trials import target
from fuzzcall.values.case import Call, Message, Tool
from fuzzcall.values.errors import FuzzcallError
from scripts.shrink_reports import control_outcome, outcome
from tests.campaign.helpers import QWEN, toy
from tests.engines.servers.jobs import needs
from tests.ground_truth import KNOWN_BUGS

LINES = (Path(__file__).parents[1] / "data" / "reported.jsonl").read_text(encoding="utf-8").splitlines()
REPORTED = {record["id"]: record for record in map(json.loads, LINES)}
CODER_CALL = "<tool_call>\n<function=f>\n<parameter=a>\n{}\n</parameter>\n</function>\n</tool_call>"
HERMES_CALL = '<tool_call>\n{"name": "f", "arguments": {"a": "x"}}\n</tool_call>'
OWN_BUG = {
    "sglang-40739": ("lost_text", CODER_CALL.format("x") + "x"),
    "vllm-53363": ("finish_reason", "x"),
    "vllm-50015": ("text_disagrees", "x"),
    "sglang-32167": ("invalid_arguments", HERMES_CALL),
    "vllm-47963": ("finish_reason", "<tool_call>\n<function=f>\n<parameter=a>\nx"),
    "ollama-17274": ("empty_turn", '<tool_call>\n{"name": "x", "arguments": {"x": "x"}}\n</tool_call>'),
    "ollama-17882": ("empty_turn", "<|tool_call>call:f{a='x'}<tool_call|>"),
    "ollama-18422": ("wrong_value", CODER_CALL.format("3e+21")),
}
NOTE = {"name": "note", "parameters": {"type": "object", "properties": {"zebra": {"type": "string"}}}}


@pytest.fixture
def shrink(cli, targets, monkeypatch):
    monkeypatch.setattr(target.Targets, "__enter__", lambda _: targets)

    def run(text, request, *flags, expect=None):
        Path("output.txt").write_text(text, encoding="utf-8")
        Path("request.json").write_text(json.dumps(request))
        Path("expect.json").write_text(json.dumps(expect))
        return cli(
            "shrink",
            "output.txt",
            "--tools",
            "request.json",
            *flags,
            *["--expect", "expect.json"] * bool(expect),
        )

    return run


@pytest.fixture
def no_other_engine(monkeypatch):
    monkeypatch.setattr(Answers, "_other", lambda *_: None)


def _param(id):
    return pytest.param(id, marks=needs("ollama")) if id.startswith("ollama") else id


@pytest.mark.parametrize("id", list(map(_param, OWN_BUG)))
def test_a_reported_input_shrinks_to_its_own_bug(shrink, no_other_engine, id):
    record = REPORTED[id]
    engine = "ollama" if record["engine"] == "ollama" else f"{record['engine']}@{record['version']}"
    flags = ["--engine", engine, "--family", record["format"], "--json", *["--cut"] * ("finish" in record)]
    expect = record["expected"] if isinstance(record["expected"], dict) else None
    result = shrink(
        record["raw_output"], record["request"] | {"tools": record["tools"]}, *flags, expect=expect
    )
    found = {(each["symptom"], each["output"]): each["crasher"] for each in result.json["findings"]}
    assert result.exit_code == 1
    assert OWN_BUG[id] in found
    stored = crashers.load(Path(found[OWN_BUG[id]])).model_dump_json().lower()
    assert not [word for word in ("kelp", "moss", "stow", "test tool") if word in stored]


@pytest.mark.parametrize(
    "id",
    [
        "vllm-gemma4-untyped-nested-as-string",
        "vllm-glm47-end-tool-call-in-value",
        "vllm-glm47-call-opener-in-reasoning",
        "vllm-kimi-k3-cut-reasoning-as-content",
        "sglang-deepseekv32-value-final-newline",
    ],
)
def test_a_known_bug_needs_only_its_output_and_tools(targets, id):
    record = next(each for each in KNOWN_BUGS if each["id"] == id)
    assert outcome(targets, record) == "right"
    assert control_outcome(targets, record) in ("passes", "same output")


def test_the_request_names_the_format_and_values_are_typed_by_its_schema(shrink):
    schema = {"properties": {"where": {"$ref": "#/$defs/Address"}}, "$defs": {"Address": {"type": "object"}}}
    tools = [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    request = {"model": "Qwen/Qwen3-Coder-30B-A3B-Instruct", "messages": [], "tools": tools}
    text = CODER_CALL.format('{"city": "Oslo"}').replace("=a>", "=where>")
    (finding,) = shrink(text, request, "--engine", "vllm@0.30.0", "--json").json["findings"]
    assert (finding["symptom"], finding["output"]) == ("wrong_type", CODER_CALL.format('{"b": "x"}'))
    assert "Address" not in json.dumps(finding)


def test_a_repo_names_a_format_wherever_a_family_does():
    assert [each.slug for each in catalog.select(["qwen/qwen3-coder-30b-a3b-instruct"])] == [
        "qwen3-xml/qwen3-coder"
    ]
    with pytest.raises(FuzzcallError, match="--model"):
        catalog.select(["someone/unheard-of"])


def test_a_finding_that_needs_a_word_of_the_tools_is_private(shrink, tmp_path):
    tools = [NOTE | {"description": "Notes a quagga."}]
    text = HERMES_CALL.replace('"f"', '"note"').replace('"a": "x"', '"zebra": "one quagga"')
    flags = ("--engine", toy(tmp_path / "toy", "'quagga' in value"), "--family", QWEN, "--json")
    result = shrink(
        text, tools, *flags, expect={"tool_calls": [{"name": "note", "arguments": {"zebra": "one quagga"}}]}
    )
    assert [finding["private"] for finding in result.json["findings"]] == [True]
    assert "quagga" not in result.stdout
    assert not list(Path("crashers").rglob("finding.json"))


CALL = {"function": {"name": "f", "arguments": '{"a": 1}'}}
ASSISTANT = {"role": "assistant", "content": None, "tool_calls": [CALL]}


@pytest.mark.parametrize(
    "data",
    [
        ASSISTANT,
        {"tool_calls": [{"name": "f", "arguments": {"a": 1}}]},
        {"choices": [{"message": ASSISTANT}]},
    ],
)
def test_an_answer_is_read_in_each_form(data):
    assert answer_in(data, "x") == (Message(calls=(Call(name="f", arguments={"a": 1}),)), False)


@pytest.mark.parametrize(
    ("expect", "cause"),
    [
        ({"tools": [CALL]}, "no assistant message"),
        ({"content": "", "toolCalls": [CALL]}, "unknown key 'toolCalls'"),
        ({"tool_calls": [{"name": "f", "arguments": "{"}]}, "call 1 needs"),
        ({"tool_calls": [{"name": "f", "arguments": {"a": "typo"}}]}, "'typo', which the output does not"),
    ],
)
def test_a_wrong_answer_is_not_blamed_on_the_engine(shrink, expect, cause):
    with pytest.raises(FuzzcallError, match=cause):
        shrink(HERMES_CALL, [NOTE], "--family", QWEN, expect=expect)


def test_all_of_a_request_reaches_the_engine():
    calls = [{"id": id, "function": {"name": name, "arguments": "{}"}} for id, name in ("1f", "2g")]
    results = [{"role": "tool", "tool_call_id": id, "content": f"result {id}"} for id in "21"]
    question = {"role": "user", "content": [{"type": "text", "text": "Well?"}]}
    body = {
        "messages": [
            {"role": "system", "content": "Be brief."},
            question,
            ASSISTANT | {"tool_calls": calls},
            *results,
        ],
        "tool_choice": {"type": "function", "function": {"name": "g"}},
        "stop": "END",
        "extra_body": {"chat_template_kwargs": {"enable_thinking": False}},
    }
    asked, format = asked_by(body, (Tool(name="f"), Tool(name="g")), "x"), catalog.load("gemma4/gemma4")
    sent = [
        (each["role"], each.get("name"), each["content"])
        for each in conversation.messages(asked.request, format)
    ]
    assert sent[:2] == [("system", None, "Be brief."), ("user", None, "Well?")]
    assert sent[3:] == [("tool", "f", "result 1"), ("tool", "g", "result 2")]
    assert (asked.request.tool_choice, asked.request.tools[0].name, asked.request.stop) == (
        "named",
        "g",
        ("END",),
    )
    assert asked.thinking(format.profile.dialect) is False


@pytest.mark.parametrize("in_ci", ["", "true"])
def test_a_run_says_that_it_skipped_a_tool_and_names_it_outside_ci(cli, tmp_path, monkeypatch, in_ci):
    monkeypatch.setenv("CI", in_ci)
    Path("tools.json").write_text(json.dumps([NOTE, {"name": "quagga", "paramaters": {}}]))
    result = cli(
        "run", "--engine", toy(tmp_path / "toy"), "--family", QWEN, "--tools", "tools.json", "--cases", 5
    )
    assert "skipped: 1 of your tools" in result.stdout
    assert ("quagga has the unknown key 'paramaters'" in result.stderr) == (not in_ci)

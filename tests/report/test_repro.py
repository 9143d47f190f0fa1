import ast
import subprocess

import pytest

from fuzzcall.engines.environments import Environment
from fuzzcall.triage.repro import write as repro_module
from fuzzcall.triage.repro.write import write_repro
from fuzzcall.values.case import Edit, Message
from fuzzcall.values.finding import Aim, Explanation
from tests.report.examples import (
    GEMMA,
    LOOPING_PARSER,
    PAYLOAD,
    QWEN,
    QWEN_XML,
    SGLANG,
    TRANSFORMERS,
    UNSAFE,
    VLLM,
    WRITABLE,
    calling,
    discover,
    showing,
    with_sample,
    wrong_type,
)

UNION = {"type": ["boolean", "string"]}
NO_CLOSER = (Edit(kind="drop", call=0, marker="</tool_call>"),)
STOPPING = calling().but(request=calling().request.but(stop=("never seen",)))
BRACES = calling().but(message=Message(content="{x}"))


def rewritten(targets, finding):
    return write_repro(targets.open(finding.sample.setup.aim), finding)


def run_without_fuzzcall(code, folder):
    (folder / "test_repro.py").write_text(code, encoding="utf-8")
    runner = "import test_repro as m; [t() for n, t in vars(m).items() if n.startswith('test_')]"
    python = Environment("transformers", "5.27.1").python
    return subprocess.run([python, "-c", runner], cwd=folder, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    ("engine", "format", "case", "symptom", "asserts"),
    [
        (TRANSFORMERS, GEMMA, calling(name="get-time"), "raised", "must not raise"),
        ("transformers@5.17.0", QWEN, calling("</tool_call>"), "raised", "must not raise"),
        (VLLM, QWEN_XML, calling("</function>"), "wrong_keys", "== [('f', {'a': '</function>'})]"),
        (VLLM, QWEN, calling("</tool_call>"), "invalid_arguments", "json.loads(arguments)"),
        (VLLM, QWEN, STOPPING, "invalid_arguments", "held back for the stop string"),
        ("vllm@0.30.0", QWEN, calling("</tool_call>"), "lost_call", "== [('f', {'a': '</tool_call>'})]"),
        (SGLANG, QWEN, calling(edits=NO_CLOSER), "empty_turn", "assert calls or content.strip()"),
        (SGLANG, QWEN, calling(edits=NO_CLOSER), "calls_disagree", "(streamed(), unstreamed())"),
        (SGLANG, "llama/llama3-json", BRACES, "lost_text", "assert content.strip() == '{x}'"),
        ("sglang@0.5.20", QWEN_XML, calling(schema=UNION), "wrong_type", "== [('f', {'a': 'x'})]"),
    ],
)
def test_a_finding_gets_a_short_test_that_downloads_nothing(targets, engine, format, case, symptom, asserts):
    repro = discover(targets, engine, format, case, symptom).repro
    assert repro.code, repro.reason
    assert asserts in repro.code
    assert len(repro.code.splitlines()) < 40
    assert not any(word in repro.code for word in ("fuzzcall", "from_pretrained", "get_tokenizer"))


def test_it_fails_on_its_assertion_without_fuzzcall(targets, tmp_path):
    result = run_without_fuzzcall(wrong_type(targets).repro.code, tmp_path)
    assert result.stderr.rstrip().endswith("AssertionError")


def test_payloads_stay_text(targets, tmp_path):
    finding = discover(targets, TRANSFORMERS, GEMMA, calling(WRITABLE, name="get-time")).finding
    code = rewritten(targets, finding.but(title=PAYLOAD + "\n")).code
    assert not set(code) & set(UNSAFE)
    tree = ast.parse(code)
    assert PAYLOAD + "\n" in ast.get_docstring(tree, clean=False)
    deltas = next(node.value for node in tree.body if isinstance(node, ast.Assign))
    assert WRITABLE in "".join(ast.literal_eval(deltas))
    assert "chat_parsing" in run_without_fuzzcall(code, tmp_path).stderr


def test_a_hang_gets_a_test_with_an_alarm_and_the_worker_lives_on(targets, tmp_path):
    (plugin := tmp_path / "looping.py").write_text(LOOPING_PARSER)
    aim = {"tool_parser": "looping", "plugin": str(plugin)}
    discovery = discover(targets, VLLM, QWEN, calling("é"), "hang", **aim)
    assert discovery.finding.explanation.passing_output
    assert "signal.alarm(2)" in discovery.repro.code
    assert discover(targets, VLLM, QWEN, calling("</tool_call>"), **aim).repro.code


def test_no_test_where_only_the_handler_shows_it(targets):
    """The parser raises, and the handler turns that into an empty turn."""
    repro = discover(targets, TRANSFORMERS, QWEN, calling(edits=NO_CLOSER), "empty_turn").repro
    assert repro.code is None
    assert repro.reason.startswith("Only the engine's chat handler shows it")


def test_no_test_that_passes_or_fails_in_another_way(targets):
    finding = wrong_type(targets).finding.but(explanation=Explanation())
    assert "passes" in rewritten(targets, with_sample(finding, case=calling())).reason
    lost = {mode: reply.but(calls=()) for mode, reply in finding.sample.replies.items()}
    assert "another result" in rewritten(targets, with_sample(finding, replies=lost)).reason


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda code: "import missing\n" + code, "could not be run"),
        (lambda code: code + "    assert False\n", "misreads the passing case too"),
        (lambda code: 1 / 0, "could not be verified"),
    ],
)
def test_no_test_that_is_itself_broken(targets, monkeypatch, spoil, reason):
    finding, source_of = wrong_type(targets).finding, repro_module.source_of
    monkeypatch.setattr(repro_module, "source_of", lambda *given: spoil(source_of(*given)))
    repro = rewritten(targets, finding)
    assert repro.code is None
    assert reason in repro.reason


def test_no_test_of_growth_or_for_a_driver_of_the_users(targets):
    finding = wrong_type(targets).finding
    assert "machine" in rewritten(targets, showing(finding, "superlinear", "slow")).reason
    target = targets.open(Aim(engine=TRANSFORMERS, format=QWEN))
    other = with_sample(finding, setup=finding.sample.setup.but(engine="acme"))
    assert "only" in write_repro(target, other).reason

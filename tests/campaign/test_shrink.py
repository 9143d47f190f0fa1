"""`fuzzcall shrink`, on each kind of input."""

import json
import signal
from pathlib import Path

import pytest

from fuzzcall.shrink.inputs import MOST_PASTED_BYTES
from fuzzcall.store import crashers
from fuzzcall.trials import target
from fuzzcall.values.errors import FuzzcallError
from tests.campaign.helpers import JOB, QWEN, contents
from tests.report.examples import calling, discover, save

VALUE = "Some words before </tool_call> and some after."
TOOLS = [{"type": "function", "function": {"name": "note", "parameters": {"type": "object"}}}]
MINIMUM = '<tool_call>\n{"name": "f", "arguments": {"a": "</tool_call>"}}\n</tool_call>'
PASTED = ("shrink", "output.txt", *JOB, "--tools", "tools.json")


def output(value):
    return f'<tool_call>\n{{"name": "note", "arguments": {{"text": "{value}"}}}}\n</tool_call>'


@pytest.fixture(autouse=True)
def warm(targets, monkeypatch, tmp_path):
    """Spares each test the engine's start."""
    monkeypatch.setattr(target.Targets, "__enter__", lambda _: targets)
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))


@pytest.fixture
def crasher(targets, tmp_path):
    return save(tmp_path / "crashers", discover(targets, JOB[1], QWEN, calling(VALUE, "note")))


def test_a_crasher_ends_at_the_minimum_and_is_not_changed(cli, crasher):
    before = contents(crasher)
    result = cli("shrink", crasher, "--json")
    (finding,) = result.json["findings"]
    assert (result.exit_code, finding["output"]) == (1, MINIMUM)
    assert finding.keys() >= {"id", "engine", "family", "class", "check", "fixture"}
    assert result.json["parses"] > 0 < result.json["cases"]
    assert Path(finding["crasher"]).parent == Path("crashers/shrunk")
    assert crashers.load(Path(finding["crasher"])).sample.output == MINIMUM
    assert contents(crasher) == before


def test_a_result_can_be_shrunk_again_and_nothing_is_overwritten(cli, crasher):
    first = Path(cli("shrink", crasher, "--json").json["findings"][0]["crasher"])
    before = contents(first), contents(crasher)
    assert cli("shrink", first, "--json").json["findings"][0]["output"] == MINIMUM
    assert (contents(first), contents(crasher)) == before


def test_a_fixture_record_is_chosen_by_its_id(cli, crasher):
    record = json.loads((crasher / "fixture.jsonl").read_text())
    Path("many.jsonl").write_text("\n".join(json.dumps(record | {"id": f"qwen3-hermes/{id}"}) for id in "ab"))
    with pytest.raises(FuzzcallError, match="--id"):
        cli("shrink", "many.jsonl")
    report = cli("shrink", "many.jsonl", "--id", "qwen3-hermes/b", "--json").json
    assert [finding["output"] for finding in report["findings"]] == [MINIMUM]


@pytest.mark.parametrize("pasted", ["{}", "\n{}<|im_end|>\n\n", "\ufeff{}\r\n"])
def test_pasted_output_that_is_well_formed_stays_so(cli, pasted):
    text = pasted.replace("{}", "Let me note that.\n" + output(VALUE))
    Path("output.txt").write_text(text, encoding="utf-8", newline="")
    (finding,) = cli(*PASTED, "--json").json["findings"]
    assert finding["output"] == MINIMUM
    assert Path("output.txt").read_bytes() == text.encode()
    assert cli("replay", finding["crasher"], "--json").json["results"][0]["status"] == "fail"


def test_other_pasted_output_keeps_its_own_damage_and_gains_none(cli):
    Path("output.txt").write_text("Let me note that.\n" + output('a "quoted" word'))
    (finding,) = cli(*PASTED, "--json").json["findings"]
    assert finding["symptom"] == "raised"
    assert finding["output"] == '<tool_call>\n{"name": "f", "arguments": {"x": "x "x" x"}}\n</tool_call>'


def test_input_that_does_not_fail_is_said_to(cli):
    Path("output.txt").write_text(output("fine"))
    result = cli(*PASTED)
    assert result.exit_code == 0
    for shown in (
        'unstreamed call note {"text": "fine"}',
        'streamed   call note {"text": "fine"}',
        "--expect",
    ):
        assert shown in result.stdout
    assert "output.txt does not fail on transformers 5.27.1" in result.stderr
    assert not Path("crashers").exists()


def test_ctrl_c_keeps_the_best_case(cli, crasher, monkeypatch):
    run, pressed = target.Target.run, []

    def press_once_the_value_is_short(self, job):
        if not pressed and self.format.decode([t for delta in job.deltas for t in delta]).count(
            '"</tool_call>"'
        ):
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)
        return run(self, job)

    monkeypatch.setattr(target.Target, "run", press_once_the_value_is_short)
    result = cli("shrink", crasher, "--json")
    assert result.exit_code == 130
    assert crashers.load(Path(result.json["findings"][0]["crasher"])).sample.output == (
        '<tool_call>\n{"name": "f", "arguments": {"a": "x x x </tool_call> x x xx"}}\n</tool_call>'
    )


@pytest.mark.parametrize(
    ("text", "arguments", "named"),
    [
        ("x", ("shrink", "missing.txt"), "no such file"),
        ("x", ("shrink", "."), "not a crasher"),
        ("x", ("shrink", "output.txt"), "needs --family"),
        ("\n", PASTED, "empty"),
        pytest.param("x" * (MOST_PASTED_BYTES + 1), PASTED, "256 KiB", id="too large"),
    ],
)
def test_bad_input_is_named(cli, text, arguments, named):
    Path("output.txt").write_text(text)
    with pytest.raises(FuzzcallError, match=named):
        cli(*arguments)

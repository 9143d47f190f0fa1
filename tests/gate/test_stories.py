"""`run --base` on edits to vLLM 0.36.0, next to bugs that the release has."""

import json
from pathlib import Path

import pytest

from fuzzcall.store import crashers
from fuzzcall.values.errors import FuzzcallError

QWEN, GLM, HERMES = "qwen3-xml/qwen3-coder", "glm/glm47", "qwen3-hermes/qwen2.5"
NULL_WORD = 'if value.lower() == "null":'


def gate(cli, vllm, *flags):
    return cli("run", "--engine", vllm.spec, "--base", "main", "--json", *flags)


def test_a_fix_that_breaks_values_beside_it_is_a_regression(cli, vllm):
    new_call = """(ParserState.TOOL_ARGS, "TOOL_START"): Transition(
                ParserState.TOOL_NAME, (EventType.TOOL_CALL_END, EventType.TOOL_CALL_START)
            ),
            **arg_tag_transitions,"""
    vllm.edit("vllm/parser/glm47_moe.py", "**arg_tag_transitions,", new_call)
    result = gate(cli, vllm, "--family", GLM, "--cases", 120, "--markdown", "summary.md")
    assert result.exit_code == 1
    quoting = next(
        each for each in result.json["findings"] if "<arg_value><tool_call></arg_value>" in each["output"]
    )
    assert quoting["id"] in result.json["regressed"]
    assert quoting["id"] in Path("summary.md").read_text()
    assert cli("replay", quoting["crasher"], "--engine", vllm.spec).exit_code == 1
    reverted = cli("replay", quoting["crasher"], "--engine", "vllm@0.36.0")
    assert reverted.exit_code == 0


def test_a_fix_for_one_schema_alone_is_partly_fixed(cli, vllm):
    known = ("--baseline", "known.json")
    plain = ("run", "--family", QWEN, "--seed", 1, "--json", *known)
    found = cli(*plain, "--engine", "vllm@0.36.0", "--cases", 150, "--update-baseline").json["findings"]
    [null] = [each["id"] for each in found if each["title"].startswith("a null changes")]
    only_null = 'if value.lower() == "null" or (value == "None" and normalized_types == {"null"}):'
    vllm.edit("vllm/tool_parsers/utils.py", NULL_WORD, only_null)

    result = gate(cli, vllm, "--family", QWEN, "--cases", 20)
    assert (result.exit_code, result.json["fixed"], result.json["partly_fixed"]) == (0, [], [null])
    replayed = cli("replay", f"crashers/{null}", "--engine", vllm.spec, *known, "--update-baseline")
    assert f"partly fixed: {null}" in replayed.stdout and '"null"' in replayed.stdout
    assert null in json.loads(Path("known.json").read_text())["known"]
    rerun = cli(*plain, "--engine", vllm.spec, "--cases", 1).json
    assert (rerun["fixed"], rerun["partly_fixed"]) == ([], [null])


def test_a_right_fix_is_fixed_and_no_old_bug_fails_the_gate(cli, vllm):
    vllm.edit("vllm/tool_parsers/utils.py", NULL_WORD, 'if value.lower() == "null" or value == "None":')
    result = gate(cli, vllm, "--family", QWEN, "--cases", 220)
    assert (result.exit_code, result.json["regressed"]) == (0, [])
    assert result.json["old"] > 10
    [fixed] = [each for each in crashers.load_all(Path("crashers")) if each.trigger == ("null",)]
    assert fixed.id in result.json["fixed"]
    assert Path("crashers", fixed.id, "fixed.txt").read_text().startswith("Fixed on vllm 0.36.0")
    cli("report")
    assert "Fixed on vllm 0.36.0" in Path("crashers/report.html").read_text()


def test_the_diff_chooses_the_formats_and_names_the_lines_that_no_case_ran(cli, vllm):
    start = "    start = text.find(ARG_KEY_START, pos)\n"
    vllm.edit("vllm/parser/glm47_moe.py", start, f"    if pos < 0:\n        return None\n{start}")
    result = gate(cli, vllm, "--cases", 12)
    assert result.exit_code == 0
    formats = {each["format"] for each in result.json["targets"]}
    assert GLM in formats and not formats & {QWEN, HERMES}
    assert [line["text"] for line in result.json["unrun_lines"]] == ["return None"]


def test_a_change_that_no_request_reaches_runs_no_case(cli, vllm):
    vllm.edit("vllm/tool_parsers/utils.py", NULL_WORD, f"{NULL_WORD}  # A comment.")
    vllm.edit("vllm/model_executor/models/gpt2.py", "import torch\n", "import torch\nimport os\n")
    result = cli("run", "--engine", vllm.spec, "--base", "main")
    assert (result.exit_code, result.stdout) == (
        0,
        "The change since main touches nothing that fuzzcall can reach.\n",
    )


def test_a_parser_that_is_gone_has_regressed(cli, vllm):
    vllm.edit("vllm/tool_parsers/__init__.py", '"hermes": (', '"renamed": (')
    result = gate(cli, vllm, "--family", HERMES, "--cases", 5)
    assert result.exit_code == 1
    assert [each["symptom"] for each in result.json["findings"]] == ["not_served"]


def adjusting(vllm, statement):
    start = "        request = super().adjust_request(request)\n"
    vllm.edit("vllm/tool_parsers/hermes_tool_parser.py", start, f"        {statement}\n{start}")


def test_an_exception_before_the_first_token_is_a_finding(cli, vllm):
    adjusting(vllm, "raise RuntimeError('broken')")
    result = cli("run", "--engine", vllm.spec, "--family", HERMES, "--cases", 3, "--junit", "j.xml", "--json")
    assert result.exit_code == 1
    assert "raised" in {each["symptom"] for each in result.json["findings"]}
    assert "<failure" in Path("j.xml").read_text()


def test_a_refused_plain_call_is_an_error_in_a_run_and_a_regression_in_a_gate(cli, vllm):
    adjusting(vllm, "raise ValueError('no tools today')")
    with pytest.raises(FuzzcallError, match="refuses a plain call"):
        cli("run", "--engine", vllm.spec, "--family", HERMES, "--cases", 60)
    result = gate(cli, vllm, "--family", HERMES, "--cases", 3)
    assert (result.exit_code, result.json["findings"][0]["symptom"]) == (1, "not_served")
    assert cli("replay", result.json["findings"][0]["crasher"], "--engine", vllm.spec).exit_code == 1


def test_a_change_to_the_messages_handler_alone_is_a_regression(cli, vllm):
    wrong = 'return "end_turn", None\n    if tool_complete:'
    vllm.edit("vllm/entrypoints/anthropic/serving.py", "if tool_complete:", wrong)
    result = gate(cli, vllm, "--family", HERMES, "--api", "messages", "--cases", 3)
    regressed = [each for each in result.json["findings"] if each["id"] in result.json["regressed"]]
    assert [(each["apis"], each["symptom"]) for each in regressed] == [(["messages"], "finish_reason")]


def test_a_parser_that_cannot_be_set_up_has_regressed(cli, vllm):
    vllm.edit("vllm/tool_parsers/hermes_tool_parser.py", "\nlogger = ", "\nlogger = 1 / 0 or ")
    result = gate(cli, vllm, "--family", HERMES, "--cases", 5)
    assert (result.exit_code, [each["symptom"] for each in result.json["findings"]]) == (1, ["not_served"])

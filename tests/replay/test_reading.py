"""Fixture files, tools files and stored aims."""

import json

import pytest

from fuzzcall.families.output import produce
from fuzzcall.store.fixtures import find_record, read_records
from fuzzcall.store.imported import format_of, imported_case, stored_ids
from fuzzcall.store.records import Record
from fuzzcall.store.stored import gather
from fuzzcall.store.tools import read_tools
from fuzzcall.store.trust import trusted_aim
from fuzzcall.values.arguments import conforms
from fuzzcall.values.case import RenderedCase
from fuzzcall.values.errors import FuzzcallError, UnsupportedError
from fuzzcall.values.finding import Aim
from tests.families.peer import FIXTURES
from tests.replay.findings import SCHEMA

BY_ID = {fixture["id"]: fixture for fixture in FIXTURES}
PLAIN = BY_ID["gemma4/vllm-hyphenated-function-name"]


def write(path, text):
    path.write_bytes(text.encode())
    return path


def test_a_bom_crlf_blank_lines_and_a_raw_line_separator_change_nothing(tmp_path):
    records = [PLAIN, PLAIN | {"id": "gemma4/b", "raw_output": "a\u2028b\x85"}]
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    read = list(read_records(write(tmp_path / "a.jsonl", text)))
    assert [each.but(where="") for each in read] == [Record.model_validate(record) for record in records]
    assert read[1].where.endswith("a.jsonl:3")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{]", "not valid JSON"),
        ("{", "one JSON object on each line"),
        ("[]", "not a fixture record"),
        ("[" * 5000, "nested"),
        (" " * (5 << 20) + "{}", "longer than"),
        (json.dumps(PLAIN | {"spec_version": "1.0"}), "reads 0.x"),
        (json.dumps(PLAIN | {"expected": None}), "either expected or expected_error"),
        (json.dumps(PLAIN | {"raw_output": 3}), "raw_output"),
        (json.dumps(PLAIN), "has the id"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_record_is_named_by_file_and_line(tmp_path, line, cause):
    with pytest.raises(FuzzcallError, match=rf"a\.jsonl:2: .*{cause}"):
        gather([write(tmp_path / "a.jsonl", f"{json.dumps(PLAIN)}\n{line}\n")])


def test_a_record_is_found_by_id(tmp_path):
    file = write(tmp_path / "a.jsonl", f"{json.dumps(PLAIN)}\n{json.dumps(PLAIN | {'id': 'gemma4/b'})}")
    assert find_record(file, "b").id == find_record(file, "gemma4/b").id == "gemma4/b"
    with pytest.raises(FuzzcallError, match="--id"):
        find_record(file, None)


def test_a_later_minor_version_says_how_the_output_ended():
    later = PLAIN | {"spec_version": "0.2", "finish": {"reason": "length", "token": None}, "new": 1}
    record = Record.model_validate(later)
    assert imported_case(record, format_of(record)).raw.truncated
    record = Record.model_validate(later | {"finish": {"reason": "stop", "token": "<turn|>"}})
    assert produce(format_of(record), imported_case(record, format_of(record))).stop_token == "<turn|>"


def test_output_is_well_formed_only_if_its_answer_renders_to_it():
    record = Record.model_validate(PLAIN)
    assert isinstance(imported_case(record, format_of(record)), RenderedCase)
    assert imported_case(record.but(raw_output=record.raw_output + " "), format_of(record)).raw


def test_an_unknown_model_is_unsupported():
    with pytest.raises(UnsupportedError, match="--model"):
        format_of(Record.model_validate(PLAIN | {"models": ["no/body"]}))


def test_stored_ids_go_only_to_the_tokenizer_that_made_them():
    gemma, record = map(Record.model_validate, (PLAIN, BY_ID["gpt-oss/harmony-marker-in-arguments"]))
    assert stored_ids(gemma, format_of(gemma)) is None
    format = format_of(record)
    output = produce(format, imported_case(record, format))
    assert tuple(output.ids) == record.output_token_ids
    assert "".join(map(output.token_text, range(len(output.ids)))) == record.raw_output
    assert stored_ids(record.but(tokenizer=record.tokenizer.but(revision="0" * 40)), format) is None
    for wrong in ((1, 2), (-1,), (1 << 70,)):
        assert stored_ids(record.but(output_token_ids=wrong), format) is None


FUNCTION = {"name": "f", "parameters": SCHEMA}


@pytest.mark.parametrize(
    "data",
    [
        [{"type": "function", "function": FUNCTION}],
        [{"type": "function", **FUNCTION}, {"type": "web_search"}],
        [{"name": "f", "input_schema": SCHEMA}],
        {"jsonrpc": "2.0", "result": {"tools": [{"name": "f", "inputSchema": SCHEMA}]}},
        {"model": "m", "messages": [], "tools": [{"type": "function", "function": FUNCTION}]},
        FUNCTION,
    ],
)
def test_every_kind_of_tools_file_gives_the_same_tool(tmp_path, data):
    box = read_tools(str(write(tmp_path / "t.json", json.dumps(data))), print)
    assert [(tool.name, tool.parameters) for tool in box.tools] == [("f", SCHEMA)]
    assert box.arguments["f"]


def test_a_pydantic_model_is_a_tool(tmp_path):
    source = (
        "from __future__ import annotations\nfrom pydantic import BaseModel\n"
        "class Item(BaseModel):\n    n: int\nclass Order(BaseModel):\n    item: Item\n"
    )
    file = write(tmp_path / "m.py", source)
    box = read_tools(f"{file}:Order", print)
    assert all(
        conforms(box.tools[0].parameters, each) and "n" in each["item"] for each in box.arguments["Order"]
    )
    with pytest.raises(FuzzcallError, match="no pydantic model Nope"):
        read_tools(f"{file}:Nope", print)


@pytest.mark.parametrize("spec", ["vllm", "vllm@0.30.0", "llamacpp@0.3.36", "ollama"])
def test_a_stored_release_is_trusted(spec):
    assert trusted_aim(Aim(engine=spec, format="f"), None, None).engine == spec


@pytest.mark.parametrize(
    "spec", ["vllm@./venv", "vllm@venv", "driver.py", "ollama@1.2", "vllm@1.2/x", "http://example.invalid/v1"]
)
def test_stored_code_and_addresses_need_a_flag(spec):
    with pytest.raises(FuzzcallError, match="--engine"):
        trusted_aim(Aim(engine=spec, format="f"), None, None)
    assert trusted_aim(Aim(engine=spec, format="f"), spec, None).engine == spec


def test_a_stored_plugin_needs_a_flag_and_stays_with_its_engine():
    aim = Aim(engine="vllm", format="f", plugin="theirs.py", tool_parser="p")
    with pytest.raises(FuzzcallError, match="--tool-parser-plugin"):
        trusted_aim(aim, "vllm@0.30.0", None)
    assert trusted_aim(aim, None, "mine.py") == aim.but(plugin="mine.py")
    assert trusted_aim(aim, "sglang", None) == Aim(engine="sglang", format="f")

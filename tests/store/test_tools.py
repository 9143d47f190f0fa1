"""Tools files, in the shapes in which people have them."""

import json
import re
from pathlib import Path

import pytest

from fuzzcall.store.tools import declared_tools, read_tools
from fuzzcall.values.arguments import conforms
from fuzzcall.values.errors import FuzzcallError

FILES = Path(__file__).parents[1] / "data" / "tool-files"
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
GOOD = {"name": "good", "parameters": SCHEMA}


def only_text(arguments):
    return list(arguments) == ["a"] and isinstance(arguments["a"], str)


READ = {
    "bedrock.json": only_text,
    "bfcl-dict.json": lambda each: each.keys() <= {"a"} and type(each.get("a", 0)) in (int, float),
    "dependent.json": lambda each: each.keys() == {"a", "b"},
    "gemini-decl.json": only_text,
    "opt-unicode-pattern.json": lambda each: re.fullmatch(r"[\w.-]+", each.get("a", "x"), re.ASCII),
    "pattern-len.json": lambda each: re.fullmatch("[a-f0-9]{40}", each["a"]),
    "pattern-unicode.json": lambda each: each["a"].isalpha(),
    "schema-key.json": only_text,
    "tools.jsonl": only_text,
    "tools.yaml": lambda each: not each or only_text(each),
    "tuple-items-noschema.json": lambda each: [isinstance(item, str) for item in each["a"]] == [False, True],
}
REFUSED = {"flat-params.json": "t has 'city'", "typo-paramaters.json": "t has the unknown key 'paramaters'"}


def saved(tmp_path, data, name="tools.json"):
    (tmp_path / name).write_text(data if isinstance(data, str) else json.dumps(data), encoding="utf-8")
    return str(tmp_path / name)


def with_value(schema):
    return {"name": "t", "parameters": {**SCHEMA, "properties": {"a": schema}}}


@pytest.mark.parametrize("name", sorted(file.name for file in FILES.iterdir()))
def test_each_sample_is_read_right_or_refused_with_its_cause(name):
    if name in REFUSED:
        with pytest.raises(FuzzcallError, match=REFUSED[name]):
            read_tools(str(FILES / name), pytest.fail)
        return
    drawn = read_tools(str(FILES / name), pytest.fail).arguments["t"]
    assert all(map(READ[name], drawn))
    assert len({repr(each) for each in drawn}) > 5


GEMINI = {"name": "good", "parameters": {**SCHEMA, "type": "OBJECT", "properties": {"a": {"type": "STRING"}}}}
BFCL = {
    "id": "live_1",
    "question": [],
    "function": [{"name": "good", "parameters": SCHEMA | {"type": "dict"}}],
}


@pytest.mark.parametrize(
    "data",
    [
        {"toolConfig": {"tools": [{"toolSpec": {"name": "good", "inputSchema": {"json": SCHEMA}}}]}},
        [{"toolSpec": {"name": "good", "inputSchema": {"json": json.dumps(SCHEMA)}}}],
        {"tools": [{"function_declarations": [GEMINI]}], "toolConfig": {"functionCallingConfig": {}}},
        {"functionDeclarations": [{"name": "good", "parametersJsonSchema": SCHEMA}]},
        [{"type": "function", **GOOD}],
        [{"type": "custom", "name": "good", "input_schema": SCHEMA}],
        f"{json.dumps(BFCL)}\n\n{json.dumps(BFCL)}\n",
    ],
)
def test_every_shape_gives_the_same_tool(tmp_path, data):
    (tool,) = declared_tools(saved(tmp_path, data), pytest.fail)
    assert (tool.name, tool.parameters) == ("good", SCHEMA)


def test_a_dialect_changes_schemas_and_not_the_data_in_them(tmp_path):
    data = {"type": "dict", "default": {"type": "float"}, "properties": {"type": {"type": "any"}}}
    (tool,) = declared_tools(saved(tmp_path, with_value(data)), pytest.fail)
    assert tool.parameters["properties"]["a"] == data | {"type": "object", "properties": {"type": {}}}


def test_yaml_scalars_mean_what_they_do_in_json(tmp_path):
    text = "name: t\nparameters:\n  properties:\n    on: {enum: [no, 12:30, 2024-01-01, 007, 1e3, true, ~]}\n"
    (tool,) = declared_tools(saved(tmp_path, text, "t.YML"), pytest.fail)
    assert tool.parameters == {
        "properties": {"on": {"enum": ["no", "12:30", "2024-01-01", "007", 1000.0, True, None]}}
    }


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        ({"pattern": r"^(?<year>\d{4})-\k<year>$"}, "2020-2020", "2020-2021"),
        ({"pattern": r"^[\p{Lu}\d]+$"}, "É1", "é"),
        ({"pattern": r"^\d+$"}, "12", "12\n"),
        ({"pattern": r"\A(?P<word>a+)\Z"}, "aa", "Aa"),
        ({"pattern": "^sk-[a-z]+$", "minLength": 50}, "sk-" + "a" * 47, "sk-a"),
    ],
)
def test_patterns_are_javascripts_or_else_pythons(tmp_path, schema, right, wrong):
    box = read_tools(saved(tmp_path, with_value({"type": "string", **schema})), pytest.fail)
    assert [conforms(box.tools[0].parameters, {"a": text}) for text in (right, wrong)] == [True, False]


def test_patterns_of_keys_are_javascripts_too():
    schema = {"patternProperties": {r"^\p{L}$": {"type": "integer"}}, "additionalProperties": False}
    assert [conforms(schema, each) for each in ({"é": 1}, {"é": "x"}, {"1": 1})] == [True, False, False]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (3, "tool 1 is not an object"),
        ({"parameters": SCHEMA}, "tool 1 has no 'name'"),
        ({"type": "web_search"}, "web_search is not a function"),
        ({"name": "t", "Parameters": SCHEMA}, "t has the unknown key 'Parameters'"),
        ({"name": "t", "args": SCHEMA}, "t has the unknown key 'args'"),
        ({"name": "t", "parameters": SCHEMA, "schema": {}}, "t has different schemas under parameters and"),
        (
            {"name": "t", "parameters": {"type": "object", "propertes": {}}},
            "t has the unknown key 'propertes'",
        ),
        ({"name": "t", "parameters": {"city": "string"}}, "t has 'city' at the top"),
        ({"name": "t", "parameters": {"type": "string"}}, "t has the 'type' string"),
        (with_value({"type": "text"}), "t has no valid JSON Schema: \\$.properties.a.type"),
        (with_value({"pattern": "("}), "t has no valid JSON Schema: the pattern"),
        (with_value({"$ref": "other.json"}), "other.json of t is not inside"),
        (with_value({"type": "integer", "minimum": 2, "maximum": 1}), "satisfy the schema of t"),
    ],
)
def test_a_bad_tool_is_named_and_costs_only_itself(tmp_path, bad, cause):
    said = []
    box = read_tools(saved(tmp_path, [bad, GOOD]), said.append)
    assert [tool.name for tool in box.tools] == ["good"]
    assert [bool(re.search(cause, line)) for line in (*said, *box.skipped)] == [True, True]
    with pytest.raises(FuzzcallError, match=cause):
        read_tools(saved(tmp_path, [bad]), pytest.fail)


def test_a_damaged_line_or_a_second_tool_of_one_name_costs_only_itself(tmp_path):
    said, text = [], f'{json.dumps(GOOD)}\n{{"name": \n{{"name": "good"}}'
    (tool,) = declared_tools(saved(tmp_path, text, "t.jsonl"), said.append)
    assert tool.parameters == SCHEMA
    assert "t.jsonl:2: not valid JSON" in said[0]
    assert "t.jsonl:3: tool 1: an earlier tool is also named good" in said[1]


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.json", '{"messages": []}', "no tools found"),
        ("t.json", '[\n{"name": "t"}\n{"name": "u"}]', "t.json:3: not valid JSON"),
        ("t.yaml", "- name: t\n parameters: {}", "t.yaml:2: not valid YAML"),
        ("t.yaml", "!!python/object/apply:print [1]", "not valid YAML"),
        ("t.yaml", "&a [*a]", "not YAML that JSON can hold"),
        pytest.param("t.yaml", "[" * 5000, "nested more than", id="deep"),
        pytest.param("t.yaml", ALIASES.replace("x", "x" * 999), "aliases expand", id="aliases"),
    ],
)
def test_a_broken_file_names_its_fault(tmp_path, name, text, cause):
    with pytest.raises(FuzzcallError, match=cause):
        declared_tools(saved(tmp_path, text, name), pytest.fail)

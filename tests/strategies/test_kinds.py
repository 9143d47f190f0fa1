"""The generator produces every kind of input that docs/checks.md lists."""

import json
import re
from itertools import permutations
from random import Random
from typing import get_args

import pytest

from fuzzcall.strategies.deliveries import deliveries
from fuzzcall.strategies.toolbox import shipped_toolboxes
from fuzzcall.values.arguments import conforms, descendants, keys_in
from fuzzcall.values.case import Delivery, EditKind
from tests.strategies.drawn import drawn


@pytest.fixture(scope="module")
def pairs():
    return [
        *filter(None, drawn("qwen3-hermes/qwen3-hybrid", 4000)),
        *filter(None, drawn("qwen3-xml/qwen3.5", 1000)),
        *filter(None, drawn("kimi/k3", 3000)),
    ]


@pytest.fixture(scope="module")
def cases(pairs):
    return [case for case, _ in pairs]


def schemas(case):
    parameters = [tool.parameters for tool in case.request.tools if tool.parameters]
    return [each for root in parameters for each in root.get("properties", {}).values()]


def values(case):
    return [value for call in case.message.calls for value in descendants(call.arguments)]


def strings(case):
    return [value for value in values(case) if isinstance(value, str)]


def keys(case):
    return [key for call in case.message.calls for key in keys_in(call.arguments)]


def names(case):
    return [call.name for call in case.message.calls]


def offered(case):
    return [tool.name for tool in case.request.tools]


def is_recursive(tool):
    definitions = (tool.parameters or {}).get("$defs", {})
    return any(f"#/$defs/{name}" in json.dumps(schema) for name, schema in definitions.items())


SCHEMAS = {
    **{
        word: lambda schema, word=word: word in schema for word in ("$ref", "anyOf", "oneOf", "allOf", "enum")
    },
    "type list": lambda schema: isinstance(schema.get("type"), list),
    "nullable": lambda schema: {"type": "null"} in schema.get("anyOf", ()),
    "untyped": lambda schema: schema.keys() <= {"description"},
    "free-form": lambda schema: schema == {"type": "object"},
}
WORDS = {"dot": r"\.", "hyphen": "-", "space": " ", "leading underscore": "^_", "non-ASCII": r"[^\x00-\x7f]"}
STRINGS = {
    "like a number": r"\A\d+\Z",
    "like a boolean": r"\Atrue\Z",
    "like null": r"\Anull\Z",
    "like an object": r"\A\{.*\}\Z",
    "empty": r"\A\Z",
    "leading whitespace": r"\A\s+\S",
    "trailing whitespace": r"\S\s+\Z",
    "quote": '"',
    "backslash": r"\\",
    "bracket": r"[\]}]",
    "source code": r"def \w+\(",
    "long": r"(?s).{500}",
    "call marker": "</tool_call>",
    "reasoning marker": "</think>",
    "partial marker": r"</tool_call(?!>)",
    "whole call": r"(?s)<tool_call>.*name.*</tool_call>",
}
VALUES = {
    "huge number": lambda value: isinstance(value, int | float) and value > 2**64,
    "tiny number": lambda value: isinstance(value, float) and 0 < value < 1e-6,
    "null": lambda value: value is None,
    "empty array": lambda value: value == [],
    "empty object": lambda value: value == {},
    "nested container": lambda value: isinstance(value, list) and any(isinstance(v, dict) for v in value),
    "bracket at depth": lambda value: (
        isinstance(value, list) and any("}" in v for v in value if type(v) is str)
    ),
    "bracket two levels down": lambda value: re.fullmatch(r'\[\["[^"]*\][^"]*"\]\]', json.dumps(value)),
}
CASES = {
    "recursive schema": lambda case: any(map(is_recursive, case.request.tools)),
    "no parameters": lambda case: any(tool.parameters is None for tool in case.request.tools),
    "a name that begins another": lambda case: any(
        b.startswith(a) for a, b in permutations(offered(case), 2)
    ),
    "key `name`": lambda case: "name" in keys(case),
    "key `arguments`": lambda case: "arguments" in keys(case),
    "the same tool twice": lambda case: len(set(names(case))) < len(names(case)),
    "not the first tool": lambda case: names(case) and offered(case) and offered(case)[0] not in names(case),
    "dozens of strings": lambda case: len(strings(case)) >= 24,
    "marker in a key": lambda case: any("tool_call>" in key for key in keys(case)),
    "marker in content": lambda case: "tool_call>" in case.message.content,
    "marker in reasoning": lambda case: "tool_call>" in case.message.reasoning,
    "partial marker in content": lambda case: re.search("</?to(?!ol_call>)", case.message.content),
    "an answer like a call": lambda case: not names(case) and case.message.content.startswith('{"'),
    "thinking on": lambda case: case.request.thinking is True,
    "thinking off": lambda case: case.request.thinking is False,
    "no tools": lambda case: not case.request.tools,
    **{
        f"tool_choice {choice}": lambda case, choice=choice: case.request.tool_choice == choice
        for choice in ("auto", "none", "required", "named")
    },
    "earlier turns": lambda case: case.request.history,
    "stop string": lambda case: case.request.stop,
    "several choices": lambda case: case.request.n > 1,
    "next turn": lambda case: case.request.follow_up,
}


@pytest.mark.parametrize("kind", SCHEMAS)
def test_schemas(cases, kind):
    assert any(SCHEMAS[kind](schema) for case in cases for schema in schemas(case))


@pytest.mark.parametrize("kind", WORDS)
@pytest.mark.parametrize("words", [names, keys])
def test_names_and_keys(cases, words, kind):
    assert any(re.search(WORDS[kind], word) for case in cases for word in words(case))


@pytest.mark.parametrize("kind", STRINGS)
def test_strings(cases, kind):
    assert any(re.search(STRINGS[kind], text) for case in cases for text in strings(case))


@pytest.mark.parametrize("kind", VALUES)
def test_values(cases, kind):
    assert any(VALUES[kind](value) for case in cases for value in values(case))


@pytest.mark.parametrize("kind", CASES)
def test_cases(cases, kind):
    assert any(map(CASES[kind], cases))


def test_every_shipped_tool_set_is_offered(cases):
    for box in shipped_toolboxes():
        assert any(case.request.tools == box.tools for case in cases)


def test_arguments_fit_their_schema(cases):
    for case in cases:
        parameters = {tool.name: tool.parameters for tool in case.request.tools}
        assert all(conforms(parameters.get(call.name), call.arguments) for call in case.message.calls)


def test_a_character_is_split_over_tokens(pairs):
    assert any(len(set(output.ends)) < len(output.ends) for _, output in pairs)


def test_thinking_is_prefilled(pairs):
    prompts = (output.format.prompt(case.request) for case, output in pairs[::-1] if case.message.reasoning)
    assert any(prompt.endswith("<think>\n") for prompt in prompts)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_quoted_marker_is_one_token_or_text(pairs, as_text):
    assert any(
        as_text == (output.ids.count(output.format.added_tokens["</tool_call>"]) == len(case.message.calls))
        for case, output in pairs
        if any("</tool_call>" in text for text in strings(case))
    )


@pytest.mark.parametrize("kind", get_args(EditKind))
def test_deviations(pairs, kind):
    edited = [output for case, output in pairs if any(edit.kind == kind for edit in case.edits)]
    assert edited
    assert all(output.text != output.layout.text and not output.well_formed for output in edited)


@pytest.mark.parametrize(
    ("kind", "marker"),
    [
        ("drop", "<tool_call>"),
        ("drop", "</tool_call>"),
        ("double", "<tool_call>"),
        ("double", "</tool_call>"),
        ("damage", "<function="),
        ("damage", "</parameter>"),
        ("drop", "</think>"),
    ],
)
def test_openers_and_closers_deviate(cases, kind, marker):
    assert (kind, marker) in {(edit.kind, edit.marker) for case in cases for edit in case.edits}


def test_deliveries(pairs):
    output = next(output for _, output in pairs if output.well_formed and 10 < len(output.ids) < 40)
    rng, inner = Random(0), set(range(1, len(output.ids)))
    sets = [list(deliveries(rng, output, Delivery(), groups_tokens=True)) for _ in range(2000)]
    every = [delivery for each in sets for delivery in each]
    assert {None, ()} <= {delivery.splits for delivery in every}
    assert any(2 < len(delivery.splits or ()) < len(inner) / 2 for delivery in every)
    assert {delivery.stop_with_last for delivery in every} == {False, True}
    assert any({(split,) for split in inner} <= {delivery.splits for delivery in each} for each in sets)
    assert any(inner <= {delivery.cut for delivery in each} for each in sets)


def test_tokens_are_never_grouped_for_an_engine_that_cannot(pairs):
    rng = Random(0)
    for _, output in pairs[:500]:
        for delivery in deliveries(rng, output, Delivery(), groups_tokens=False):
            assert (delivery.splits, delivery.stop_with_last) == (None, False)

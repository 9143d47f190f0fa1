"""A `$ref` in the schema, with a union in the schema and a string that looks like another type, changes an argument's type (gemma4/gemma4, transformers 5.27.1)."""

import json

from transformers.cli.serving import utils
from transformers.utils.chat_parsing import ResponseParser

DELTAS = ['<|tool_call>call:f{a:<|"|>None<|"|>}<tool_call|><|tool_response>']
TOOLS = [{'type': 'function',
          'function': {'name': 'f',
                       'description': '',
                       'parameters': {'type': 'object',
                                      'properties': {'a': {'anyOf': [{'$ref': '#/$defs/Part'},
                                                                     {'type': 'null'}]}},
                                      '$defs': {'Part': {'type': 'string'}}}}}]
PROMPT = '<turn|>\n<|turn>model\n<|channel>thought\n<channel|>'
[TEMPLATE] = (each for types, each in utils._RESPONSE_TEMPLATE_FALLBACKS.items() if 'gemma4' in types)


def unstreamed():
    parser = ResponseParser(TEMPLATE, PROMPT, tools=TOOLS)
    parser.feed("".join(DELTAS))
    message, _ = parser.finalize()
    calls = map(utils._normalize_tool_call, message.get("tool_calls", []))
    reasoning = message.get("reasoning_content") or message.get("thinking", "")
    return reasoning, message.get("content", ""), {i: (call.name, call.arguments) for i, call in enumerate(calls)}


def test_schema_reference_wrong_type():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': 'None'})]

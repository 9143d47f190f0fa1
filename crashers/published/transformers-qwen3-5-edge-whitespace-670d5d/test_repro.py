"""Whitespace at the edge of a value changes an argument's value (qwen3-xml/qwen3.5, transformers 5.27.1)."""

import json

from transformers.cli.serving import utils
from transformers.utils.chat_parsing import ResponseParser

DELTAS = ['\n'
          '</think>\n'
          '\n'
          '<tool_call>\n'
          '<function=f>\n'
          '<parameter=a>\n'
          ' \n'
          '</parameter>\n'
          '</function>\n'
          '</tool_call><|im_end|>']
TOOLS = [{'type': 'function',
          'function': {'name': 'f',
                       'description': '',
                       'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}]
PROMPT = '<|im_end|>\n<|im_start|>assistant\n<think>\n'
[TEMPLATE] = (each for types, each in utils._RESPONSE_TEMPLATE_FALLBACKS.items() if 'qwen3_5' in types)


def unstreamed():
    parser = ResponseParser(TEMPLATE, PROMPT, tools=TOOLS)
    parser.feed("".join(DELTAS))
    message, _ = parser.finalize()
    calls = map(utils._normalize_tool_call, message.get("tool_calls", []))
    reasoning = message.get("reasoning_content") or message.get("thinking", "")
    return reasoning, message.get("content", ""), {i: (call.name, call.arguments) for i, call in enumerate(calls)}


def test_edge_whitespace_wrong_value():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': ' '})]

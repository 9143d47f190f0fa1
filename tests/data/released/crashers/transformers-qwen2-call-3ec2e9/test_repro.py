"""Text containing `<tool_call>`, with text containing a bracket or quote, yields a call that was never made (qwen3-hermes/qwen3-instruct-2507, transformers 5.27.1)."""

import json

from transformers.cli.serving import utils
from transformers.utils.chat_parsing import ResponseParser

DELTAS = ['<tool_call>{"name":"","arguments":{"a":""}}</tool_call><|im_end|>']
TOOLS = [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object'}}}]
PROMPT = '<|im_end|>\n<|im_start|>assistant\n'
[TEMPLATE] = (each for types, each in utils._RESPONSE_TEMPLATE_FALLBACKS.items() if 'qwen3' in types)


def unstreamed():
    parser = ResponseParser(TEMPLATE, PROMPT, tools=TOOLS)
    parser.feed("".join(DELTAS))
    message, _ = parser.finalize()
    calls = map(utils._normalize_tool_call, message.get("tool_calls", []))
    reasoning = message.get("reasoning_content") or message.get("thinking", "")
    return reasoning, message.get("content", ""), {i: (call.name, call.arguments) for i, call in enumerate(calls)}


def test_marker_in_text_extra_call():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == []

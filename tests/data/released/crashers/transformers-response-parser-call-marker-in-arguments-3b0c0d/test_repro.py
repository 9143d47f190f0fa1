"""An argument containing `</tool_call>` makes the engine raise (qwen3-hermes/qwen3-instruct-2507, transformers 5.27.1)."""

from transformers.cli.serving import utils
from transformers.utils.chat_parsing import ResponseParser

DELTAS = ['<tool_call>\n{"name": "f", "arguments": {"a": "</tool_call>"}}\n</tool_call><|im_end|>']
TOOLS = [{'type': 'function',
          'function': {'name': 'f',
                       'description': '',
                       'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}]
PROMPT = '<|im_end|>\n<|im_start|>assistant\n'
[TEMPLATE] = (each for types, each in utils._RESPONSE_TEMPLATE_FALLBACKS.items() if 'qwen3' in types)


def unstreamed():
    parser = ResponseParser(TEMPLATE, PROMPT, tools=TOOLS)
    parser.feed("".join(DELTAS))
    message, _ = parser.finalize()
    calls = map(utils._normalize_tool_call, message.get("tool_calls", []))
    reasoning = message.get("reasoning_content") or message.get("thinking", "")
    return reasoning, message.get("content", ""), {i: (call.name, call.arguments) for i, call in enumerate(calls)}


def test_call_marker_in_arguments_raised():
    unstreamed()  # It must not raise.

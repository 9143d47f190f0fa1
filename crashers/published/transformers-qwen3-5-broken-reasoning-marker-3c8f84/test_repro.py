"""A missing or damaged `</think>` yields a silently empty turn (qwen3-xml/qwen3.5, transformers 5.27.1)."""

from transformers.cli.serving import utils
from transformers.utils.chat_parsing import ResponseParser

DELTAS = ['\n'
          '\n'
          '\n'
          '<tool_call>\n'
          '<function=f>\n'
          '<parameter=a>\n'
          'x\n'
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


def test_broken_reasoning_marker_empty_turn():
    reasoning, content, calls = unstreamed()
    assert calls or content.strip()

"""A missing or damaged `<channel|>` yields a silently empty turn (gemma4/gemma4, transformers 5.27.1)."""

from transformers.cli.serving import utils
from transformers.utils.chat_parsing import ResponseParser

DELTAS = ['<|channel>thought\nx\n<|tool_call>call:f{a:<|"|>x<|"|>}<tool_call|><|tool_response>']
TOOLS = [{'type': 'function',
          'function': {'name': 'f',
                       'description': '',
                       'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}]
PROMPT = '<turn|>\n<|turn>model\n'
[TEMPLATE] = (each for types, each in utils._RESPONSE_TEMPLATE_FALLBACKS.items() if 'gemma4' in types)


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

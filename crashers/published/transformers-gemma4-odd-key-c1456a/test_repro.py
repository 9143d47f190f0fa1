"""A key that is not a plain word makes the engine raise (gemma4/gemma4, transformers 5.27.1)."""

from transformers.cli.serving import utils
from transformers.utils.chat_parsing import ResponseParser

DELTAS = ['<|tool_call>call:f{a.b:<|"|>x<|"|>}<tool_call|><|tool_response>']
TOOLS = [{'type': 'function',
          'function': {'name': 'f',
                       'description': '',
                       'parameters': {'type': 'object', 'properties': {'a.b': {'type': 'string'}}}}}]
PROMPT = '<turn|>\n<|turn>model\n<|channel>thought\n<channel|>'
[TEMPLATE] = (each for types, each in utils._RESPONSE_TEMPLATE_FALLBACKS.items() if 'gemma4' in types)


def unstreamed():
    parser = ResponseParser(TEMPLATE, PROMPT, tools=TOOLS)
    parser.feed("".join(DELTAS))
    message, _ = parser.finalize()
    calls = map(utils._normalize_tool_call, message.get("tool_calls", []))
    reasoning = message.get("reasoning_content") or message.get("thinking", "")
    return reasoning, message.get("content", ""), {i: (call.name, call.arguments) for i, call in enumerate(calls)}


def test_odd_key_raised():
    unstreamed()  # It must not raise.

"""A missing or damaged `</tool_call>` yields a silently empty turn (qwen3-hermes/qwen2.5, sglang 1.0.1)."""

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser

DELTAS = ['<tool_call>\n{"name": "f", "arguments": {"a": "x"}}\n']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = "", "".join(DELTAS)
    parser = FunctionCallParser(REQUEST.tools, 'qwen')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_broken_call_closer_empty_turn():
    reasoning, content, calls = unstreamed()
    assert calls or content.strip()

"""Output cut by the length limit, with a second call, loses a call (hermes/3, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser

DELTAS = ['<tool_call>\n{"name": "f", "arguments": {"a": "x"}}\n</tool_call>\n<tool_call>\n']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = "", "".join(DELTAS)
    parser = FunctionCallParser(REQUEST.tools, 'hermes')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_cut_lost_call():
    reasoning, content, calls = unstreamed()
    finished = list(calls.values())[:1]
    assert [(name, json.loads(arguments)) for name, arguments in finished] == [('f', {'a': 'x'})]

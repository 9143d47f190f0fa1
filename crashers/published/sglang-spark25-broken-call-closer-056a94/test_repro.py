"""A missing or damaged `</tool_call>`, with a second call, loses or renames an argument (spark/2.5, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['x</think><tool_call>f<arg_key>a</arg_key><arg_value>x</arg_value><tool_call>g<arg_key>b</arg_key><arg_value>x</arg_value></tool_call>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}},
                  {'type': 'function',
                   'function': {'name': 'g',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'b': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('qwen3', False, True, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'spark25')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_broken_call_closer_wrong_keys():
    reasoning, content, calls = unstreamed()
    parsed, meant = [(name, json.loads(arguments)) for name, arguments in calls.values()], [('f', {'a': 'x'}), ('g', {'b': 'x'})]
    assert all(parsed.count(call) <= meant.count(call) for call in parsed)  # Rejecting a call is fine.

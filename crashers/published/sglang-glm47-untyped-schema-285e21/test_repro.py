"""A value with no declared type, with a string that looks like another type, yields arguments that are not a JSON object (glm/glm47, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['<tool_call>f<arg_key>a</arg_key><arg_value>NaN</arg_value></tool_call>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object'}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'enable_thinking': False}}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('glm45', False, False, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'glm47')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_untyped_schema_invalid_arguments():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': 'NaN'})]

"""An argument containing `</function>`, with a key that is not a plain word, changes an argument's value (minicpm5/1b, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['\n</think>\n\n<function name="f"><param name="a</function>">x</param></function>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object',
                                               'properties': {'a</function>': {'type': 'string'}}}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'enable_thinking': True}}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('qwen3', False, True, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'minicpm5')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_call_marker_in_arguments_wrong_value():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a</function>': 'x'})]

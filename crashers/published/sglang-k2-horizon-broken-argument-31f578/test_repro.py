"""A missing or damaged `</ifm|arg_value>`, with a second argument and a number, loses or renames an argument (k2-horizon/k2-horizon, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['x</ifm|think><ifm|tool_calls>\n'
          '<ifm|tool_call>f\n'
          '<ifm|arg_key>a</ifm|arg_key>\n'
          '<ifm|arg_value>1\n'
          '<ifm|arg_key>b</ifm|arg_key>\n'
          '<ifm|arg_value>x</ifm|arg_value>\n'
          '</ifm|tool_call>\n'
          '</ifm|tool_calls>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object',
                                               'properties': {'a': {'type': 'integer'},
                                                              'b': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('k2_horizon', False, True, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'k2_horizon')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_broken_argument_closer_wrong_keys():
    reasoning, content, calls = unstreamed()
    parsed, meant = [(name, json.loads(arguments)) for name, arguments in calls.values()], [('f', {'a': 1, 'b': 'x'})]
    assert all(parsed.count(call) <= meant.count(call) for call in parsed)  # Rejecting a call is fine.

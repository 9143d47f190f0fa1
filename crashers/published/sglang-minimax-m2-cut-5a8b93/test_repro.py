"""Output cut by the length limit, with a second call, loses a call (minimax/m2, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['x\n'
          '</think>\n'
          '\n'
          '\n'
          '<minimax:tool_call>\n'
          '<invoke name="f">\n'
          '<parameter name="a">x</parameter>\n'
          '</invoke>\n'
          '<invoke name="f">\n'
          '<parameter']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('minimax', False, True, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'minimax-m2')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_cut_lost_call():
    reasoning, content, calls = unstreamed()
    finished = list(calls.values())[:1]
    assert [(name, json.loads(arguments)) for name, arguments in finished] == [('f', {'a': 'x'})]

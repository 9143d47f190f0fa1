"""Output cut by the length limit, with a second call, loses a call (deepseek/v32, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['\n'
          '\n'
          '<｜DSML｜function_calls>\n'
          '<｜DSML｜invoke name="f">\n'
          '<｜DSML｜parameter name="a" string="true">x</｜DSML｜parameter>\n'
          '</｜DSML｜invoke>\n'
          '<｜DSML｜invoke name="f">\n'
          '<｜DSML｜parameter name="a" string="true">x</']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'thinking': False, 'enable_thinking': False}}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('deepseek-v3', False, False, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'deepseekv32')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_cut_lost_call():
    reasoning, content, calls = unstreamed()
    finished = list(calls.values())[:1]
    assert [(name, json.loads(arguments)) for name, arguments in finished] == [('f', {'a': 'x'})]

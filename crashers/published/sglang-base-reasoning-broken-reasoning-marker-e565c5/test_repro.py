"""A missing or damaged `</think>` yields a silently empty turn (deepseek/v32, sglang 1.0.1)."""

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['\n'
          '\n'
          '<｜DSML｜function_calls>\n'
          '<｜DSML｜invoke name="f">\n'
          '<｜DSML｜parameter name="a" string="true">x</｜DSML｜parameter>\n'
          '</｜DSML｜invoke>\n'
          '</｜DSML｜function_calls>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'thinking': True, 'enable_thinking': True}}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('deepseek-v3', False, True, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'deepseekv32')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_broken_reasoning_marker_empty_turn():
    reasoning, content, calls = unstreamed()
    assert calls or content.strip()

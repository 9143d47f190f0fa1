"""A string in other quotes yields a silently empty turn (cohere/moe, sglang 1.0.1)."""

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['x<|END_THINKING|><|START_ACTION|>[\n'
          '    {"tool_call_id": "0", "tool_name": "f", "parameters": {"a": \'x\'}}\n'
          ']<|END_ACTION|>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('cohere_command4', False, True, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'cohere_command4')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_other_quotes_empty_turn():
    reasoning, content, calls = unstreamed()
    assert calls or content.strip()

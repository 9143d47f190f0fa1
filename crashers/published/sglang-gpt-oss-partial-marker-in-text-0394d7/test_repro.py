"""Text containing `<|`, with reasoning, mixes up reasoning and content (gpt-oss/harmony-recipient-first, sglang 1.0.1)."""

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['<|channel|>analysis<|message|><|<|end|><|start|>assistant<|channel|>final<|message|>x']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object'}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('gpt-oss', False, True, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'gpt-oss')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_partial_marker_in_text_moved_text():
    reasoning, content, calls = unstreamed()
    assert reasoning.strip() == '<|'
    assert content.strip() == 'x'

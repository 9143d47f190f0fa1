"""Text containing `<` loses text (nemotron/3-super, sglang 1.0.1)."""

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['<']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object'}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'enable_thinking': False}}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def streamed():
    thought = ReasoningParser('nemotron_3', True, False, REQUEST, tool_call_parser_active=True)
    parts = [*map(thought.parse_stream_chunk, DELTAS), thought.parse_stream_end()]
    reasoning, texts = "".join(part[0] or "" for part in parts), [part[1] for part in parts if part[1]]
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'qwen3_coder'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_partial_marker_in_text_lost_text():
    reasoning, content, calls = streamed()
    assert reasoning.strip() == ''
    assert content.strip() == '<'

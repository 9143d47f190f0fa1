"""Text containing `<` loses text (qwen3-hermes/qwen2.5, sglang 1.0.1)."""

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser

DELTAS = ['<']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object'}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def streamed():
    reasoning, texts = "", DELTAS
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'qwen'), "", {}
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

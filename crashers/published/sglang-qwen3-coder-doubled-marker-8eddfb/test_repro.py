"""A doubled `</function>` yields arguments that are not a JSON object (qwen3-xml/qwen3-coder, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser

DELTAS = ['<tool_call>', '\n', '<', 'function', '=f', '>\n', '<p', 'ar', 'a', 'm', 'et', 'er', '=a', '>\n',
          'x', '\n', '</', 'parameter', '>\n', '</', 'function', '></', 'function', '>\n', '</tool_call>']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def streamed():
    reasoning, texts = "", DELTAS
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'qwen3_coder'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_doubled_marker_invalid_arguments():
    reasoning, content, calls = streamed()
    parsed, meant = [(name, json.loads(arguments)) for name, arguments in calls.values()], [('f', {'a': 'x'})]
    assert all(parsed.count(call) <= meant.count(call) for call in parsed)  # Rejecting a call is fine.

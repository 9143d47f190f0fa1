"""A second call loses a call (mistral/v3, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser

DELTAS = ['[TOOL_CALLS]', ' [', '{"', 'name', '":', ' "', 'f', '",', ' "', 'arguments', '":', ' {"', 'a',
          '":', ' "', 'x', '"', '}},', ' {"', 'name', '":', ' "', 'f', '",', ' "', 'arguments', '":', ' {"',
          'a', '":', ' "', 'x', '"', '}}', ']']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def streamed():
    reasoning, texts = "", DELTAS
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'mistral'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_parallel_calls_lost_call():
    reasoning, content, calls = streamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': 'x'}), ('f', {'a': 'x'})]

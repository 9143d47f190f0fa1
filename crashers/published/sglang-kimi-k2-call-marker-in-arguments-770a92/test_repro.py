"""An argument containing `<|tool_call_end|>` yields arguments that are not a JSON object (kimi/k2-instruct, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser

DELTAS = ['<|tool_calls_section_begin|>', '<|tool_call_begin|>', 'functions', '.f', ':', '0',
          '<|tool_call_argument_begin|>', '{"', 'a', '":', ' "', '<|tool_call_end|>', '"}',
          '<|tool_call_end|>', '<|tool_calls_section_end|>']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def streamed():
    reasoning, texts = "", DELTAS
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'kimi_k2'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_call_marker_in_arguments_invalid_arguments():
    reasoning, content, calls = streamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': '<|tool_call_end|>'})]

"""A tool name that is not a plain word loses a call (gpt-oss/harmony, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['<|channel|>', 'comment', 'ary', ' to', '=', 'functions', '.f', '.g', ' ', '<|constrain|>', 'json',
          '<|message|>', '{"', 'a', '":', ' "', 'x', '"}', '<|call|>']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f.g',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def streamed():
    thought = ReasoningParser('gpt-oss', True, True, REQUEST, tool_call_parser_active=True)
    parts = [*map(thought.parse_stream_chunk, DELTAS), thought.parse_stream_end()]
    reasoning, texts = "".join(part[0] or "" for part in parts), [part[1] for part in parts if part[1]]
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'gpt-oss'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_odd_name_lost_call():
    reasoning, content, calls = streamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f.g', {'a': 'x'})]

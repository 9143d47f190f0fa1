"""A missing or damaged `<|sep|>`, with a second call, changes an argument's value (kimi/k3, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['<|close|>think', '<|sep|>', '<|open|>', 'response', '<|sep|>', '<|close|>response', '<|sep|>', '<|open|>', 'tools', '<|sep|>', '<|open|>', 'call', ' tool', '="', 'f', '"', ' index', '="', '1', '"', '<|sep|>', '<|open|>', 'argument', ' key', '="', 'a', '"', ' type', '="', 'string', '"', '<|sep|>', 'x', '<|close|>argument', '<|close|>call', '<|sep|>', '<|open|>', 'call', ' tool', '="', 'f', '"', ' index', '="', '2', '"', '<|sep|>', '<|open|>', 'argument', ' key', '="', 'a', '"', ' type', '="', 'string', '"', '<|sep|>', 'x', '<|close|>argument', '<|sep|>', '<|close|>call', '<|sep|>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def streamed():
    thought = ReasoningParser('kimi_k3', True, True, REQUEST, tool_call_parser_active=True)
    parts = [*map(thought.parse_stream_chunk, DELTAS), thought.parse_stream_end()]
    reasoning, texts = "".join(part[0] or "" for part in parts), [part[1] for part in parts if part[1]]
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'kimi_k3'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_broken_argument_closer_wrong_value():
    reasoning, content, calls = streamed()
    parsed, meant = [(name, json.loads(arguments)) for name, arguments in calls.values()], [('f', {'a': 'x'}), ('f', {'a': 'x'})]
    assert all(parsed.count(call) <= meant.count(call) for call in parsed)  # Rejecting a call is fine.

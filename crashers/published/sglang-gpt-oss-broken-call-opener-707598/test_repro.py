"""A missing or damaged `<|start|>` gives other calls streamed than whole (gpt-oss/harmony, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['<|channel|>', 'analysis', '<|message|>', 'x', '<|end|>', 'assistant', '<|channel|>', 'comment', 'ary', ' to', '=', 'functions', '.f', ' ', '<|constrain|>', 'json', '<|message|>', '{"', 'a', '":', ' "', 'x', '"}', '<|call|>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('gpt-oss', False, True, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'gpt-oss')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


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


def test_broken_call_opener_calls_disagree():
    stream, whole = (list(calls.values()) for *_, calls in (streamed(), unstreamed()))
    assert [(f, json.loads(a)) for f, a in stream] == [(f, json.loads(a)) for f, a in whole]

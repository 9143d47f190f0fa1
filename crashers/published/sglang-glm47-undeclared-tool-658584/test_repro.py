"""A call to an undeclared tool gives other calls streamed than whole (glm/glm47, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['<tool_call>', 'un', 'de', 'c', 'l', 'ar', 'ed', '<arg_key>', 'a', '</arg_key>', '<arg_value>', 'x', '</arg_value>', '</tool_call>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'g', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto', 'chat_template_kwargs': {'enable_thinking': False}}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = ReasoningParser('glm45', False, False, REQUEST, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'glm47')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def streamed():
    thought = ReasoningParser('glm45', True, False, REQUEST, tool_call_parser_active=True)
    parts = [*map(thought.parse_stream_chunk, DELTAS), thought.parse_stream_end()]
    reasoning, texts = "".join(part[0] or "" for part in parts), [part[1] for part in parts if part[1]]
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'glm47'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_undeclared_tool_calls_disagree():
    stream, whole = (list(calls.values()) for *_, calls in (streamed(), unstreamed()))
    assert [(f, json.loads(a)) for f, a in stream] == [(f, json.loads(a)) for f, a in whole]

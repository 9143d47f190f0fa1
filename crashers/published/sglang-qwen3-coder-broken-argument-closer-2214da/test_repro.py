"""A missing or damaged `</parameter>` gives other calls streamed than whole (qwen3-xml/qwen3-coder, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser

DELTAS = ['<tool_call>', '\n', '<', 'function', '=f', '>\n', '<p', 'ar', 'a', 'm', 'et', 'er', '=a', '>\n',
          'x', '\n\n', '</', 'function', '>\n', '</tool_call>']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def unstreamed():
    reasoning, content = "", "".join(DELTAS)
    parser = FunctionCallParser(REQUEST.tools, 'qwen3_coder')
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def streamed():
    reasoning, texts = "", DELTAS
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'qwen3_coder'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_broken_argument_closer_calls_disagree():
    stream, whole = (list(calls.values()) for *_, calls in (streamed(), unstreamed()))
    assert [(f, json.loads(a)) for f, a in stream] == [(f, json.loads(a)) for f, a in whole]

"""A `$ref` in the schema, with a union in the schema, yields arguments that are not a JSON object (glm/glm45, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

DELTAS = ['\n', '<think>', '</think>', '\n', '<tool_call>', 'f', '\n', '<arg_key>', 'a', '</arg_key>', '\n',
          '<arg_value>', 'x', '</arg_value>', '\n', '</tool_call>']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object',
                                               'properties': {'a': {'anyOf': [{'$ref': '#/$defs/Part'},
                                                                              {'type': 'null'}]}},
                                               '$defs': {'Part': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)


def streamed():
    thought = ReasoningParser('glm45', True, True, REQUEST, tool_call_parser_active=True)
    parts = [*map(thought.parse_stream_chunk, DELTAS), thought.parse_stream_end()]
    reasoning, texts = "".join(part[0] or "" for part in parts), [part[1] for part in parts if part[1]]
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'glm'), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_schema_reference_invalid_arguments():
    reasoning, content, calls = streamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': 'x'})]

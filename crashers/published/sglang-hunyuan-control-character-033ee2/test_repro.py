"""A newline or control character in a value yields arguments that are not a JSON object (hunyuan/hy3, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser
from transformers import AutoTokenizer

DELTAS = ['<tool_calls:opensource>', '\n', '<tool_call:opensource>', 'f', '<tool_sep:opensource>', '\n',
          '<arg_key:opensource>', 'a', '</arg_key:opensource>', '\n', '<arg_value:opensource>', '\x1b',
          '</arg_value:opensource>', '\n', '</tool_call:opensource>', '\n', '</tool_calls:opensource>']
BODY = {'stream': True,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'reasoning_effort': 'no_think'}}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)
TOKENIZER = AutoTokenizer.from_pretrained('tencent/Hy3')


def streamed():
    thought = ReasoningParser('hunyuan', True, False, REQUEST, TOKENIZER, tool_call_parser_active=True)
    parts = [*map(thought.parse_stream_chunk, DELTAS), thought.parse_stream_end()]
    reasoning, texts = "".join(part[0] or "" for part in parts), [part[1] for part in parts if part[1]]
    parser, content, calls = FunctionCallParser(REQUEST.tools, 'hunyuan', TOKENIZER), "", {}
    for text, pieces in [*map(parser.parse_stream_chunk, texts), parser.parse_stream_end()]:
        content += text or ""
        for piece in pieces:
            name, arguments = calls.get(piece.tool_index, ("", ""))
            calls[piece.tool_index] = name + (piece.name or ""), arguments + (piece.parameters or "")
    return reasoning, content, calls


def test_control_character_invalid_arguments():
    reasoning, content, calls = streamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': '\x1b'})]

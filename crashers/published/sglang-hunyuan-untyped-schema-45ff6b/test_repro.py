"""A `$ref` in the schema, with a union in the schema and a number, changes an argument's type (hunyuan/hy3, sglang 1.0.1)."""

import json

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser
from transformers import AutoTokenizer

DELTAS = ['<tool_calls:opensource>\n'
          '<tool_call:opensource>f<tool_sep:opensource>\n'
          '<arg_key:opensource>a</arg_key:opensource>\n'
          '<arg_value:opensource>1</arg_value:opensource>\n'
          '</tool_call:opensource>\n'
          '</tool_calls:opensource>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object',
                                               'properties': {'a': {'anyOf': [{'$ref': '#/$defs/Part'},
                                                                              {'type': 'null'}]}},
                                               '$defs': {'Part': {'type': 'integer'}}}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'reasoning_effort': 'no_think'}}
REQUEST = ChatCompletionRequest(messages=[{"role": "user", "content": "Hi"}], **BODY)
TOKENIZER = AutoTokenizer.from_pretrained('tencent/Hy3')


def unstreamed():
    reasoning, content = ReasoningParser('hunyuan', False, False, REQUEST, TOKENIZER, tool_call_parser_active=True).parse_non_stream("".join(DELTAS))
    parser = FunctionCallParser(REQUEST.tools, 'hunyuan', TOKENIZER)
    content, calls = parser.parse_non_stream(content) if parser.has_tool_call(content) else (content, [])
    return reasoning or "", content or "", {i: (call.name, call.parameters) for i, call in enumerate(calls)}


def test_schema_reference_wrong_type():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': 1})]

"""A `$ref` in the schema, with a union in the schema and a number, changes an argument's type (hunyuan/hy3, vllm 0.36.0)."""

import json

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager
from vllm.tokenizers import get_tokenizer

DELTAS = ['<tool_calls:opensource>\n<tool_call:opensource>f<tool_sep:opensource>\n<arg_key:opensource>a</arg_key:opensource>\n<arg_value:opensource>1</arg_value:opensource>\n</tool_call:opensource>\n</tool_calls:opensource><｜hy_eos:opensource｜>']
BODY = {'stream': False, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'anyOf': [{'$ref': '#/$defs/Part'}, {'type': 'null'}]}}, '$defs': {'Part': {'type': 'integer'}}}}}], 'tool_choice': 'auto', 'chat_template_kwargs': {'reasoning_effort': 'no_think'}}
TOKENIZER = get_tokenizer('tencent/Hy3')
Parser = ParserManager.get_parser('hy_v3', 'hy_v3', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<｜hy_Assistant:opensource｜><think:opensource></think:opensource>', add_special_tokens=False), [TOKENIZER.encode(delta, add_special_tokens=False) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<｜hy_eos:opensource｜>') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_schema_reference_wrong_type():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': 1})]

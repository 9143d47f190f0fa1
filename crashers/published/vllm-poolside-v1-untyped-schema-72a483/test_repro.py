"""A value with no declared type, with a string that looks like another type, yields arguments that are not a JSON object (laguna/xs-2.1, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['<tool_call>f<arg_key>a</arg_key><arg_value>NaN</arg_value></tool_call></assistant>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object'}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'enable_thinking': False}}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['</assistant>'])
TOKENIZER.add_tokens(['<assistant>', '<think>', '</think>', '<tool_call>', '</tool_call>'])
Parser = ParserManager.get_parser('poolside_v1', 'poolside_v1', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('</user>\n<assistant></think>'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('</assistant>') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_untyped_schema_invalid_arguments():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': 'NaN'})]

"""Whitespace at the edge of a value, with a non-ASCII character in a value, changes an argument's value (olmo3/instruct, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['<function_calls>f(a="\u2028")</function_calls><|endoftext|>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|endoftext|>', '<|im_end|>', '<|im_start|>'])
TOKENIZER.add_tokens(['<function_calls>', '</function_calls>'])
Parser = ParserManager.get_parser('olmo3', None, enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|im_end|>\n<|im_start|>assistant\n'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|endoftext|>') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_edge_whitespace_wrong_value():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': '\u2028'})]

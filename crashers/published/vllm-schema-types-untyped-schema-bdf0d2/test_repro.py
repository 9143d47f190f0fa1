"""A value with no declared type, with a number, changes an argument's type (llama/llama3-json, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['{"name": "g", "parameters": {"a": 1}}<|eot_id|>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'g',
                                'description': '',
                                'parameters': {'type': 'object',
                                               'properties': {'a': {'description': 'Anything.'}}}}}],
        'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|eot_id|>', '<|start_header_id|>', '<|end_header_id|>', '<|python_tag|>'])
Parser = ParserManager.get_parser('llama3_json', None, enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|eot_id|>') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_untyped_schema_wrong_type():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('g', {'a': 1})]

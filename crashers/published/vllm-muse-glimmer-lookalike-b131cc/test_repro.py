"""A string that looks like another type yields arguments that are not a JSON object (muse/glimmer, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = [' to=f<|message|><atem:function_calls>\n'
          '<atem:invoke name="f">\n'
          '<atem:parameter name="a">NaN</atem:parameter>\n'
          '</atem:invoke>\n'
          '</atem:function_calls><|eot|>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|eot|>', '<|start|>', '<|message|>', '<|eom|>'])
Parser = ParserManager.get_parser('muse_glimmer', 'muse_glimmer', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|eot|><|start|>assistant'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|eot|>') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_lookalike_invalid_arguments():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': 'NaN'})]

"""An argument containing `<mm:think>`, with an explicit thinking switch, loses or renames an argument (minimax/m3, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = [']<]minimax[>[<tool_call>\n'
          ']<]minimax[>[<invoke name="f">]<]minimax[>[<a><mm:think>]<]minimax[>[</a>]<]minimax[>[</invoke>\n'
          ']<]minimax[>[</tool_call>[e~[']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'thinking_mode': 'disabled'}}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['[e~[', ']~b]'])
TOKENIZER.add_tokens(['<mm:think>', '</mm:think>', ']<]minimax[>[', '<tool_call>', '</tool_call>'])
Parser = ParserManager.get_parser('minimax_m3', 'minimax_m3', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('[e~[\n]~b]ai\n</mm:think>'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('[e~[') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_reasoning_marker_in_arguments_wrong_keys():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': '<mm:think>'})]

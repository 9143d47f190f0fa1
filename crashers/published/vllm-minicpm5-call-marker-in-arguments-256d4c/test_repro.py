"""An argument containing `</function>`, with a key that is not a plain word, loses or renames an argument (minicpm5/1b, vllm 0.36.0)."""

import json

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager
from vllm.tokenizers import get_tokenizer

DELTAS = ['\n</think>\n\n<function name="f"><param name="a</function>">x</param></function><|im_end|>']
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object',
                                               'properties': {'a</function>': {'type': 'string'}}}}}],
        'tool_choice': 'auto',
        'chat_template_kwargs': {'enable_thinking': True}}
TOKENIZER = get_tokenizer('openbmb/MiniCPM5-1B')
Parser = ParserManager.get_parser('minicpm5', 'qwen3', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|im_end|>\n<|im_start|>assistant\n<think>\n', add_special_tokens=False), [TOKENIZER.encode(delta, add_special_tokens=False) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|im_end|>') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_call_marker_in_arguments_wrong_keys():
    reasoning, content, calls = unstreamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a</function>': 'x'})]

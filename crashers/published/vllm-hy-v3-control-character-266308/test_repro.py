"""A newline or control character in a value yields arguments that are not a JSON object (hunyuan/hy3, vllm 0.36.0)."""

import json

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager
from vllm.tokenizers import get_tokenizer

DELTAS = ['<tool_calls:opensource>', '\n', '<tool_call:opensource>', 'f', '<tool_sep:opensource>', '\n', '<arg_key:opensource>', 'a', '</arg_key:opensource>', '\n', '<arg_value:opensource>', '\x1b', '</arg_value:opensource>', '\n', '</tool_call:opensource>', '\n', '</tool_calls:opensource>', '<｜hy_eos:opensource｜>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto', 'chat_template_kwargs': {'reasoning_effort': 'no_think'}}
TOKENIZER = get_tokenizer('tencent/Hy3')
Parser = ParserManager.get_parser('hy_v3', 'hy_v3', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<｜hy_Assistant:opensource｜><think:opensource></think:opensource>', add_special_tokens=False), [TOKENIZER.encode(delta, add_special_tokens=False) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<｜hy_eos:opensource｜>') for ids in IDS]


def streamed():
    parser, reasoning, content, calls = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs), "", "", {}
    for text, ids in zip(TEXTS, IDS):
        if delta := parser.parse_delta(text, ids, REQUEST, PROMPT, finished=ids is IDS[-1]):
            reasoning, content = reasoning + (delta.reasoning or ""), content + (delta.content or "")
            for call in delta.tool_calls:
                name, arguments = calls.get(call.index, ("", ""))
                calls[call.index] = name + (call.function.name or ""), arguments + (call.function.arguments or "")
    return reasoning, content, calls


def test_control_character_invalid_arguments():
    reasoning, content, calls = streamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': '\x1b'})]

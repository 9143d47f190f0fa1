"""An array or object, with a fractional, negative or huge number, changes an argument's value (lfm/2.5, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['x', '</think>', '<|tool_call_start|>', '[', 'f', '(a', '={"', 'b', '":', ' {"', 'c', '":', ' ', '1', '.', '5', '}}', ')]', '<|tool_call_end|>', '<|im_end|>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'object', 'properties': {'b': {'type': 'object', 'properties': {'c': {'type': 'number'}}}}}}}}}], 'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|im_end|>', '<|im_start|>', '<|tool_call_start|>', '<|tool_call_end|>'])
TOKENIZER.add_tokens(['<think>', '</think>'])
Parser = ParserManager.get_parser('lfm2', 'deepseek_r1', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|im_end|>\n<|im_start|>assistant\n<think>'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|im_end|>') for ids in IDS]


def streamed():
    parser, reasoning, content, calls = Parser(TOKENIZER, REQUEST.tools), "", "", {}
    for text, ids in zip(TEXTS, IDS):
        if delta := parser.parse_delta(text, ids, REQUEST, PROMPT, finished=ids is IDS[-1]):
            reasoning, content = reasoning + (delta.reasoning or ""), content + (delta.content or "")
            for call in delta.tool_calls:
                name, arguments = calls.get(call.index, ("", ""))
                calls[call.index] = name + (call.function.name or ""), arguments + (call.function.arguments or "")
    return reasoning, content, calls


def test_container_wrong_value():
    reasoning, content, calls = streamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': {'b': {'c': 1.5}}})]

"""A call with its name last yields arguments that are not a JSON object (qwen3-hermes/qwen2.5, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['<tool_call>', '\n', '{"', 'arguments', '":', ' {"', 'a', '":', ' "', 'x', '"},', ' "', 'name', '":', ' "', 'f', '"}\n', '</tool_call>', '<|im_end|>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|im_end|>', '<|im_start|>'])
TOKENIZER.add_tokens(['<tool_call>', '</tool_call>'])
Parser = ParserManager.get_parser('hermes', None, enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|im_end|>\n<|im_start|>assistant\n'), [TOKENIZER.encode(delta) for delta in DELTAS]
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


def test_other_key_order_invalid_arguments():
    reasoning, content, calls = streamed()
    parsed, meant = [(name, json.loads(arguments)) for name, arguments in calls.values()], [('f', {'a': 'x'})]
    assert all(parsed.count(call) <= meant.count(call) for call in parsed)  # Rejecting a call is fine.

"""An argument containing `<|close|>tools<|sep|>` changes an argument's value (kimi/k3, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['<|close|>', 'think', '<|sep|>', '<|open|>', 'response', '<|sep|>', '<|close|>', 'response', '<|sep|>', '<|open|>', 'tools', '<|sep|>', '<|open|>', 'call', ' tool', '="', 'f', '"', ' index', '="', '1', '"', '<|sep|>', '<|open|>', 'argument', ' key', '="', 'a', '"', ' type', '="', 'string', '"', '<|sep|>', '<|close|>', 'tools', '<|sep|>', '<|close|>', 'argument', '<|sep|>', '<|close|>', 'call', '<|sep|>', '<|close|>', 'tools', '<|sep|>', '<|close|>', 'message', '<|sep|>', '<|end_of_msg|>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|end_of_msg|>'])
TOKENIZER.add_tokens(['<|open|>', '<|close|>', '<|sep|>'])
Parser = ParserManager.get_parser('kimi_k3', 'kimi_k3', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|close|>message<|sep|><|end_of_msg|><|open|>message role="assistant"<|sep|><|open|>think<|sep|>'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|end_of_msg|>') for ids in IDS]


def streamed():
    parser, reasoning, content, calls = Parser(TOKENIZER, REQUEST.tools), "", "", {}
    for text, ids in zip(TEXTS, IDS):
        if delta := parser.parse_delta(text, ids, REQUEST, PROMPT, finished=ids is IDS[-1]):
            reasoning, content = reasoning + (delta.reasoning or ""), content + (delta.content or "")
            for call in delta.tool_calls:
                name, arguments = calls.get(call.index, ("", ""))
                calls[call.index] = name + (call.function.name or ""), arguments + (call.function.arguments or "")
    return reasoning, content, calls


def test_call_marker_in_arguments_wrong_value():
    reasoning, content, calls = streamed()
    assert [(name, json.loads(arguments)) for name, arguments in calls.values()] == [('f', {'a': '<|close|>tools<|sep|>'})]

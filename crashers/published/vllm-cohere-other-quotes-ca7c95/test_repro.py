"""A string in other quotes, with a second call, yields arguments that are not a JSON object (cohere/moe, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['x<|END_THINKING|><|START_ACTION|>[\n    {"tool_call_id": "0", "tool_name": "f", "parameters": {"a": \'x\'}},\n    {"tool_call_id": "1", "tool_name": "f", "parameters": {"a": "x"}}\n]<|END_ACTION|><|END_OF_TURN_TOKEN|>']
BODY = {'stream': False, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|END_OF_TURN_TOKEN|>', '<|START_OF_TURN_TOKEN|>', '<|CHATBOT_TOKEN|>'])
TOKENIZER.add_tokens(['<|START_THINKING|>', '<|END_THINKING|>', '<|START_ACTION|>', '<|END_ACTION|>', '<|START_TEXT|>', '<|END_TEXT|>'])
Parser = ParserManager.get_parser('cohere_command4', 'cohere_command4', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|END_TEXT|><|END_OF_TURN_TOKEN|><|START_OF_TURN_TOKEN|><|CHATBOT_TOKEN|><|START_THINKING|>'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|END_OF_TURN_TOKEN|>') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_other_quotes_invalid_arguments():
    reasoning, content, calls = unstreamed()
    parsed, meant = [(name, json.loads(arguments)) for name, arguments in calls.values()], [('f', {'a': 'x'}), ('f', {'a': 'x'})]
    assert all(parsed.count(call) <= meant.count(call) for call in parsed)  # Rejecting a call is fine.

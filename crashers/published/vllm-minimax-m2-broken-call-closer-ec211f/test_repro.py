"""A missing or damaged `</invoke>`, with a second call, loses or renames an argument (minimax/m2, vllm 0.36.0)."""

import json

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['x\n</think>\n\n\n<minimax:tool_call>\n<invoke name="f">\n<parameter name="a">x</parameter>\n\n<invoke name="g">\n<parameter name="b">x</parameter>\n</invoke>\n</minimax:tool_call>[e~[']
BODY = {'stream': False, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}, {'type': 'function', 'function': {'name': 'g', 'description': '', 'parameters': {'type': 'object', 'properties': {'b': {'type': 'string'}}}}}], 'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['[e~[', ']~b]'])
TOKENIZER.add_tokens(['<think>', '</think>', '<minimax:tool_call>', '</minimax:tool_call>'])
Parser = ParserManager.get_parser('minimax_m2', 'minimax_m2', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('[e~[\n]~b]ai\n<think>\n'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('[e~[') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_broken_call_closer_wrong_keys():
    reasoning, content, calls = unstreamed()
    parsed, meant = [(name, json.loads(arguments)) for name, arguments in calls.values()], [('f', {'a': 'x'}), ('g', {'b': 'x'})]
    assert all(parsed.count(call) <= meant.count(call) for call in parsed)  # Rejecting a call is fine.

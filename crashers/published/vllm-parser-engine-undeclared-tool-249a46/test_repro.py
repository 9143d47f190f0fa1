"""A call to an undeclared tool, with a second call, streams call indices that are not 0 to n-1 (glm/glm45, vllm 0.36.0)."""

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['\n', '<think>', '</think>', '\n', '<tool_call>', 'un', 'de', 'c', 'l', 'ar', 'ed', '\n', '<arg_key>', 'a', '</arg_key>', '\n', '<arg_value>', 'x', '</arg_value>', '\n', '</tool_call>', '\n', '<tool_call>', 'f', '\n', '<arg_key>', 'a', '</arg_key>', '\n', '<arg_value>', 'x', '</arg_value>', '\n', '</tool_call>', '<|observation|>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|observation|>', '<|assistant|>'])
TOKENIZER.add_tokens(['<think>', '</think>', '<tool_call>', '</tool_call>', '<arg_key>', '</arg_key>', '<arg_value>', '</arg_value>'])
Parser = ParserManager.get_parser('glm45', 'glm45', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|assistant|>'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|observation|>') for ids in IDS]


def streamed():
    parser, reasoning, content, calls = Parser(TOKENIZER, REQUEST.tools), "", "", {}
    for text, ids in zip(TEXTS, IDS):
        if delta := parser.parse_delta(text, ids, REQUEST, PROMPT, finished=ids is IDS[-1]):
            reasoning, content = reasoning + (delta.reasoning or ""), content + (delta.content or "")
            for call in delta.tool_calls:
                name, arguments = calls.get(call.index, ("", ""))
                calls[call.index] = name + (call.function.name or ""), arguments + (call.function.arguments or "")
    return reasoning, content, calls


def test_undeclared_tool_call_index():
    reasoning, content, calls = streamed()
    assert list(calls) == list(range(len(calls)))

"""A delta of several tokens changes the text (inkling/inkling, vllm 0.36.0)."""

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['<|content_text|><|end_message|><|message_model|>', 'f<|content_invoke_tool_json|>{"name":"f","args":{"a":"x"}}<|end_message|>', '<|content_model_end_sampling|>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto'}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<|message_model|>', '<|content_text|>', '<|content_model_end_sampling|>', '<|content_thinking|>', '<|end_message|>', '<|content_invoke_tool_json|>'])
Parser = ParserManager.get_parser('inkling', 'inkling', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<|end_message|><|message_model|>'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|content_model_end_sampling|>') for ids in IDS]


def streamed():
    parser, reasoning, content, calls = Parser(TOKENIZER, REQUEST.tools), "", "", {}
    for text, ids in zip(TEXTS, IDS):
        if delta := parser.parse_delta(text, ids, REQUEST, PROMPT, finished=ids is IDS[-1]):
            reasoning, content = reasoning + (delta.reasoning or ""), content + (delta.content or "")
            for call in delta.tool_calls:
                name, arguments = calls.get(call.index, ("", ""))
                calls[call.index] = name + (call.function.name or ""), arguments + (call.function.arguments or "")
    return reasoning, content, calls


def test_grouped_tokens_wrong_text():
    reasoning, content, calls = streamed()
    assert reasoning.strip() == ''
    assert content.strip() == ''

"""A missing or damaged `<｜DSML｜invoke` yields a silently empty turn (deepseek/v32, vllm 0.36.0)."""

from tokenizers import ByteLevelBPETokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

DELTAS = ['\n\n', '<', '｜DSML｜', 'function', '_calls', '>\n', '<', '｜DSML｜', 'invok', ' name', '="', 'f', '">\n', '<', '｜DSML｜', 'parameter', ' name', '="', 'a', '"', ' string', '="', 'true', '">', 'x', '</', '｜DSML｜', 'parameter', '>\n', '</', '｜DSML｜', 'invoke', '>\n', '</', '｜DSML｜', 'function', '_calls', '>', '<｜end▁of▁sentence｜>']
BODY = {'stream': True, 'tools': [{'type': 'function', 'function': {'name': 'f', 'description': '', 'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}], 'tool_choice': 'auto', 'chat_template_kwargs': {'thinking': False, 'enable_thinking': False}}
BYTES = ByteLevelBPETokenizer({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=BYTES, extra_special_tokens=['<｜end▁of▁sentence｜>'])
TOKENIZER.add_tokens(['<｜Assistant｜>', '<｜tool▁calls▁begin｜>', '<｜tool▁calls▁end｜>', '<｜tool▁call▁begin｜>', '<｜tool▁call▁end｜>', '<think>', '</think>', '｜DSML｜'])
Parser = ParserManager.get_parser('deepseek_v32', 'deepseek_v3', enable_auto_tools=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs).adjust_request(REQUEST)
PROMPT, IDS = TOKENIZER.encode('<｜Assistant｜></think>'), [TOKENIZER.encode(delta) for delta in DELTAS]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<｜end▁of▁sentence｜>') for ids in IDS]


def streamed():
    parser, reasoning, content, calls = Parser(TOKENIZER, REQUEST.tools, chat_template_kwargs=REQUEST.chat_template_kwargs), "", "", {}
    for text, ids in zip(TEXTS, IDS):
        if delta := parser.parse_delta(text, ids, REQUEST, PROMPT, finished=ids is IDS[-1]):
            reasoning, content = reasoning + (delta.reasoning or ""), content + (delta.content or "")
            for call in delta.tool_calls:
                name, arguments = calls.get(call.index, ("", ""))
                calls[call.index] = name + (call.function.name or ""), arguments + (call.function.arguments or "")
    return reasoning, content, calls


def test_broken_call_opener_empty_turn():
    reasoning, content, calls = streamed()
    assert calls or content.strip()

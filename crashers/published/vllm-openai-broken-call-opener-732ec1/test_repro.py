"""A missing or damaged `<|channel|>analysis<|message|>` yields a silently empty turn (gpt-oss/harmony, vllm 0.36.0)."""

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager
from vllm.tokenizers import get_tokenizer

# 'x<|end|><|start|>assistant<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"a": "x"}<|call|>'
IDS = [[87, 200007, 200006, 173781, 200005, 12606, 815, 316, 28, 44580, 1196, 220, 200003, 4108, 200008,
        10848, 64, 1243, 392, 87, 18583, 200012]]
BODY = {'stream': False,
        'tools': [{'type': 'function',
                   'function': {'name': 'f',
                                'description': '',
                                'parameters': {'type': 'object', 'properties': {'a': {'type': 'string'}}}}}],
        'tool_choice': 'auto'}
TOKENIZER = get_tokenizer('openai/gpt-oss-20b')
Parser = ParserManager.get_parser('openai', 'openai_gptoss', enable_auto_tools=True, is_harmony=True)
REQUEST = ChatCompletionRequest(messages=[], **BODY)
REQUEST = Parser(TOKENIZER, REQUEST.tools).adjust_request(REQUEST)
PROMPT = [200007, 200006, 173781]
TEXTS = [TOKENIZER.decode(ids, skip_special_tokens=REQUEST.skip_special_tokens is not False).removesuffix('<|call|>') for ids in IDS]


def unstreamed():
    parser = Parser(TOKENIZER, REQUEST.tools)
    parser.set_prompt_token_ids(PROMPT)
    reasoning, content, calls = parser.parse("".join(TEXTS), REQUEST, True, [i for ids in IDS for i in ids])
    return reasoning or "", content or "", {i: (call.name, call.arguments) for i, call in enumerate(calls or [])}


def test_broken_reasoning_marker_empty_turn():
    reasoning, content, calls = unstreamed()
    assert calls or content.strip()

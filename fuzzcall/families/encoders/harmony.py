"""gpt-oss: OpenAI's Harmony encoder and the vocabulary that it embeds."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

import openai_harmony as harmony

from fuzzcall.families.bpe import tokenizer_json
from fuzzcall.families.folder import TokenizerFile
from fuzzcall.families.renderer import Renderer, turn_renderer
from fuzzcall.values.base import JsonObject

_RANKED_TOKENS = 199_998
_CONTROL_TOKENS = range(_RANKED_TOKENS, 200_019)
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_WORDS = (
    rf"[^\r\n\p{{L}}\p{{N}}]?(?:{_UPPER}*{_LOWER}+|{_UPPER}+{_LOWER}*)(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


_RECIPIENT_AFTER_CHANNEL = re.compile(r"^(<\|start\|>assistant)(<\|channel\|>commentary)( to=\S+)")


def renderer(recipient_first: bool) -> Renderer:
    """Harmony allows a call's recipient before or after its channel. This encoder writes it after."""

    def turn(message: JsonObject) -> str:
        parts = [_encoding().decode(_encoding().render(part)) for part in _parts(message)]
        if recipient_first:
            parts = [_RECIPIENT_AFTER_CHANNEL.sub(r"\1\3\2", part) for part in parts]
        text = "".join(parts).removeprefix("<|start|>assistant")
        # History closes an answer with <|end|>, where the model writes <|return|>.
        return text if "tool_calls" in message else text.removesuffix("<|end|>") + "<|return|>"

    return turn_renderer(_prompt, turn)


def _prompt(messages: list[JsonObject], tools: list[JsonObject]) -> str:
    parts = [harmony.Message.from_role_and_content(harmony.Role.SYSTEM, harmony.SystemContent.new())]
    if tools:
        described = [harmony.ToolDescription.new(**tool["function"]) for tool in tools]
        developer = harmony.DeveloperContent.new().with_function_tools(described)
        parts.append(harmony.Message.from_role_and_content(harmony.Role.DEVELOPER, developer))
    parts += [part for message in messages for part in _parts(message)]
    conversation = harmony.Conversation.from_messages(parts)
    return str(
        _encoding().decode(
            _encoding().render_conversation_for_completion(conversation, harmony.Role.ASSISTANT)
        )
    )


def _parts(message: JsonObject) -> Iterator[harmony.Message]:
    """One OpenAI message as Harmony messages, one to a channel."""

    def said(text: str, channel: str) -> harmony.Message:
        return harmony.Message.from_role_and_content(harmony.Role.ASSISTANT, text).with_channel(channel)

    if message["role"] == "user":
        yield harmony.Message.from_role_and_content(harmony.Role.USER, message["content"])
        return
    if message["role"] == "tool":
        author = harmony.Author.new(harmony.Role.TOOL, f"functions.{message['name']}")
        result = harmony.Message.from_author_and_content(author, message["content"])
        yield result.with_channel("commentary").with_recipient("assistant")
        return
    calls = [call["function"] for call in message.get("tool_calls", ())]
    if "reasoning_content" in message:
        yield said(message["reasoning_content"], "analysis")
    if message["content"] or not calls:
        yield said(message["content"], "commentary" if calls else "final")
    for call in calls:
        addressed = said(call["arguments"], "commentary").with_recipient(f"functions.{call['name']}")
        yield addressed.with_content_type("<|constrain|>json")


@cache
def _encoding() -> harmony.HarmonyEncoding:
    return harmony.load_harmony_encoding("HarmonyGptOss")


def _tokenizer_json() -> bytes:
    # The public decoder returns text, which loses the tokens that hold part of a character.
    ranked = [bytes(_encoding()._inner.decode_bytes([rank])) for rank in range(_RANKED_TOKENS)]
    control = {_encoding().decode([token_id]): True for token_id in _CONTROL_TOKENS}
    return tokenizer_json(ranked, _WORDS, control).encode()


_PACKAGE = f"oss-harmony=={version('oss-harmony')}"
TOKENIZER = TokenizerFile(f"o200k_harmony from {_PACKAGE}", identity=_PACKAGE, content=_tokenizer_json)

"""gpt-oss: OpenAI's Harmony encoder and the vocabulary that it embeds."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fuzzcall.families.bpe import tokenizer_json
from fuzzcall.families.folder import TokenizerFile

_RANKED_TOKENS = 199_998
_CONTROL_TOKENS = range(_RANKED_TOKENS, 200_019)
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_WORDS = (
    rf"[^\r\n\p{{L}}\p{{N}}]?(?:{_UPPER}*{_LOWER}+|{_UPPER}+{_LOWER}*)(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@cache
def _encoding() -> Any:
    from openai_harmony import load_harmony_encoding

    return load_harmony_encoding("HarmonyGptOss")


def _tokenizer_json() -> bytes:
    # The public decoder returns text, which loses the tokens that hold part of a character.
    ranked = [bytes(_encoding()._inner.decode_bytes([rank])) for rank in range(_RANKED_TOKENS)]
    control = {_encoding().decode([token_id]): True for token_id in _CONTROL_TOKENS}
    return tokenizer_json(ranked, _WORDS, control).encode()


_PACKAGE = f"oss-harmony=={version('oss-harmony')}"
TOKENIZER = TokenizerFile(f"o200k_harmony from {_PACKAGE}", identity=_PACKAGE, content=_tokenizer_json)

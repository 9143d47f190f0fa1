"""Write a byte-level BPE as `tokenizer.json`, from nothing but its tokens in rank order."""

import json
from collections.abc import Collection, Mapping, Sequence

_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
# The format stores each byte as a visible character.
_ALPHABET = {
    byte: 0x100 + position
    for position, byte in enumerate(byte for byte in range(256) if byte not in _VISIBLE)
}
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}


def spelt(token: bytes) -> str:
    return token.decode("latin-1").translate(_ALPHABET)


def tokenizer_json(ranked: Sequence[bytes], pattern: str, added: Mapping[str, bool]) -> str:
    """`pattern` splits text into words. `added` says whether each token after the ranked ones is special."""
    ids = {spelt(token): rank for rank, token in enumerate(ranked)}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": token_id, "content": token, "special": special, **flags}
            for token_id, (token, special) in enumerate(added.items(), len(ids))
        ],
        "normalizer": None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, _BYTE_LEVEL]},
        "post_processor": None,
        "decoder": _BYTE_LEVEL,
        "model": {"type": "BPE", "ignore_merges": True, "vocab": ids, "merges": merges(ids)},
    }
    return json.dumps(tokenizer, ensure_ascii=False)


def merges(ranked: Collection[str]) -> list[tuple[str, str]]:
    """Every way to make a token from two others, the lowest token first."""
    known = set(ranked)
    pairs = ((token[:cut], token[cut:]) for token in ranked for cut in range(1, len(token)))
    return [(left, right) for left, right in pairs if left in known and right in known]

"""The stand-in tokenizer, for formats whose real one cannot be had without a Hub account."""

import tomllib
from collections.abc import Mapping
from functools import cache

from fuzzcall.families.bpe import tokenizer_json
from fuzzcall.values.paths import DATA

# As in real vocabularies, a word takes one leading sign, and a run of signs takes the newlines after it.
WORDS = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def stand_in_json(added: Mapping[str, bool]) -> str:
    return tokenizer_json(
        [token for token in _ranked() if token.decode("latin-1") not in added], WORDS, added
    )


@cache
def _ranked() -> list[bytes]:
    listed = tomllib.loads((DATA / "vocabulary.toml").read_text(encoding="utf-8"))
    words = listed["words"].split()
    pieces = [*listed["pieces"], *words, *(" " + word for word in words)]
    # A merge joins two tokens, so every prefix of a piece is one too.
    tokens = {piece[:end] for piece in map(str.encode, pieces) for end in range(2, len(piece) + 1)}
    return [bytes([byte]) for byte in range(256)] + sorted(tokens, key=lambda token: (len(token), token))

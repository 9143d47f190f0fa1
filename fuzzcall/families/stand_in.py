"""The stand-in tokenizer, for formats whose real one cannot be had without a Hub account."""

from functools import cache

from fuzzcall.families.bpe import tokenizer_json
from fuzzcall.families.folder import TokenizerFile
from fuzzcall.families.profile import Tokens
from fuzzcall.values.paths import shipped_toml

# As in real vocabularies, a word takes one leading sign, and a run of signs takes the newlines after it.
WORDS = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def stand_in(tokens: Tokens) -> TokenizerFile:
    return TokenizerFile(
        "fuzzcall stand-in", identity=repr([WORDS, _ranked()]), content=lambda: _json(tokens)
    )


def _json(tokens: Tokens) -> bytes:
    added = tokens.flags()
    ranked = [token for token in _ranked() if token.decode("latin-1") not in added]
    if tokens.ids:
        by_id = {token_id: token for token, token_id in tokens.ids.items()}
        # Bytes that no text holds fill the room below the first real id.
        ranked += [b"\xff%x\xff" % rank for rank in range(len(ranked), min(by_id))]
        added = {
            by_id.get(each, f"<|unused_{each}|>"): True for each in range(min(by_id), max(by_id) + 1)
        } | added
    return tokenizer_json(ranked, WORDS, added).encode()


@cache
def _ranked() -> list[bytes]:
    listed = shipped_toml("vocabulary")
    words = listed["words"].split()
    pieces = [*listed["pieces"], *words, *(" " + word for word in words)]
    # A merge joins two tokens, so every prefix of a piece is one too.
    tokens = {piece[:end] for piece in map(str.encode, pieces) for end in range(2, len(piece) + 1)}
    return [bytes([byte]) for byte in range(256)] + sorted(tokens, key=lambda token: (len(token), token))

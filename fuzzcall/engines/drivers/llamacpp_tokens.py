"""A model folder's tokens in the bridge's vocabulary: ids 0 to 255 are bytes, and the markers follow."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from fuzzcall.engines.drivers.worker import Json, Unsupported

_BYTES = 256
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")

# How llama.cpp's converter types an added token in a GGUF file: by its flag, unless its text says otherwise.
_ALWAYS_CONTROL = re.compile(r"<\|.*\|>|<｜.*｜>|<unused.*>|<pad>|<mask>|<2mass>|\[@BOS@\]")
_GEMMA4_VISIBLE = re.compile(
    r'<\|(channel|tool_call|tool_response|"\|)>|<(channel|tool_call|tool_response)\|>'
)

_Markers = dict[int, tuple[str, bool]]
"""The text of each added token, and whether it is special."""
_Piece = Callable[[int], bytes]


class Tokens:
    def __init__(self, folder: Path, stop_ids: list[int]) -> None:
        read = _read_json if (folder / "tokenizer.json").exists() else _read_mistral
        markers, self._piece = read(folder)
        self._marker_ids = {token_id: index for index, token_id in enumerate(markers, _BYTES)}
        by_text = {text: self._marker_ids[token_id] for token_id, (text, _) in markers.items()}
        named = json.loads((folder / "tokenizer_config.json").read_text(encoding="utf-8-sig"))
        eos = by_text.get(named.get("eos_token")) or self._marker_ids.get(stop_ids[0])
        if eos is None:
            raise Unsupported("llama.cpp's bridge needs a stop token that is an added token.")
        self.vocabulary: Json = {
            "markers": [
                {"text": text, "control": _is_control(text, special or token_id in stop_ids)}
                for token_id, (text, special) in markers.items()
            ],
            # llama.cpp would take an arbitrary id for a missing BOS.
            "bos": by_text.get(named.get("bos_token"), eos),
            "eos": eos,
        }

    def spell(self, token_id: int) -> list[int]:
        marker = self._marker_ids.get(token_id)
        return [marker] if marker else list(self._piece(token_id))


def _is_control(text: str, special: bool) -> bool:
    return not _GEMMA4_VISIBLE.fullmatch(text) and (special or bool(_ALWAYS_CONTROL.fullmatch(text)))


def _read_json(folder: Path) -> tuple[_Markers, _Piece]:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8-sig"))
    markers = {added["id"]: (added["content"], added["special"]) for added in tokenizer["added_tokens"]}
    vocab = tokenizer["model"]["vocab"]
    if isinstance(vocab, dict):
        texts = {token_id: text for text, token_id in vocab.items()}
    else:
        texts = {token_id: text for token_id, (text, _score) in enumerate(vocab)}
    if "ByteLevel" not in json.dumps(tokenizer["decoder"]):
        return markers, lambda token_id: _sentencepiece_bytes(texts[token_id])
    # A byte-level file spells a visible byte as itself, and numbers the others from U+0100.
    hidden = dict(enumerate([*range(0x21), *range(0x7F, 0xA1), 0xAD], _BYTES))
    return markers, lambda token_id: texts[token_id].translate(hidden).encode("latin-1")


def _read_mistral(folder: Path) -> tuple[_Markers, _Piece]:
    from mistral_common.tokens.tokenizers.sentencepiece import SentencePieceTokenizer
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    if (folder / "tekken.json").exists():
        tekken = Tekkenizer.from_file(folder / "tekken.json")
        return {i: (tekken.id_to_piece(i), True) for i in sorted(tekken.special_ids)}, tekken.id_to_byte_piece
    pieces = SentencePieceTokenizer(next(folder.glob("tokenizer.model*")))
    markers = {i: (pieces.id_to_piece(i), True) for i in sorted(pieces.special_ids)}
    return markers, lambda token_id: _sentencepiece_bytes(pieces.id_to_piece(token_id))


def _sentencepiece_bytes(text: str) -> bytes:
    byte = _BYTE_TOKEN.fullmatch(text)
    return bytes.fromhex(byte[1]) if byte else text.replace("▁", " ").encode()

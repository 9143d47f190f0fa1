"""Mistral: the encoders and vocabularies of mistral-common."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from functools import cache, partial
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import Any

from mistral_common.protocol.instruct.messages import AssistantMessage
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from fuzzcall.families.bpe import merges
from fuzzcall.families.folder import TokenizerFile
from fuzzcall.families.renderer import Renderer, turn_renderer
from fuzzcall.families.vocabulary import Encoded, Vocabulary
from fuzzcall.values.base import JsonObject

_PACKAGE = f"mistral-common=={version('mistral-common')}"
_DATA: Path = MistralTokenizer._data_path()
_LATER_CONTROL_TOKENS = {32: "[ARGS]", 33: "[CALL_ID]", 34: "[THINK]", 35: "[/THINK]"}
# The commonest quarter of Tekken is still a whole BPE, and every worker loads it four times as fast.
_TEKKEN_SIZE = 32_768


def tokenizer_file(vocabulary: str) -> TokenizerFile:
    if vocabulary == "mistral-v3":
        file = _DATA / "mistral_instruct_tokenizer_240323.model.v3"
        name = f"{file.name} from {_PACKAGE}"
        as_json = partial(_sentencepiece_json, file)
        return TokenizerFile(
            name, f"{name}, also as JSON", file.read_bytes, "tokenizer.model.v3", _SentencePiece, as_json
        )
    label = vocabulary.removeprefix("tekken-")
    name = f"first {_TEKKEN_SIZE} tokens of tekken_240911.json from {_PACKAGE}, as {label}"
    return TokenizerFile(name, name, partial(_tekken_json, label), "tekken.json", _tekken)


def renderer(vocabulary: Vocabulary) -> Renderer:
    assert isinstance(vocabulary, _MistralVocabulary)
    encoder = vocabulary.encoder

    def prompt(messages: list[JsonObject], tools: list[JsonObject]) -> str:
        request: Any = ChatCompletionRequest.from_openai(messages, tools or None)
        return vocabulary.decode(encoder.encode_chat_completion(request).tokens)

    def turn(message: JsonObject) -> str:
        # The text is read back from tokens, which would hide a character that they cannot hold.
        vocabulary.encode(json.dumps(message, ensure_ascii=False))
        if encoder.instruct_tokenizer.tokenizer.version.value != "v13":
            # Older encoders write a call's id into history, but the model generates none.
            calls = [call | {"id": "null"} for call in message.get("tool_calls", ())]
            message = message | {"tool_calls": calls}
        ids = encoder.instruct_tokenizer.encode_assistant_message(
            AssistantMessage.from_openai(message), False
        )
        return vocabulary.decode(ids).removeprefix(vocabulary.word_start)

    return turn_renderer(prompt, turn)


def _tekken_json(label: str) -> bytes:
    """The packaged file predates v11, which kept its vocabulary and added control tokens."""
    tekken = json.loads((_DATA / "tekken_240911.json").read_bytes())
    config = tekken["config"]
    reserved = config["default_num_special_tokens"]
    control = {token["rank"]: token["token_str"] for token in Tekkenizer.DEPRECATED_SPECIAL_TOKENS}
    if label != "v3":
        control |= {
            rank: token for rank, token in _LATER_CONTROL_TOKENS.items() if label == "v13" or rank < 34
        }
    ordinary = _TEKKEN_SIZE - reserved
    return json.dumps(
        {
            "config": config
            | {"version": label, "default_vocab_size": _TEKKEN_SIZE, "num_vocab_tokens": ordinary},
            "vocab": tekken["vocab"][:ordinary],
            "special_tokens": [
                {"rank": rank, "token_str": control.get(rank, f"<SPECIAL_{rank}>"), "is_control": True}
                for rank in range(reserved)
            ],
        }
    ).encode()


def _sentencepiece_json(file: Path) -> bytes:
    """The model's repo has a tokenizer.json too, and that is the one that SGLang reads."""
    vocabulary = _SentencePiece(file)
    model = vocabulary.model
    ids = {model.id_to_piece(token_id): token_id for token_id in range(model.vocab_size())}
    tokenizer = Tokenizer(models.BPE(ids, merges(ids), byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(steps)
    tokenizer.add_special_tokens(list(vocabulary.added))
    return str(tokenizer.to_str()).encode()


class _MistralVocabulary(Vocabulary):
    word_start = ""
    """What the encoder puts before text, and a decoder takes away."""

    def __init__(self, file: Path) -> None:
        self.encoder: Any = MistralTokenizer.from_file(file)
        self._tokenizer: Any = self.encoder.instruct_tokenizer.tokenizer
        self._control = {
            token_id: self._tokenizer.id_to_piece(token_id) for token_id in self._tokenizer.special_ids
        }
        placeholders = ("<SPECIAL_", "[control_")
        self.added = {
            token: token_id
            for token_id, token in sorted(self._control.items())
            if not token.startswith(placeholders)
        }
        self.special = frozenset(self.added)

    def decode(self, ids: Sequence[int]) -> str:
        pieces = (
            self._control[each].encode() if each in self._control else self._bytes(each) for each in ids
        )
        return b"".join(pieces).decode(errors="replace")

    def spell(self, text: str) -> Encoded:
        ids = self._ids(text)
        data = text.encode()
        byte_ends = accumulate(len(self._bytes(token_id)) for token_id in ids)
        if text.isascii():
            return ids, list(byte_ends)
        return ids, [len(data[:end].decode(errors="ignore")) for end in byte_ends]

    @abstractmethod
    def _ids(self, text: str) -> list[int]: ...

    @abstractmethod
    def _bytes(self, token_id: int) -> bytes: ...


class _Tekken(_MistralVocabulary):
    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, bos=False, eos=False))

    def _bytes(self, token_id: int) -> bytes:
        return bytes(self._tokenizer.id_to_byte_piece(token_id))


_tekken = cache(_Tekken)


class _SentencePiece(_MistralVocabulary):
    word_start = " "

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.model = self._tokenizer._model

    def _ids(self, text: str) -> list[int]:
        # A newline joins nothing, so it takes the word start that would otherwise be added to the text.
        return list(self.model.encode("\n" + text)[2:])

    def _bytes(self, token_id: int) -> bytes:
        piece: str = self.model.id_to_piece(token_id)
        return bytes.fromhex(piece[3:5]) if self.model.is_byte(token_id) else piece.replace("▁", " ").encode()

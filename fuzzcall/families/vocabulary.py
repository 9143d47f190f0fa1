"""Text to tokens and back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fuzzcall.values.errors import DiscardError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Encoded = tuple[list[int], list[int]]
"""Token ids, and for each the offset in the text up to which characters are complete."""


class Vocabulary(ABC):
    added: dict[str, int]
    special: frozenset[str]

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """With special tokens written out."""

    @abstractmethod
    def spell(self, text: str) -> Encoded:
        """In ordinary tokens alone."""

    def encode(self, text: str, plain: Sequence[tuple[int, int]] = ()) -> Encoded:
        try:
            text.encode()
        except UnicodeEncodeError:
            raise DiscardError("holds a lone surrogate") from None
        ids, ends = self._encode(text, plain)
        if self.decode(ids) != text:
            raise DiscardError("does not survive the tokenizer")
        return ids, ends

    def _encode(self, text: str, plain: Sequence[tuple[int, int]]) -> Encoded:
        ids: list[int] = []
        ends: list[int] = []

        def spell_up_to(end: int) -> None:
            start = ends[-1] if ends else 0
            if start < end:
                spelt, offsets = self.spell(text[start:end])
                ids.extend(spelt)
                ends.extend(start + offset for offset in offsets)

        for marker in self._markers.finditer(text):
            if not _overlaps(marker, plain):
                spell_up_to(marker.start())
                ids.append(self.added[marker[0]])
                ends.append(marker.end())
        spell_up_to(len(text))
        return ids, ends

    @cached_property
    def _markers(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self.added, key=len, reverse=True))) or "(?!)")


class JsonVocabulary(Vocabulary):
    """A `tokenizer.json`."""

    def __init__(self, file: Path) -> None:
        self._tokenizer = _load(file.read_text(encoding="utf-8-sig"))
        tokens = sorted(self._tokenizer.get_added_tokens_decoder().items())
        self.added = {token.content: token_id for token_id, token in tokens}
        self.special = frozenset(token.content for _, token in tokens if token.special)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=False))

    def spell(self, text: str) -> Encoded:
        return _encode_with(self._without_added, text)

    def _encode(self, text: str, plain: Sequence[tuple[int, int]]) -> Encoded:
        if plain and any(_overlaps(marker, plain) for marker in self._markers.finditer(text)):
            return super()._encode(text, plain)
        return _encode_with(self._tokenizer, text)

    @cached_property
    def _without_added(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        # It shares the model, which takes seconds to load when the vocabulary is large.
        plain = Tokenizer(self._tokenizer.model)
        plain.normalizer, plain.pre_tokenizer = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
        return plain


def _overlaps(marker: re.Match[str], ranges: Sequence[tuple[int, int]]) -> bool:
    return any(max(start, marker.start()) < min(end, marker.end()) for start, end in ranges)


def _load(definition: str) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(definition)
    # These would add tokens, drop them, or move their offsets.
    tokenizer.post_processor = None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _encode_with(tokenizer: "Tokenizer", text: str) -> Encoded:
    encoding = tokenizer.encode(text, add_special_tokens=False)
    # A token that starts inside a character reports that character's start.
    starts = [start for start, _ in encoding.offsets]
    return encoding.ids, [*starts[1:], len(text)] if starts else []

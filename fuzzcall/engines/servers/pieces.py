"""The scripted model's vocabulary: a small part of a format's, and a twin for every token."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, product

from fuzzcall.families import bpe
from fuzzcall.families.format import Format
from fuzzcall.families.probes import PROBE_TOOL, probe_with
from fuzzcall.values.case import Request
from fuzzcall.values.errors import DiscardError, UnsupportedError

_LOWEST_IDS = 2048
_MOST_TOKENS = 16384
_PRIVATE_USE = range(0xF0000, 0xFFFFE)
PARTIAL = "\ufffd"


class Pieces:
    """Ids run over the 256 bytes, the words, the added tokens, and then the twins of all these."""

    def __init__(
        self,
        name: str,
        added: Mapping[str, bool],
        stop: Sequence[str],
        bos: str | None = None,
        words: Iterable[str] = (),
        markers: Iterable[str] = (),
    ) -> None:
        """`added` says which added tokens are special, and `markers` which of them occur inside a turn."""
        ordinary = [bytes([byte]) for byte in range(256)] + [w.encode() for w in words if w not in added]
        self._ordinary = {piece: index for index, piece in enumerate(dict.fromkeys(ordinary))}
        self._longest = max(map(len, self._ordinary))
        self.added = {token: index for index, token in enumerate(added, len(self._ordinary))}
        self.special = frozenset(token for token in added if added[token])
        # llama-server hides control tokens from its parsers, so converters exempt some markers by hand.
        # Exempting all of them can miss a bug, but cannot invent one.
        self.control = self.special.difference(markers)
        self.stop = tuple(stop)
        self.bos = bos
        self._bytes = [*self._ordinary, *map(str.encode, added)]
        self.size = len(self._bytes)
        if self.size > _MOST_TOKENS:
            raise UnsupportedError(f"{name} has too many added tokens for the scripted model: use a driver.")
        # Every format has twins of its own, so that the model of another format cannot pass for this one.
        seal = zlib.crc32(b"\0".join([name.encode(), *self._bytes]))
        first = seal % (len(_PRIVATE_USE) - self.size)
        self.twins = "".join(map(chr, _PRIVATE_USE[first : first + self.size]))

    def ordinary(self) -> list[str]:
        """The ordinary tokens, as byte-level BPE files spell them."""
        return list(map(bpe.spelt, self._ordinary))

    def merges(self) -> list[tuple[str, str]]:
        return bpe.merges(self.ordinary())

    def spell(self, text: str) -> Iterator[int]:
        """Text in ordinary tokens, the longest first."""
        rest = text.encode()
        while rest:
            heads = (rest[:end] for end in range(min(self._longest, len(rest)), 0, -1))
            head = next(filter(self._ordinary.__contains__, heads))
            yield self._ordinary[head]
            rest = rest[len(head) :]

    def text(self, script: Iterable[int]) -> str:
        return b"".join(self._bytes[token] for token in script).decode(errors="replace")

    def visible(self, text: str) -> str:
        """Text without its special tokens, which only some servers show."""
        for token in self.special:
            text = text.replace(token, "")
        return text

    def translate(self, format: Format, ids: Sequence[int]) -> list[int]:
        """The format's tokens as this vocabulary's. A word that it lacks comes in smaller pieces."""
        markers = {index: token for token, index in format.added_tokens.items()}
        script: list[int] = []
        for partial, run in groupby(ids, lambda index: PARTIAL in _piece(format, (index,))):
            if partial:
                script += self.spell(_piece(format, tuple(run)))
                continue
            for index in run:
                script += (
                    [self.added[markers[index]]] if index in markers else self.spell(_piece(format, (index,)))
                )
        text = self.text(script)
        if text != _piece(format, tuple(ids)):
            raise DiscardError("the scripted model cannot spell the output")
        if text.endswith(PARTIAL):
            raise DiscardError("the output ends inside a character")
        return script


BLANK = Pieces("blank", {"<eos>": True}, ["<eos>"], words=["ab"])
"""For asking a server about itself before any format is chosen."""


@lru_cache(maxsize=64)
def pieces_of(format: Format) -> Pieces:
    written: list[int] = []
    for thinking, *parts in product((True, False), repeat=4):
        with suppress(DiscardError):
            output, _ = format.render(Request(tools=(PROBE_TOOL,), thinking=thinking), probe_with(*parts))
            written += format.encode(output)[0]
    words = (_piece(format, (index,)) for index in (*range(_LOWEST_IDS), *written))
    return Pieces(
        format.slug,
        {token: token in format.special_tokens for token in sorted(format.added_tokens)},
        format.stop_tokens,
        format.profile.tokens.bos,
        words=(word for word in words if word and PARTIAL not in word),
        markers=(token for token, index in format.added_tokens.items() if index in written),
    )


def _piece(format: Format, ids: tuple[int, ...]) -> str:
    # SentencePiece drops the space that starts a text, so these tokens must not come first.
    return format.decode([*_lead(format), *ids]).removeprefix("x")


@lru_cache(maxsize=64)
def _lead(format: Format) -> list[int]:
    return format.encode("x")[0]

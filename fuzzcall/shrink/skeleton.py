"""The markup of raw output, apart from its words. A shrunk output may have no damage that the input lacks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from fuzzcall.families.format import Format
from fuzzcall.families.layout import lay_out
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.errors import DiscardError

ESCAPE = r"\\u[0-9a-fA-F]{4}|\\[\\nrt\"]"
_LITERALS = ("true", "false", "null", "True", "False", "None")
_ARGUMENTS = ({"a": "x", "b": "y"}, {"a": 1, "b": ["x", 1]}, {"a": {"b": "x"}, "b": 1})
_WORD, _NUMBER, _EDGE = "word", "0", ""


class Symbol(NamedTuple):
    kind: str
    start: int
    end: int


def _runs(kinds: Sequence[str], length: int) -> set[tuple[str, ...]]:
    padded = [_EDGE, *kinds, _EDGE]
    return set(zip(*(padded[start:] for start in range(length)), strict=False))


class Skeleton:
    def __init__(self, format: Format, syntax: Syntax) -> None:
        layouts = []
        for shape, arguments in ((shape, each) for shape in syntax.shapes for each in _ARGUMENTS):
            with suppress(DiscardError):
                layouts.append(lay_out(format, *shape.example(arguments)))
        markup = " ".join(layout.text[gap.start : gap.end] for layout in layouts for gap in layout.gaps())
        self.words = {*re.findall(r"[^\W\d]\w*", syntax.marker_pattern.sub(" ", markup)), *_LITERALS}
        """Those that the template writes itself."""
        self._syntax = syntax
        self._symbol = re.compile(rf"{syntax.marker_pattern.pattern}|{ESCAPE}|\w+|\S")
        self._sound = {run for layout in layouts for run in _runs(self._kinds(layout.text), 3)}
        self._sound_markers = {run for layout in layouts for run in _runs(syntax.markers_in(layout.text), 2)}

    def symbols(self, text: str) -> list[Symbol]:
        """Markers, signs and the template's words. Other words in a row are one symbol."""
        symbols: list[Symbol] = []
        for match in self._symbol.finditer(text):
            kind = _NUMBER if match[0].isdigit() else match[0]
            if re.fullmatch(rf"{ESCAPE}|\w+", kind) and kind not in (*self.words, _NUMBER):
                kind = _WORD
            start = symbols.pop().start if symbols and symbols[-1].kind == kind == _WORD else match.start()
            symbols.append(Symbol(kind, start, match.end()))
        return symbols

    def _kinds(self, text: str) -> list[str]:
        return [symbol.kind for symbol in self.symbols(text)]

    def with_plain_words(self, text: str) -> str:
        """Every row of words, as its first."""
        for symbol in reversed(self.symbols(text)):
            if symbol.kind == _WORD:
                text = text[: symbol.start] + text[symbol.start : symbol.end].split()[0] + text[symbol.end :]
        return text

    def damage(self, text: str) -> list[tuple[str, ...]]:
        """The markers that follow each other here and in no output of the template."""
        return sorted(_runs(self._syntax.markers_in(text), 2) - self._sound_markers)

    def sound_changes(self, text: str, changed: Iterator[str]) -> Iterator[str]:
        """Those of the changed texts in which every symbol stands as it did, or as the template puts it."""
        kinds = self._kinds(text)
        allowed, damage = self._sound | _runs(kinds, 3), set(self.damage(text))
        for each in changed:
            left = self._kinds(each)
            no_new_damage = _runs(left, 3) <= allowed and damage.issuperset(self.damage(each))
            if no_new_damage and _unpaired(left) == _unpaired(kinds):
                yield each


def _unpaired(kinds: list[str]) -> tuple[int, ...]:
    return (kinds.count('"') % 2, *(kinds.count(left) - kinds.count(right) for left, right in ("{}", "[]")))


@cache
def skeleton_of(format: Format, syntax: Syntax) -> Skeleton:
    return Skeleton(format, syntax)

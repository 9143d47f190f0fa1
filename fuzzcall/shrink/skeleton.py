"""The markup of raw output, apart from its words. A shrunk output may have no damage that the input lacks."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, groupby
from typing import NamedTuple

from fuzzcall.families.format import Format
from fuzzcall.families.layout import lay_out
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.errors import DiscardError

ESCAPE = r"\\u[0-9a-fA-F]{4}|\\[\\nrt\"]"
_LITERALS = ("true", "false", "null", "True", "False", "None")
_VALUES = ("x", 1, ["x", "y"], {"c": "x"})
_ARGUMENTS = [{"a": value} for value in _VALUES] + [{"a": value, "b": value} for value in _VALUES]
_CONTEXT = 5
"""Symbols in a row. That many tell a JSON key from a value."""
WORDS, _NUMBER, _EDGE = "some words", "0", ""


class Symbol(NamedTuple):
    kind: str
    start: int
    end: int


def _windows(kinds: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(kinds[start:] for start in range(length)), strict=False)


def _runs(kinds: Sequence[str], length: int) -> set[tuple[str, ...]]:
    return set(_windows([_EDGE, *kinds, _EDGE], length))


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
        self._sound = {run for layout in layouts for run in _runs(self._kinds(layout.text), _CONTEXT)}
        self._sound_markers = {run for layout in layouts for run in _runs(syntax.markers_in(layout.text), 2)}

    def symbols(self, text: str) -> list[Symbol]:
        """Markers, signs and the template's words. Other words in a row are one symbol."""
        symbols: list[Symbol] = []
        for match in self._symbol.finditer(text):
            kind = _NUMBER if match[0].isdigit() else match[0]
            if re.fullmatch(rf"{ESCAPE}|\w+", kind) and kind not in (*self.words, _NUMBER):
                kind = WORDS
            start = symbols.pop().start if symbols and symbols[-1].kind == kind == WORDS else match.start()
            symbols.append(Symbol(kind, start, match.end()))
        return symbols

    def _kinds(self, text: str) -> list[str]:
        return [symbol.kind for symbol in self.symbols(text)]

    def with_plain_words(self, text: str) -> str:
        """Every row of words, as its first."""
        kept, position = [], 0
        for _, start, end in (symbol for symbol in self.symbols(text) if symbol.kind == WORDS):
            kept += [text[position:start], text[start:end].split()[0]]
            position = end
        return "".join(kept) + text[position:]

    def damage(self, text: str) -> list[tuple[str, ...]]:
        """The markers that follow each other here and in no output of the template."""
        return sorted(_runs(self._syntax.markers_in(text), 2) - self._sound_markers)

    def guard(self, symbols: Sequence[Symbol]) -> Callable[[int, int, Sequence[str]], bool]:
        """Tells whether replacing a stretch leaves each symbol as it stood, or as the template puts it."""
        kinds, markers = [symbol.kind for symbol in symbols], set(self._syntax.markers)
        marked = [index for index, kind in enumerate(kinds) if kind in markers]
        runs = self._sound | _runs(kinds, _CONTEXT)
        pairs = self._sound_markers | _runs([kinds[index] for index in marked], 2)
        unpaired = list(accumulate(kinds, _unpaired, initial=(0, 0, 0)))

        def keeps_markup(first: int, last: int, new: Sequence[str]) -> bool:
            if unpaired[first] != unpaired[last]:
                return False
            before = [_EDGE] * (first < _CONTEXT) + kinds[max(first - _CONTEXT, 0) : first]
            after = kinds[last : last + _CONTEXT] + [_EDGE] * (last + _CONTEXT > len(kinds))
            seam = [
                kind
                for kind, row in groupby([*before, *new, *after])
                for _ in ([0] if kind == WORDS else row)
            ]
            earlier, later = bisect_left(marked, first), bisect_left(marked, last)
            pair = (
                kinds[marked[earlier - 1]] if earlier else _EDGE,
                kinds[marked[later]] if marked[later:] else _EDGE,
            )
            return (
                len(seam) >= min(_CONTEXT, len(kinds) + 2)
                and pair in pairs
                and runs.issuperset(_windows(seam, _CONTEXT))
            )

        return keeps_markup


def _unpaired(so_far: tuple[int, int, int], kind: str) -> tuple[int, int, int]:
    """Open quotes, braces and brackets."""
    quotes, braces, brackets = so_far
    return (
        (quotes + (kind == '"')) % 2,
        braces + (kind == "{") - (kind == "}"),
        brackets + (kind == "[") - (kind == "]"),
    )


@cache
def skeleton_of(format: Format, syntax: Syntax) -> Skeleton:
    return Skeleton(format, syntax)

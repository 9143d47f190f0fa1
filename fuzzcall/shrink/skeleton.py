"""The markup of raw output, apart from its words. A shrunk output may have no damage that the input lacks."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from fuzzcall.families.format import Format
from fuzzcall.families.layout import lay_out
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.errors import DiscardError

ESCAPE = r"\\u[0-9a-fA-F]{4}|\\[\\nrt\"]"
WORDS, _NAME, _KEY, _NUMBER, _EDGE = "some words", "a tool's name", "a key", "a number", ""
_LITERALS = ("true", "false", "null", "True", "False", "None")
_VALUES = ("x", 1, ["x", "y"], {"c": "x"})
_ARGUMENTS = [{"a": value} for value in _VALUES] + [{"a": value, "b": value} for value in _VALUES]
_CONTEXT = 5
"""Symbols in a row. That many tell a JSON key from a value."""

_Run = tuple[str, ...]


class Symbol(NamedTuple):
    kind: str
    start: int
    end: int


def _windows(kinds: Sequence[str], length: int) -> Iterator[_Run]:
    return zip(*(kinds[start:] for start in range(length)), strict=False)


def _padded(kinds: Iterable[str], length: int = _CONTEXT) -> list[str]:
    return [*[_EDGE] * (length - 1), *kinds, *[_EDGE] * (length - 1)]


def _runs(kinds: Iterable[str], length: int = _CONTEXT) -> set[_Run]:
    return set(_windows(_padded(kinds, length), length))


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True))) or "(?!)"


class Skeleton:
    """How a format's markers, signs and words follow each other in what its template writes."""

    def __init__(self, format: Format, syntax: Syntax) -> None:
        layouts = []
        for shape, arguments in ((shape, each) for shape in syntax.shapes for each in _ARGUMENTS):
            with suppress(DiscardError):
                layouts.append(lay_out(format, *shape.example(arguments)))
        markup = " ".join(layout.text[gap.start : gap.end] for layout in layouts for gap in layout.gaps())
        self.syntax = syntax
        self.words = {*re.findall(r"[^\W\d]\w*", syntax.marker_pattern.sub(" ", markup)), *_LITERALS}
        """Those that the template writes itself."""
        examples = (self.symbols(layout.text, ["f"], ["a", "b"]) for layout in layouts)
        self.runs = {run for symbols in examples for run in _runs(symbol.kind for symbol in symbols)}
        self.marker_pairs = {run for layout in layouts for run in _runs(syntax.markers_in(layout.text), 2)}

    def symbols(self, text: str, names: Iterable[str], keys: Iterable[str]) -> list[Symbol]:
        """Words in a row are one symbol, unless they are the template's or the tools' own."""
        symbols: list[Symbol] = []
        declared = rf"(?:(?P<name>{_any_of(names)})|(?P<key>{_any_of(set(keys) - self.words)}))(?!\w)"
        for match in re.finditer(
            rf"{self.syntax.marker_pattern.pattern}|{declared}|(?P<word>{ESCAPE}|\w+)|\S", text
        ):
            kind = _NAME if match["name"] else _KEY if match["key"] else match[0]
            if match["word"] and kind not in self.words:
                kind = _NUMBER if kind.isdigit() else WORDS
            start = symbols.pop().start if symbols and symbols[-1].kind == kind == WORDS else match.start()
            symbols.append(Symbol(kind, start, match.end()))
        return symbols

    def damage(self, text: str) -> list[_Run]:
        """The markers that follow each other here and in no output of the template."""
        return sorted(_runs(self.syntax.markers_in(text), 2) - self.marker_pairs)


@cache
def skeleton_of(format: Format, syntax: Syntax) -> Skeleton:
    return Skeleton(format, syntax)


def _nesting(so_far: tuple[bool, int], kind: str) -> tuple[bool, int]:
    """Whether a string is open, and how many brackets are."""
    in_string, depth = so_far
    if in_string or kind == '"':
        return in_string != (kind == '"'), depth
    return False, depth + (kind in ("{", "[")) - (kind in ("}", "]"))


class Guard:
    """Tells which stretches of one output can go without adding damage. A stretch is a range of symbols."""

    def __init__(self, skeleton: Skeleton, symbols: Sequence[Symbol]) -> None:
        self._skeleton = skeleton
        self._kinds = kinds = [symbol.kind for symbol in symbols]
        self._padded = _padded(kinds)
        self._markers = set(skeleton.syntax.markers)
        self._marked = [index for index, kind in enumerate(kinds) if kind in self._markers]
        self._marker_row = _padded((kinds[index] for index in self._marked), 2)
        self._runs = skeleton.runs | _runs(kinds)
        self._pairs = skeleton.marker_pairs | set(_windows(self._marker_row, 2))
        self._nesting = list(accumulate(kinds, _nesting, initial=(False, 0)))

    def _around(self, first: int, last: int) -> tuple[list[str], list[str]]:
        reach = _CONTEXT - 1
        return self._padded[first : first + reach], self._padded[last + reach : last + 2 * reach]

    def can_drop(self, first: int, last: int) -> bool:
        """Whether the symbols that then meet do so elsewhere in this output, or in the template's."""
        before, after = self._around(first, last)
        markers = (
            self._marker_row[bisect_left(self._marked, first)],
            self._marker_row[bisect_left(self._marked, last) + 1],
        )
        return (
            last - first < len(self._kinds)
            and self._nesting[first] == self._nesting[last]
            and markers in self._pairs
            and self._runs.issuperset(_windows([*before, *after], _CONTEXT))
        )

    def can_blank(self, first: int, last: int) -> bool:
        """Whether the stretch is all of a payload, so that one word can stand for it."""
        before, after = self._around(first, last)
        inside = self._kinds[first:last]
        if (*before, WORDS) not in self._skeleton.runs or not self._markers.isdisjoint(inside):
            return False
        if before[-1] == '"':
            return after[0] == '"' and '"' not in inside
        # A format may write a call with no marker at all.
        return _NAME not in inside[: _CONTEXT + 1] and (after[0] in self._markers or after[0] == _EDGE)

    def can_thin(self, first: int, last: int) -> bool:
        """Whether the stretch lies inside a string, between two others of its symbols."""
        inside = self._kinds[first - 1 : last + 1]
        return self._nesting[first][0] and '"' not in inside and self._markers.isdisjoint(inside)

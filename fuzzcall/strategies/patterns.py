"""Strings that match a schema's `pattern` and have the length that it asks for."""

import re
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import chain

from hypothesis import strategies as st

from fuzzcall.values.schemas import matches, searcher

_LONGEST = 1 << 16
_CLASS_OR_ESCAPE = re.compile(r"\[(?:\\.|[^\]\\])*\]|\\[pPu]\{[^}]*\}|\\k<\w+>|\\.|\(\?<(?=\w)", re.DOTALL)
# Alphabets, signs, and the starts of the blocks for Chinese, Korean and emoji.
_SAMPLE = (range(0x3100), range(0x4E00, 0x4F00), range(0xAC00, 0xAD00), range(0x1F600, 0x1F650))


@cache
def _spelt_out(character_class: str) -> str:
    search = searcher(character_class)
    return "[" + "".join(re.escape(each) for each in map(chr, chain(*_SAMPLE)) if search(each)) + "]"


def _in_python(piece: re.Match[str]) -> str:
    text = piece[0]
    if text == "(?<":
        return "(?P<"
    if text.startswith("\\k<"):
        return f"(?P={text[3:-1]})"
    return _spelt_out(text) if text.startswith("[") or text.endswith("}") else text


def python_pattern(pattern: str) -> re.Pattern[str]:
    """A pattern for Hypothesis to draw from. It may match fewer strings than JavaScript's does."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return re.compile(pattern, re.ASCII)
        except re.error:
            return re.compile(_CLASS_OR_ESCAPE.sub(_in_python, pattern), re.ASCII)


def _resized(text: str, shortest: int, longest: int) -> Iterator[str]:
    """Drawn strings are short, so a length such as a hash's is all but never met by chance."""
    if len(text) >= shortest:
        yield text[:longest]
    elif text:
        yield (text * shortest)[:shortest]
        for at in reversed(range(len(text))):
            yield text[:at] + text[at] * (shortest - len(text)) + text[at:]


def strings(pattern: str, shortest: int = 0, longest: int = _LONGEST) -> st.SearchStrategy[str]:
    def fitted(text: str) -> str | None:
        return next((each for each in _resized(text, shortest, longest) if matches(pattern, each)), None)

    if shortest > min(longest, _LONGEST):
        return st.nothing()
    compiled = python_pattern(pattern)
    drawn = st.from_regex(compiled, fullmatch=True) | st.from_regex(compiled)
    encodable = drawn.map(lambda text: text.encode(errors="replace").decode())
    return encodable.map(fitted).filter(lambda text: text is not None).map(str)

"""Marking where two texts differ, and shortening what is too long to show."""

from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

_MOST_CHARACTERS = 4000
_CONTEXT = 300
_MOST_TOKENS = 400


class Marked(NamedTuple):
    before: str
    changed: str = ""
    after: str = ""


def clipped(text: str, most: int = _MOST_CHARACTERS) -> str:
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]} … {len(text) - 2 * half:,} characters left out … {text[-half:]}"


def marked(text: str, other: str) -> Marked:
    """The text, with what lies between the start and the end that it shares with the other."""
    start = len(commonprefix([text, other]))
    end = len(text) - len(commonprefix([text[start:][::-1], other[start:][::-1]]))
    parts = text[:start], text[start:end], text[end:]
    most = _MOST_CHARACTERS if len(text) <= _MOST_CHARACTERS else 2 * _CONTEXT
    return Marked(*(clipped(part, most) for part in parts))


def marked_lines(lines: Sequence[str], others: Sequence[str]) -> list[Marked]:
    """Each line against the other side's next line that starts with the same word."""
    unpaired = list(others)
    result = []
    for line in lines:
        partner = next((other for other in unpaired if other.split(" ")[0] == line.split(" ")[0]), None)
        if partner is not None:
            unpaired.remove(partner)
        result.append(Marked("", clipped(line)) if partner is None else marked(line, partner))
    return result


def shown_deltas(deltas: Sequence[Sequence[str]]) -> list[list[str] | int]:
    """The deltas, with the middle of a long output replaced by its number of tokens."""
    total, half = sum(map(len, deltas)), _MOST_TOKENS // 2
    if total <= _MOST_TOKENS:
        return [list(delta) for delta in deltas]
    head, tail, start = [], [], 0
    for delta in deltas:
        head.append(list(delta[: max(half - start, 0)]))
        tail.append(list(delta[max(total - half - start, 0) :]))
        start += len(delta)
    return [*filter(None, head), total - 2 * half, *filter(None, tail)]

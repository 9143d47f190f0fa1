"""Cases that carry a given constant, such as one that a change to a parser writes."""

from collections.abc import Iterator

from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import (
    message_of,
    rename_keys,
    rename_tools,
    with_arguments,
    with_calls,
    with_message,
)
from fuzzcall.values.case import Case

_MOST_REPEATS = 40
_LONGEST_VALUE = 2000


def _of_text(word: str) -> Iterator[Case]:
    for text in (word, f"a{word}b", f"{word}b", f"a{word}"):
        yield with_arguments(PLAIN, 0, {"a": text})
    yield with_arguments(PLAIN, 0, {"a": {"k": f"a{word}b"}})
    yield rename_keys(PLAIN, {"a": word})
    yield with_message(PLAIN, content=f"a{word}b")
    yield with_message(PLAIN, reasoning=f"a{word}b")
    if word.isprintable() and " " not in word:
        yield rename_tools(PLAIN, {"f": word})


def _of_number(number: int) -> Iterator[Case]:
    """A number in code is most often a limit, so each case goes just past it."""
    past = abs(number) + 1
    yield with_arguments(PLAIN, 0, {"a": number, "b": past})
    if 2 < past <= _LONGEST_VALUE:
        yield with_arguments(PLAIN, 0, {"a": "x" * past})
        yield with_message(PLAIN, content="x" * past)
        yield rename_tools(PLAIN, {"f": "f" * min(past, 64)})
    if 2 < past <= _MOST_REPEATS:
        yield with_calls(PLAIN, message_of(PLAIN).calls * past)
        yield with_arguments(PLAIN, 0, {f"a{at}": "x" for at in range(past)})
        yield with_arguments(PLAIN, 0, {"a": list(range(past))})


def carrying(word: str | int) -> Iterator[Case]:
    return _of_text(word) if isinstance(word, str) else _of_number(word)

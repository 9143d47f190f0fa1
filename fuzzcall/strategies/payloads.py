"""Drawing the strings and values that cases carry."""

from functools import cache
from random import Random
from typing import Any

from fuzzcall.families.syntax import Syntax
from fuzzcall.values.paths import shipped_toml


@cache
def _dictionary() -> dict[str, list[Any]]:
    return shipped_toml("payloads")


def pick(rng: Random, kind: str) -> Any:
    return rng.choice(_dictionary()[kind])


def embed(rng: Random, fragment: str) -> str:
    """The fragment inside a word, at either end of it, or alone."""
    return rng.choice(("a{}b", "a{}b", "a {} b", "{}b", "a{}", "{}")).format(fragment)


def marker(rng: Random, syntax: Syntax, *, reasoning: bool = False) -> str:
    """Seldom one that is the whole delimiter of a value: no parser can be blamed for misreading those."""
    if rng.random() < 0.03:
        return rng.choice(syntax.markers or ("<x>",))
    kind = [each for each in syntax.markers if (each in syntax.reasoning_markers) == reasoning]
    harmless = [each for each in kind if not syntax.holds_delimiter(each)]
    closers = [each for each in harmless if each in syntax.call_closers]
    return rng.choice(harmless + closers * 2 or ["<x>"])


def partial_marker(rng: Random, syntax: Syntax) -> str:
    whole = rng.choice(syntax.markers or ("<x>",))
    return whole[: rng.choice((1, 2, len(whole) // 2, len(whole) - 1))]


def scalar(rng: Random) -> Any:
    return rng.choice((1, 42, True, False, None, 0.5, pick(rng, "words")))


def container(rng: Random, inner: Any) -> Any:
    """`inner`, one to three levels down."""
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        inner = rng.choice(([inner], [scalar(rng), inner], {"k": inner}, {"k": inner, "m": scalar(rng)}))
    return inner


def non_string(rng: Random) -> Any:
    return rng.choice((3, 3, True, None, 0.5, container(rng, scalar(rng)), container(rng, 3)))

"""Parsers that run the same code, so that one fault in it is one finding."""

from fnmatch import fnmatchcase
from functools import cache
from typing import Literal

from fuzzcall.values.base import Value
from fuzzcall.values.paths import shipped_toml

Role = Literal["tool", "reasoning"]


class SharedCode(Value):
    name: str
    tool: tuple[str, ...] = ()
    reasoning: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    """The features that this code alone deals with. Empty for all."""
    one_fault: bool = False
    """Whether all of these features go wrong at the same lines, whatever the harm."""
    time_only: bool = False
    """Whether this code answers only for how long they take."""


@cache
def shared_code() -> dict[str, list[SharedCode]]:
    engines = shipped_toml("shared-code")
    return {engine: [SharedCode(**entry) for entry in entries] for engine, entries in engines.items()}


def owner(engine: str, role: Role, parser: str, feature: str, *, of_time: bool) -> SharedCode:
    """The code in which a parser deals with a feature."""
    for code in shared_code().get(engine, ()):
        runs_it = any(fnmatchcase(parser, pattern) for pattern in getattr(code, role))
        if runs_it and (of_time or not code.time_only) and (not code.features or feature in code.features):
            return code
    return SharedCode(name=parser)

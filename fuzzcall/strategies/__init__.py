"""Hypothesis strategies for tool schemas, calls, messages and whole cases."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fuzzcall.strategies.public import arguments, cases, messages, tool_calls

__all__ = ["arguments", "cases", "messages", "tool_calls"]


def __getattr__(name: str) -> object:
    # On first use, so that a campaign's workers never pay for importing Hypothesis.
    if name in __all__:
        return getattr(import_module("fuzzcall.strategies.public"), name)
    raise AttributeError(name)

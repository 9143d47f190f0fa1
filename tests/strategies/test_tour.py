"""The cases that every target gets first."""

from random import Random

import pytest

from fuzzcall.families import catalog
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.tour import tour


@pytest.mark.parametrize(("name", "start"), [("qwen3-xml/qwen3.5", "<"), ("mistral/v11", "[")])
def test_one_answer_ends_in_what_may_begin_a_call(name, start):
    format = catalog.load(name)
    syntax = syntax_of(format)
    messages = [case.message for case in tour(Random(0), format, syntax, syntax.shapes)]
    assert any(message.content.endswith(start) and not message.calls for message in messages)

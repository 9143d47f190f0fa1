import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzcall.engines.servers.pieces import pieces_of
from fuzzcall.families import catalog
from fuzzcall.values.errors import DiscardError
from tests.engines.servers.jobs import QWEN


@pytest.mark.parametrize("slug", [QWEN, "gpt-oss/hf-template", "mistral/v13", "mistral/v3"])
@settings(max_examples=40, derandomize=True, deadline=None)
@given(text=st.text(st.characters(categories=["L", "N", "P", "So"]) | st.sampled_from(" \n")))
def test_a_script_keeps_the_text_and_its_markers(slug, text):
    format = catalog.load(slug)
    pieces, stop = pieces_of(format), format.stop_tokens[0]
    script = pieces.translate(format, format.encode(f"a{text}{stop}")[0])
    assert pieces.text(script) == f"a{text}{stop}"
    assert script[-1] == pieces.added[stop]
    assert pieces.size < 4000


def test_a_marker_spelt_as_text_stays_text():
    format = catalog.load(QWEN)
    pieces = pieces_of(format)
    script = pieces.translate(format, format.encode("<tool_call>", plain=[(0, 11)])[0])
    assert pieces.text(script) == "<tool_call>"
    assert pieces.added["<tool_call>"] not in script


def test_half_a_character_cannot_be_scripted():
    format = catalog.load(QWEN)
    with pytest.raises(DiscardError):
        pieces_of(format).translate(format, format.encode("a𒀀")[0][:-1])

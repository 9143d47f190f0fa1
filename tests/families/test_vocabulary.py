import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from fuzzcall.families import catalog
from fuzzcall.values.errors import DiscardError
from tests.families.peer import FIXTURES

QWEN = "qwen3-hermes/qwen3-hybrid"
ONE_PER_KIND = [QWEN, "gpt-oss/harmony", "mistral/v13", "mistral/v3"]


def pieces(text, plain=()):
    format = catalog.load(QWEN)
    return [format.decode([each]) for each in format.encode(text, plain)[0]]


@pytest.mark.parametrize("slug", ONE_PER_KIND)
@settings(derandomize=True, deadline=None, max_examples=150)
@given(data=st.data())
def test_text_survives_and_offsets_count_complete_characters(slug, data):
    format = catalog.load(slug)
    characters = st.characters(codec="utf-8", exclude_characters="▁\ufffd")
    parts = st.text(characters, max_size=6) | st.sampled_from([*format.added_tokens, " ", "\n", '"}}'])
    text = "".join(data.draw(st.lists(parts, max_size=6)))
    plain = data.draw(st.lists(st.tuples(st.integers(0, len(text)), st.integers(0, len(text))), max_size=1))
    ids, ends = format.encode(text, plain)
    assert format.decode(ids) == text
    assert [format.decode(ids[:count]).rstrip("\ufffd") for count in range(1, len(ids) + 1)] == [
        text[:end] for end in ends
    ]


def test_tokens_straddle_syntax():
    assert pieces('{"a": "b"}}\n</tool_call>') == ['{"', "a", '":', ' "', "b", '"}}\n', "</tool_call>"]
    assert pieces("<parameter=a>\n")[-2:] == ["=a", ">\n"]


def test_a_plain_range_spells_only_the_marker_that_it_touches():
    assert pieces("<think><think>", [(8, 9)]) == ["<think>", "<", "think", ">"]


def test_a_lone_surrogate_is_discarded():
    with pytest.raises(DiscardError, match="surrogate"):
        catalog.load(QWEN).encode("\ud800")


def test_markers_have_the_vendors_special_flags():
    format = catalog.load(QWEN)
    assert "<|im_end|>" in format.special_tokens
    assert "<tool_call>" in format.added_tokens.keys() - format.special_tokens


def test_the_stand_in_never_changes():
    """Stored cases hold token positions."""
    model = json.loads((catalog.load(QWEN).folder / "tokenizer.json").read_bytes())["model"]
    assert hashlib.sha256(json.dumps(model["vocab"]).encode()).hexdigest()[:16] == "2cc8ffe8d86e062e"


def test_a_profile_can_fix_the_ids_of_its_markers():
    assert catalog.load("inkling/inkling").encode("<|content_text|>a")[0] == [200_004, ord("a")]


def test_mistral_v3_has_the_same_ids_in_both_of_its_files():
    format = catalog.load("mistral/v3")
    text = '[TOOL_CALLS] [{"name": "日本🦜"}]</s>'
    assert (
        Tokenizer.from_file(str(format.folder / "tokenizer.json")).decode(format.encode(text)[0], False)
        == text
    )


def test_gpt_oss_has_its_real_ids():
    format = catalog.load("gpt-oss/hf-template")
    stored = [fixture for fixture in FIXTURES if fixture["id"].startswith("gpt-oss/hf-template")]
    assert stored
    for fixture in stored:
        assert format.encode(fixture["raw_output"])[0] == fixture["output_token_ids"]


@pytest.mark.parametrize(
    "slug", [QWEN, "qwen3-hermes/qwen2.5", "gemma4/gemma4", "llama/llama3-json", "deepseek/v3"]
)
def test_transformers_loads_the_folder_as_the_same_tokenizer(slug):
    from transformers import AutoTokenizer

    format = catalog.load(slug)
    tokenizer = AutoTokenizer.from_pretrained(format.folder)
    text = f" a . 日本\n{format.stop_tokens[0]}"
    assert tokenizer.decode(format.encode(text)[0]) == text
    assert tokenizer.eos_token == format.stop_tokens[0]
    assert tokenizer.chat_template

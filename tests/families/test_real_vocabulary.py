"""The stand-in tokenizer must not change what an engine answers."""

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.specs import start_engine
from fuzzcall.families import catalog
from tests.families.peer import FIXTURES, request_of
from tests.families.real_vocabulary import with_real_vocabulary
from tests.families.replies import reply

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def vllm():
    engine = start_engine("vllm@0.36.0")
    yield engine
    engine.close()


def fixtures_of(format):
    return [fixture for fixture in FIXTURES if fixture["models"][0] == format.profile.model]


def replay(endpoint, format, fixture, stream):
    stop, finish = ("", "length") if "truncated" in fixture["tags"] else (format.stop_tokens[0], "stop")
    return reply(endpoint, format, request_of(fixture), fixture["raw_output"] + stop, stream, finish)


@pytest.mark.parametrize("slug", ["qwen3-hermes/qwen3-hybrid", "deepseek/v4"])
def test_the_real_vocabulary_gives_the_vendors_ids(slug):
    real = with_real_vocabulary(slug)
    stored = [fixture for fixture in fixtures_of(real) if fixture["provenance"]["kind"] == "template_render"]
    assert len(stored) > 10
    for fixture in stored:
        assert real.decode(fixture["output_token_ids"]) == fixture["raw_output"]
        if "truncated" not in fixture["tags"]:
            assert real.encode(fixture["raw_output"])[0] == fixture["output_token_ids"], fixture["id"]


@pytest.mark.parametrize(
    "slug", [profile.slug for profile in catalog.select(["qwen3-hermes", "deepseek"]) if profile.revision]
)
def test_replies_equal_those_with_the_real_vocabulary(vllm, slug):
    formats = (catalog.load(slug), with_real_vocabulary(slug))
    endpoints = [vllm.open(format, Parsers()) for format in formats]
    with_calls = 0
    for fixture in fixtures_of(formats[0]):
        for stream in (False, True):
            stand_in, real = (replay(*pair, fixture, stream) for pair in zip(endpoints, formats, strict=True))
            assert stand_in == real, (fixture["id"], stream)
            with_calls += bool(real.get("calls"))
    assert with_calls >= 4

"""The stand-in tokenizer must not change what an engine answers."""

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.specs import start_engine
from fuzzcall.families import catalog, conversation
from fuzzcall.values.exchange import Job
from tests.families.peer import FIXTURES, request_of
from tests.families.real_vocabulary import with_real_vocabulary


@pytest.fixture(scope="module")
def vllm():
    engine = start_engine("vllm@0.36.0")
    yield engine
    engine.close()


def fixtures_of(format):
    return [fixture for fixture in FIXTURES if fixture["models"][0] == format.profile.model]


def reply(endpoint, format, fixture, stream):
    """What a client would put together, without the call ids, which are random."""
    request = request_of(fixture)
    cut = "truncated" in fixture["tags"]
    ids, _ = format.encode(fixture["raw_output"] + ("" if cut else format.stop_tokens[0]))
    body = {
        "messages": conversation.messages(request, format),
        "tools": fixture["tools"],
        "chat_template_kwargs": format.template_kwargs(request.thinking),
        "stream": stream,
    }
    response = endpoint.run(Job(body, [[each] for each in ids], "length" if cut else "stop", cpu_limit=30))
    if response.outcome != "answered":
        return {"outcome": response.outcome}
    choices = [choice for chunk in response.chunks or [response.body] for choice in chunk["choices"]]
    deltas = [choice["delta" if stream else "message"] for choice in choices]
    calls = {}
    for delta in deltas:
        for position, call in enumerate(delta.get("tool_calls") or []):
            for key, text in (call.get("function") or {}).items():
                slot = (call.get("index", position), key)
                calls[slot] = calls.get(slot, "") + (text or "")
    return {
        "outcome": response.outcome,
        "calls": calls,
        "finish": choices[-1]["finish_reason"],
        **{key: "".join(delta.get(key) or "" for delta in deltas) for key in ("content", "reasoning")},
    }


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
            stand_in, real = (reply(*pair, fixture, stream) for pair in zip(endpoints, formats, strict=True))
            assert stand_in == real, (fixture["id"], stream)
            with_calls += bool(real.get("calls"))
    assert with_calls >= 4

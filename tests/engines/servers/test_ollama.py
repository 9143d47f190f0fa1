from contextlib import closing

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.servers import start
from fuzzcall.families import catalog
from fuzzcall.values.case import Call, Message
from fuzzcall.values.errors import UnsupportedError
from tests.engines.servers.jobs import (
    CALL,
    CALLING,
    QWEN,
    broken,
    calls_of,
    job,
    message_of,
    needs,
    streamed_arguments,
)

pytestmark = needs("ollama")


@pytest.fixture(scope="module")
def ollama():
    with closing(start("ollama")) as engine:
        yield engine


def opened(ollama, slug, parser=None):
    format = catalog.load(slug)
    return format, ollama.open(format, Parsers(tool=parser))


@pytest.mark.parametrize(
    ("slug", "parser"),
    [
        (QWEN, "template"),
        ("llama/llama3-json", "template"),
        ("qwen3-xml/qwen3-coder", "qwen3-coder"),
        ("gemma4/gemma4", "gemma4"),
        ("glm/glm47", "glm-4.7"),
        ("deepseek/v31", "deepseek3"),
        ("gpt-oss/hf-template", "harmony"),
        ("mistral/v13", "ministral"),
    ],
)
def test_reads_a_call_streamed_and_not(ollama, slug, parser):
    format, endpoint = opened(ollama, slug)
    assert endpoint.parsers.tool == parser
    assert calls_of(endpoint.run(job(format, thinking=False)).body) == (CALL,)
    assert streamed_arguments(endpoint.run(job(format, thinking=False, stream=True))) == CALL.arguments


@pytest.mark.parametrize("slug", [QWEN, "qwen3-hermes/qwen3-thinking-2507"])
def test_the_legacy_parser_learns_the_thinking_tags(ollama, slug):
    format, endpoint = opened(ollama, slug, "template")
    body = endpoint.run(job(format, CALLING.but(reasoning="Let me see."), thinking=True)).body
    assert message_of(body)["reasoning"].strip() == "Let me see."
    assert calls_of(body) == (CALL,)


def test_thinking_follows_the_templates_default_and_not_ollamas(ollama):
    format, endpoint = opened(ollama, "deepseek/v31")
    assert message_of(endpoint.run(job(format, Message(content="Hello"))).body)["content"] == "Hello"


@pytest.mark.parametrize("stream", [False, True])
def test_answers_again_after_a_parser_error(ollama, stream):
    format, endpoint = opened(ollama, "mistral/v13")
    wordy = Message(content="One moment.", calls=(CALL, CALL))
    response = endpoint.run(job(format, wordy, edit=broken, stream=stream))
    assert (response.outcome, response.error) == (
        "raised",
        "invalid character … looking for beginning of value",
    )
    assert calls_of(endpoint.run(job(format)).body) == (CALL,)


def test_a_cut_output_ends_for_length(ollama):
    format, endpoint = opened(ollama, "llama/llama3-json")
    [choice] = endpoint.run(job(format, Message(content="1234567"), cut=3)).body["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("123", "length")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"message": Message(calls=(Call(name="note", arguments={"text": "9" * 40}),))}, "repeats itself"),
        ({"message": Message(content="12" * 600)}, "too long"),
        ({"n": 2}, "n above 1"),
        ({"tool_choice": "none"}, "tool_choice"),
        (
            {
                "tools": [
                    {"type": "function", "function": {"name": "f", "parameters": {"properties": {"a": True}}}}
                ]
            },
            "schema",
        ),
    ],
)
def test_what_it_cannot_emit_or_express_is_diverted(ollama, changes, reason):
    format, endpoint = opened(ollama, QWEN)
    response = endpoint.run(job(format, **changes))
    assert (response.outcome, response.body) == ("diverted", None)
    assert reason in response.error
    assert endpoint.run(job(format)).outcome == "answered"


def test_an_unknown_parser_is_unsupported(ollama):
    assert {"harmony", "template"} <= set(ollama.registry().tool)
    with pytest.raises(UnsupportedError, match="no parser named 'nonesuch'"):
        opened(ollama, QWEN, "nonesuch")
    with pytest.raises(UnsupportedError):
        opened(ollama, "qwen3-xml/qwen3-coder", "template")

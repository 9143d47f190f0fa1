from contextlib import closing

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.specs import start_engine
from fuzzcall.families import catalog
from fuzzcall.values.errors import UnsupportedError
from tests.engines.scripted import CALL, call_job, choices, whole_calls

HERMES = "qwen3-hermes/qwen3-hybrid"
both_modes = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(scope="module", params=["5.27.1", "5.17.0"])
def engine(request):
    with closing(start_engine(f"transformers@{request.param}")) as engine:
        assert engine.version == request.param
        yield engine


def run(engine, slug=HERMES, **options):
    format = catalog.load(slug)
    return engine.open(format, Parsers()).run(call_job(format, **options))


@both_modes
@pytest.mark.parametrize("slug", [HERMES, "qwen3-xml/qwen3.5", "gemma4/gemma4"])
def test_a_call_comes_back(engine, slug, stream):
    response = run(engine, slug, stream=stream)
    assert whole_calls(response) == [CALL]
    assert choices(response)[-1]["finish_reason"] == "tool_calls"


@both_modes
def test_only_cut_output_ends_with_length(engine, stream):
    assert choices(run(engine, stream=stream, cut=3))[-1]["finish_reason"] == "length"
    assert choices(run(engine, stream=stream, text="a " * 1100))[-1]["finish_reason"] == "stop"


@both_modes
def test_a_parser_error_has_the_same_site_in_both_modes(engine, stream):
    response = run(engine, stream=stream, text='<tool_call>\n{"name": \n</tool_call>')
    assert response.outcome == "raised"
    assert response.site == "transformers/utils/chat_parsing/content_parsers.py:_json"


def test_a_bad_request_is_refused(engine):
    response = run(engine, colour="red")
    assert response.outcome == "refused"
    assert "colour" in response.error


@pytest.mark.parametrize("fields", [{"n": 2}, {"tool_choice": "none"}, {"stop": ["weather"]}])
def test_what_the_handler_does_not_implement_is_not_judged(engine, fields):
    assert run(engine, **fields).outcome == "diverted"


def test_formats_that_share_a_fallback_share_its_name(engine):
    slugs = [HERMES, "qwen3-hermes/qwen3-instruct-2507"]
    assert {engine.open(catalog.load(slug), Parsers()).parsers.tool for slug in slugs} == {"qwen2"}


@pytest.mark.parametrize("slug", ["llama/llama3-json", "qwen3-xml/qwen3-coder"])
def test_a_format_without_a_response_template_is_unsupported(engine, slug):
    with pytest.raises(UnsupportedError, match="no response template"):
        engine.open(catalog.load(slug), Parsers())


def test_arcs_reach_the_parser_and_repeat(engine):
    arcs = run(engine, stream=True, trace=True).arcs
    assert "transformers/utils/chat_parsing/response_parser.py" in {file for file, _, _ in arcs}
    assert run(engine, stream=True, trace=True).arcs == arcs

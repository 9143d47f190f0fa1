from contextlib import closing

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.servers import start
from fuzzcall.families import catalog
from fuzzcall.values.case import Message
from fuzzcall.values.errors import UnsupportedError
from tests.engines.servers.jobs import CALL, QWEN, broken, calls_of, job, needs, streamed_arguments

pytestmark = needs("transformers-serve")


@pytest.fixture(scope="module")
def server():
    with closing(start("transformers-serve")) as engine:
        yield engine


@pytest.mark.parametrize("slug", [QWEN, "qwen3-xml/qwen3.5", "gemma4/gemma4"])
def test_reads_a_call_streamed_and_not(server, slug):
    format = catalog.load(slug)
    endpoint = server.open(format, Parsers())
    assert calls_of(endpoint.run(job(format)).body) == (CALL,)
    assert streamed_arguments(endpoint.run(job(format, stream=True))) == CALL.arguments


def test_parser_errors_and_cuts(server):
    format = catalog.load(QWEN)
    endpoint = server.open(format, Parsers())
    whole, streamed = (endpoint.run(job(format, edit=broken, stream=stream)) for stream in (False, True))
    assert whole.outcome == streamed.outcome == "raised"
    [choice] = endpoint.run(job(format, Message(content="1234567"), False, cut=3)).body["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("123", "length")


def test_a_format_without_a_response_template_is_unsupported(server):
    with pytest.raises(UnsupportedError, match="no response template"):
        server.open(catalog.load("deepseek/v31"), Parsers())

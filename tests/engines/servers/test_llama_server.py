from contextlib import closing

import psutil
import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.servers import start
from fuzzcall.families import catalog
from fuzzcall.values.case import Message
from tests.engines.servers.jobs import (
    CALL,
    QWEN,
    broken,
    calls_of,
    job,
    message_of,
    needs,
    streamed_arguments,
)

pytestmark = needs("llama-server")


@pytest.fixture(scope="module")
def server():
    with closing(start("llama-server")) as engine:
        yield engine


@pytest.fixture
def qwen(server):
    format = catalog.load(QWEN)
    return format, server.open(format, Parsers())


def test_endpoints_take_turns(server):
    formats = [catalog.load(slug) for slug in (QWEN, "gemma4/gemma4", "gpt-oss/hf-template", "mistral/v13")]
    for format, endpoint in [(format, server.open(format, Parsers())) for format in formats]:
        assert endpoint.parsers.tool.startswith("peg-")
        assert calls_of(endpoint.run(job(format)).body) == (CALL,)
        assert streamed_arguments(endpoint.run(job(format, stream=True))) == CALL.arguments


def test_a_script_that_the_grammar_changes_is_diverted(qwen):
    format, endpoint = qwen
    assert endpoint.run(job(format, edit=broken)).outcome == "diverted"
    assert (
        endpoint.run(job(format, Message(content="No call."), tool_choice="required")).outcome == "diverted"
    )


def test_a_parser_error_is_raised(server):
    format = catalog.load("gpt-oss/hf-template")
    endpoint = server.open(format, Parsers())
    for stream in (False, True):
        unknown_channel = job(
            format, Message(content="Hi"), edit=lambda text: text.replace("final", "odd"), stream=stream
        )
        response = endpoint.run(unknown_channel)
        assert (response.outcome, response.error) == ("raised", "Failed to parse input at pos N")


def test_stop_strings_and_cuts_apply(qwen):
    format, endpoint = qwen
    digits = Message(content="1234567")
    assert message_of(endpoint.run(job(format, digits, False, stop=["5"])).body)["content"] == "1234"
    [choice] = endpoint.run(job(format, digits, False, cut=3)).body["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("123", "length")


def test_a_server_that_was_killed_is_no_finding(qwen):
    format, endpoint = qwen
    # Other tests of this process may have left servers running too.
    servers = [each for each in psutil.Process().children(recursive=True) if each.name() == "llama-server"]
    max(servers, key=psutil.Process.create_time).kill()
    assert calls_of(endpoint.run(job(format)).body) == (CALL,)

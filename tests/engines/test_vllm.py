from contextlib import closing

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.specs import start_engine
from fuzzcall.values.errors import HarnessError
from tests.engines.handler_behaviour import HandlerBehaviour, both_modes, only_call, run
from tests.engines.scripted import CALL

PLUGIN = """
import torch
from vllm.tool_parsers import ToolParserManager
from vllm.tool_parsers.hermes_tool_parser import Hermes2ProToolParser

@ToolParserManager.register_module("failing")
class Failing(Hermes2ProToolParser):
    def extract_tool_calls(self, *args, **kwargs):
        raise KeyError("planted")

    extract_tool_calls_streaming = extract_tool_calls

@ToolParserManager.register_module("needs_torch")
class NeedsTorch(Hermes2ProToolParser):
    def extract_tool_calls(self, *args, **kwargs):
        torch.zeros(1)
"""


@pytest.fixture(scope="module", params=["0.36.0", "0.30.0"])
def engine(request, tmp_path_factory):
    plugin = tmp_path_factory.mktemp("plugin") / "plugin.py"
    plugin.write_text(PLUGIN)
    with closing(start_engine(f"vllm@{request.param}", plugin=plugin)) as engine:
        assert engine.version == request.param
        yield engine


class TestVllm(HandlerBehaviour):
    def test_harmony_is_read_by_token_id(self, engine):
        assert only_call(run(engine, "gpt-oss/harmony", stream=True)) == CALL

    @both_modes
    def test_a_plugin_that_raises_is_seen_in_both_modes(self, engine, stream):
        response = run(engine, parsers=Parsers(tool="failing"), stream=stream)
        assert (response.outcome, response.error) == ("raised", "KeyError: 'planted'")

    def test_a_parser_that_calls_a_stand_in_is_no_finding(self, engine):
        with pytest.raises(HarnessError, match=r"torch\.zeros"):
            run(engine, parsers=Parsers(tool="needs_torch"))

    def test_an_unclosed_last_parameter_is_lost(self, engine):
        text = "<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</function>\n</tool_call>"
        assert only_call(run(engine, "qwen3-xml/qwen3-coder", text=text)).arguments == {}

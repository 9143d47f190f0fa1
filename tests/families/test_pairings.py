"""A profile that names the wrong parser or token would make every case a false finding."""

import json

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.specs import start_engine
from fuzzcall.families import catalog
from fuzzcall.families.probes import PROBE_TOOL, probe_with
from fuzzcall.values.case import Call, Request
from fuzzcall.values.errors import UnsupportedError
from tests.families.replies import reply

pytestmark = pytest.mark.engine

MESSAGE = probe_with(reasoning=True, content=False, calls=False).but(
    calls=(Call(name=PROBE_TOOL.name, arguments={"zqxs": "Lyon"}),)
)
ENGINE_LOSES_THE_CALL = {
    ("vllm", "glm/glm45"): "its grammar allows only GLM-4.7's layout, without newlines",
    ("sglang", "gpt-oss/harmony-recipient-first"): "it reads a recipient only after the channel",
    ("sglang", "gpt-oss/hf-template"): "it reads a recipient only after the channel",
    ("sglang", "mistral/nemo"): "it needs a space after [TOOL_CALLS]",
}


@pytest.fixture(scope="module", params=["vllm@0.36.0", "sglang@1.0.1"])
def engine(request):
    engine = start_engine(request.param)
    yield engine
    engine.close()


@pytest.mark.parametrize("profile", [p for p in catalog.profiles() if p.renders], ids=lambda p: p.slug)
def test_the_named_parsers_read_a_plain_call(engine, profile):
    format = catalog.load(profile.slug)
    if engine.name not in profile.parsers:
        with pytest.raises(UnsupportedError):
            engine.open(format, Parsers())
        return
    registry, names = engine.registry(), profile.parsers[engine.name]
    assert set(names.tool) & set(registry.tool)
    assert not names.reasoning or set(names.reasoning) & set(registry.reasoning)
    try:
        endpoint = engine.open(format, Parsers())
    except UnsupportedError as missing_dependency:
        pytest.skip(str(missing_dependency))
    request = Request(tools=(PROBE_TOOL,), thinking=profile.slug != "deepseek/v31")
    calls = reply(endpoint, format, request, "".join(format.render(request, MESSAGE))).get("calls")
    if (engine.name, profile.slug) in ENGINE_LOSES_THE_CALL:
        assert not calls
    else:
        (call,) = MESSAGE.calls
        assert (calls[0, "name"], json.loads(calls[0, "arguments"])) == (call.name, call.arguments)

from contextlib import closing

import pytest

from fuzzcall.engines.specs import start_engine
from fuzzcall.values.errors import UnsupportedError
from tests.engines.handler_behaviour import HERMES, HandlerBehaviour, content, only_call, parts, run
from tests.engines.scripted import CALL


@pytest.fixture(scope="module", params=["1.0.1", "0.5.20"])
def engine(request):
    with closing(start_engine(f"sglang@{request.param}")) as engine:
        assert engine.version == request.param
        yield engine


class TestSglang(HandlerBehaviour):
    def test_formats_take_turns_in_one_process(self, engine):
        for slug in (HERMES, "gemma4/gemma4", HERMES):
            assert only_call(run(engine, slug)) == CALL

    def test_a_missing_package_is_named(self, engine):
        needed = "sgl-deepseek-recipe" if engine.version == "1.0.1" else "no tool parser"
        with pytest.raises(UnsupportedError, match=needed):
            run(engine, "deepseek/v41")

    def test_a_harmony_call_with_the_recipient_first_leaks_as_content(self, engine):
        response = run(engine, "gpt-oss/harmony-recipient-first")
        assert "to=functions.weather" in content(response)
        assert not parts(response)[0].get("tool_calls")

"""What the drivers of vLLM and SGLang both promise. A subclass brings the `engine` fixture."""

import json
from dataclasses import replace

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.families import catalog
from fuzzcall.values.case import Call
from fuzzcall.values.errors import HarnessError
from tests.engines.scripted import CALL, call_job, choices

HERMES = "qwen3-hermes/qwen3-hybrid"
both_modes = pytest.mark.parametrize("stream", [False, True])


def run(engine, slug=HERMES, parsers=None, change=None, **options):
    format = catalog.load(slug)
    job = call_job(format, **options)
    return engine.open(format, parsers or Parsers()).run(replace(job, **change(job)) if change else job)


def parts(response, index=0):
    return [
        each.get("delta") or each.get("message") or {} for each in choices(response) if each["index"] == index
    ]


def content(response):
    return "".join(part.get("content") or "" for part in parts(response))


def only_call(response, index=0):
    pieces = [call["function"] for part in parts(response, index) for call in part.get("tool_calls") or ()]
    name, arguments = ("".join(piece.get(key) or "" for piece in pieces) for key in ("name", "arguments"))
    return Call(name=name, arguments=json.loads(arguments))


class HandlerBehaviour:
    @both_modes
    @pytest.mark.parametrize("slug", [HERMES, "gemma4/gemma4", "deepseek/v32", "mistral/v13"])
    def test_a_call_comes_back(self, engine, slug, stream):
        response = run(engine, slug, stream=stream)
        assert only_call(response) == CALL
        assert choices(response)[-1]["finish_reason"] == "tool_calls"

    @both_modes
    def test_cut_output_ends_with_length(self, engine, stream):
        assert choices(run(engine, stream=stream, cut=3))[-1]["finish_reason"] == "length"

    def test_a_stop_token_that_shares_a_delta_is_trimmed(self, engine):
        def merged(job):
            return {"deltas": [*job.deltas[:-2], job.deltas[-2] + job.deltas[-1]]}

        assert content(run(engine, text="<think></think>Done.", stream=True, change=merged)) == "Done."

    def test_a_script_that_never_stops_is_no_finding(self, engine):
        with pytest.raises(HarnessError, match="does not stop"):
            run(engine, change=lambda job: {"deltas": job.deltas[:-1]})

    @both_modes
    def test_every_choice_gets_the_script(self, engine, stream):
        response = run(engine, stream=stream, n=2)
        assert [only_call(response, index) for index in (0, 1)] == [CALL, CALL]

    def test_a_stop_string_holds_text_back(self, engine):
        def deltas(**fields):
            response = run(engine, text="<think></think>go to the city now", stream=True, **fields)
            return [part["content"] for part in parts(response) if part.get("content")]

        free, held = deltas(), deltas(stop=[" to the end"])
        assert held != free
        assert "".join(held) == "".join(free) == "go to the city now"

    @both_modes
    def test_a_forced_choice_answers_only_what_its_grammar_allows(self, engine, stream):
        forced = {"slug": "qwen3-xml/qwen3-coder", "stream": stream, "tool_choice": "required"}
        assert only_call(run(engine, **forced)) == CALL
        assert run(engine, text="No call.", **forced).outcome == "diverted"

    def test_a_bad_request_is_refused(self, engine):
        assert run(engine, temperature=-1).outcome == "refused"

    def test_only_parsers_are_traced(self, engine):
        files = {file for file, _, _ in run(engine, trace=True).arcs}
        assert any("tool_parsers/" in file or "function_call/" in file for file in files)
        assert not any("serving" in file for file in files)

"""Kinds of false finding that reading the engines' source brought up, each beside a true one like it."""

from itertools import chain

import pytest

from fuzzcall.checks.cut import is_after_the_calls
from fuzzcall.checks.evidence import Evidence
from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.strategies.rewrite import with_message, with_request
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call, Delivery, Message, RenderedCase, Request, Tool
from fuzzcall.values.finding import Aim

VLLM, SGLANG, LLAMACPP = "vllm@0.36.0", "sglang@1.0.1", "llamacpp@0.3.38"
STRING = {"type": "string"}


def calling(arguments, properties, thinking=None):
    return RenderedCase(
        request=Request(
            thinking=thinking,
            tools=(Tool(name="f", parameters={"type": "object", "properties": properties}),),
        ),
        message=Message(calls=(Call(name="f", arguments=arguments),)),
    )


def passing(value, schema, thinking=None):
    return calling({"a": value}, {"a": schema}, thinking)


@pytest.fixture
def classes(targets):
    def of(engine, format, case):
        trial = run_trial(targets.open(Aim(engine=engine, format=format)), case)
        assert trial.unjudged is None
        return {verdict.class_ for verdict in trial.verdicts if verdict.symptom != "edge_whitespace"}

    return of


def test_a_parser_need_not_validate_the_items_of_a_literal(classes):
    def of(value):
        schema = {"anyOf": [STRING, {"type": "array", "items": STRING}]}
        return classes(SGLANG, "laguna/xs-2.1", passing(value, schema))

    assert of("[1]") == {"format"}
    assert of("true") == {"bug"}


def test_an_enum_declares_only_the_types_of_its_members(classes):
    assert classes(SGLANG, "minimax/m3", passing({"k": 3}, {"enum": [{"k": 3}]})) == {"format"}
    assert classes(SGLANG, "spark/2.5", passing(3, {"enum": [3, "y"]}, thinking=False)) == {"format"}
    assert classes(SGLANG, "spark/2.5", passing(3, {"enum": [3]}, thinking=False)) == {"bug"}


@pytest.mark.parametrize(
    ("engine", "format", "case"),
    [
        (SGLANG, "minicpm5/1b", passing(["&amp;"], {"type": "array"})),
        (SGLANG, "minicpm5/1b", calling({"a": "x"}, {"b": STRING})),
        (SGLANG, "kimi/k3", passing("<|close|>tools<|sep|>", STRING)),
        (LLAMACPP, "deepseek/v32", passing("<｜tool▁calls▁end｜>", STRING)),
        (VLLM, "hermes/3", passing("x", STRING).but(message=Message(content="x\ufffd"))),
    ],
    ids=["an entity", "an unlisted argument", "a stop string", "a control token", "a final U+FFFD"],
)
def test_a_silent_change_is_a_bug_even_if_the_engine_means_it(classes, engine, format, case):
    assert "bug" in classes(engine, format, case)


def test_a_respelt_number_does_not_spoil_another_honest_reading(classes):
    def of(properties):
        case = calling({"a": 1.0, "b": 1}, {"a": {"type": "number"}, **properties})
        return classes(SGLANG, "minimax/m2", case.but(message=case.message.but(reasoning="x")))

    assert of({}) == {"format"}
    assert of({"b": {"$ref": "#/properties/a"}}) == {"bug"}


def test_sglang_is_told_the_model_type(classes):
    """Taken for a Llama, gpt-oss would lose its channel markers whenever no tool may be called."""
    answer = passing("x", STRING).but(message=Message(content="x"))
    assert not classes(SGLANG, "gpt-oss/hf-template", with_request(answer, tool_choice="none"))


def test_an_unstreamed_reply_is_not_written_in_one_huge_step(targets):
    target, case = targets.open(Aim(engine=SGLANG, format="kimi/k3")), passing("a word " * 1000, STRING)
    output = produce(target.format, case)
    whole, stream = (target.job(case, output, mode).deltas for mode in ("whole", "stream"))
    assert 1 < max(map(len, whole)) <= 128
    assert list(chain(*whole)) == list(chain(*stream))


def test_an_engine_may_end_the_turn_where_the_calls_close(targets):
    target = targets.open(Aim(engine=SGLANG, format="kimi/k3"))
    case = passing("x", STRING)
    output = produce(target.format, case)
    late = case.but(delivery=Delivery(cut=len(output.ids) - 1))
    trial = run_trial(target, late)
    assert trial.replies["whole"].finish == "tool_calls"
    assert not trial.failures
    early = Evidence(case.but(delivery=Delivery(cut=len(output.ids) - 5)), output)
    assert not is_after_the_calls(early)


def test_the_calls_have_closed_even_if_content_follows_them():
    case = with_message(passing("x", STRING), content="a few more words")
    output = produce(catalog.load("gemma4/gemma4"), case)
    cut = output.ends.index(output.text.index("<tool_call|>") + len("<tool_call|>")) + 1

    def have_closed(cut):
        return is_after_the_calls(Evidence(case.but(delivery=Delivery(cut=cut)), output))

    assert (have_closed(cut), have_closed(cut - 1)) == (True, False)


def test_a_call_without_arguments_is_not_finished_inside_its_header():
    case = calling({}, {})
    output = produce(catalog.load("gpt-oss/harmony-recipient-first"), case)
    assert not any(output.expected(Delivery(cut=cut)).calls for cut in range(1, len(output.ids)))

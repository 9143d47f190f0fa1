"""Kinds of false finding that reading the engines' source brought up, each beside a true one like it."""

from itertools import chain

import pytest

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.replies import finish_reason
from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.strategies.features import FEATURES
from fuzzcall.strategies.rewrite import with_message, with_request
from fuzzcall.trials.intended import intended_by_engine
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call, Delivery, Edit, Message, RenderedCase, Request, Tool
from fuzzcall.values.finding import Aim
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import SYMPTOMS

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


def test_an_entity_that_an_xml_template_leaves_bare_may_be_decoded(classes):
    assert classes(SGLANG, "minicpm5/1b", passing(["&amp;"], {"type": "array"})) == {"format"}
    assert classes(SGLANG, "minicpm5/1b", passing("&amp;", STRING)) == set()
    # This format has no CDATA, so an entity excuses nothing in it.
    assert classes(SGLANG, "spark/2.5", passing(["&amp;"], {"type": ["array", "null"]}, thinking=False)) == {
        "bug"
    }


def test_a_foreign_control_token_may_be_skipped_but_not_the_formats_own(classes):
    assert classes(LLAMACPP, "deepseek/v32", passing("<｜tool▁calls▁end｜>", STRING)) == {"policy"}
    assert classes(LLAMACPP, "llama/llama3-json", passing("<|python_tag|>", STRING)) == {"bug"}


def test_a_detokenizer_may_hold_back_a_final_replacement_character(classes):
    def of(text):
        return classes(VLLM, "hermes/3", passing("x", STRING).but(message=Message(content=text)))

    assert of("x\ufffd") == {"policy"}
    assert of("\ufffdx") == set()


def test_what_an_engine_documents_as_deliberate_is_policy(classes):
    case = passing("x", STRING)
    case = case.but(message=case.message.but(reasoning="Let me think."), delivery=Delivery(cut=1))
    assert classes(SGLANG, "ling/3.0", case) == {"policy"}


def test_a_switch_that_only_prompts_hold_is_a_foreign_token(classes):
    assert classes(LLAMACPP, "gemma4/gemma4", passing("<|think|>", STRING)) == {"policy"}
    assert classes(SGLANG, "minicpm5/1b", passing("<think>", STRING)) == {"bug"}


def test_a_foreign_token_in_a_key_may_undo_the_call(classes):
    def of(format, key):
        return classes(LLAMACPP, format, calling({key: "x"}, {key: STRING}))

    assert of("deepseek/v4", "a<｜tool▁call▁begin｜>") == {"policy"}
    assert of("muse/spark", "a<b") == {"bug"}


def test_a_respelt_number_does_not_spoil_another_honest_reading(classes):
    def of(properties):
        case = calling({"a": 1.0, "b": 1}, {"a": {"type": "number"}, **properties})
        return classes(SGLANG, "minimax/m2", case.but(message=case.message.but(reasoning="x")))

    assert of({}) == {"format"}
    assert of({"b": {"$ref": "#/properties/a"}}) == {"bug"}


@pytest.mark.parametrize("engine", [VLLM, SGLANG])
def test_a_marker_that_the_template_leaves_outside_cdata_is_not_the_parsers_fault(classes, engine):
    def of(case):
        return classes(engine, "minicpm5/1b", case)

    assert of(calling({"a</function>": "x"}, {"a</function>": STRING})) == {"format"}
    assert of(passing(["</function>"], {"type": "array"})) == {"format"}
    assert not of(passing("</function>", STRING))


@pytest.mark.parametrize("engine", [VLLM, SGLANG])
def test_a_parser_may_ignore_an_unlisted_argument_on_purpose(classes, engine):
    assert classes(engine, "minicpm5/1b", calling({"a": "x"}, {"b": STRING})) == {"policy"}


@pytest.mark.parametrize(
    ("engine", "format", "intended", "unintended"),
    [
        (SGLANG, "deepseek/v32", "</｜DSML｜parameter>", "<｜DSML｜invoke"),
        (VLLM, "kimi/k3", "<|close|>argument<|sep|>", "<|close|>call<|sep|>"),
    ],
)
def test_a_parser_may_drop_what_is_left_open_on_purpose(classes, engine, format, intended, unintended):
    def without(marker):
        case = passing("x", STRING).but(edits=(Edit(kind="drop", call=0, marker=marker),))
        return classes(engine, format, case)

    assert without(intended) == {"policy"}
    assert without(unintended) == {"robustness"}


def test_a_marker_that_the_handler_stops_at_may_end_a_value(classes):
    assert classes(SGLANG, "kimi/k3", passing("<|close|>tools<|sep|>", STRING)) == {"policy"}
    assert "bug" in classes(SGLANG, "kimi/k3", passing("<|close|>call<|sep|>", STRING))


@pytest.mark.parametrize("engine", intended_by_engine())
def test_intended_behaviour_names_real_features_and_symptoms(engine):
    for intended in intended_by_engine()[engine]:
        assert set(intended.features) <= FEATURES.keys() and set(intended.symptoms) <= SYMPTOMS.keys()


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
    assert list(finish_reason(early, trial.replies["whole"])) == ["finish_reason"]


def test_the_calls_have_closed_even_if_content_follows_them():
    case = with_message(passing("x", STRING), content="a few more words")
    output = produce(catalog.load("gemma4/gemma4"), case)
    cut = output.ends.index(output.text.index("<tool_call|>") + len("<tool_call|>")) + 1

    def faults(cut):
        evidence = Evidence(case.but(delivery=Delivery(cut=cut)), output)
        return list(finish_reason(evidence, Reply(finish="tool_calls")))

    assert (faults(cut), faults(cut - 1)) == ([], ["finish_reason"])


def test_a_call_without_arguments_is_not_finished_inside_its_header():
    case = calling({}, {})
    output = produce(catalog.load("gpt-oss/harmony-recipient-first"), case)
    assert not any(output.expected(Delivery(cut=cut)).calls for cut in range(1, len(output.ids)))

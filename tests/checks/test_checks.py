"""Each check stays silent on a right reply and fires on a wrong one. Each class follows its rule."""

import json
from types import SimpleNamespace

import pytest

from fuzzcall.apis.chat import accumulate
from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.growth import is_superlinear
from fuzzcall.checks.judge import judge
from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.values.case import Call, Delivery, Edit, Message, Raw, RawCase, RenderedCase, Request, Tool
from fuzzcall.values.exchange import Response
from fuzzcall.values.reply import Reply, ReplyCall
from fuzzcall.values.verdict import FAILING

JSON, XML, GLM = "qwen3-hermes/qwen3-hybrid", "qwen3-xml/qwen3-coder", "glm/glm47"
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}, "n": {"type": "number"}, "any": {}}}
REQUEST = Request(tools=(Tool(name="f", parameters=SCHEMA), Tool(name="g", parameters=SCHEMA)))


def meaning(*calls, **text):
    return RenderedCase(
        request=REQUEST, message=Message(calls=tuple(Call(name=n, arguments=a) for n, a in calls), **text)
    )


def reply(*calls, **fields):
    read = tuple(ReplyCall(name=name, text=json.dumps(each), arguments=each) for name, each in calls)
    return Reply(calls=read, **{"finish": "tool_calls" if calls else "stop", **fields})


def verdicts(case, whole, stream=None, asked_again=None, slug=JSON):
    evidence = Evidence(case, produce(catalog.load(slug), case))
    ask = SimpleNamespace(
        has_grammars=False, sdk_error=str, again=lambda *_: [asked_again], grows_too_fast=lambda _: False
    )
    return judge(evidence, {"whole": [whole], "stream": [stream or whole]}, ask if asked_again else None)


def found(case, got, **options):
    return {(verdict.symptom, verdict.class_) for verdict in verdicts(case, got, **options)}


F, G = ("f", {"a": "3", "n": 2}), ("g", {"a": "y"})
BOTH = meaning(F, G, reasoning="Hm.", content="Sure.")
RIGHT = reply(F, G, reasoning="Hm.", content="Sure.")
UNCLOSED = meaning(F).but(edits=(Edit(kind="drop", call=0, marker="</tool_call>"),))
QUOTED = '<tool_call>\n{"name": "f", "arguments": {"a": "x"}}\n</tool_call>'
SWALLOWED = "x\n</parameter>\n<parameter=any>\ny"
AS_TEXT = meaning(("f", {"a": "x</arg_value>y"}), reasoning="r").but(delivery=Delivery(markers_as_text=True))


def with_calls(*calls):
    return RIGHT.but(calls=reply(*calls).calls)


def cut_in_second_call():
    case = meaning(F, G)
    return case.but(delivery=Delivery(cut=len(produce(catalog.load(JSON), case).ids) - 4))


def test_a_right_reply_passes_every_check():
    assert verdicts(BOTH, RIGHT, RIGHT, RIGHT) == []


def test_numbers_compare_by_value_and_keys_in_any_order():
    assert verdicts(BOTH, with_calls(("f", {"n": 2.0, "a": "3"}), G)) == []


@pytest.mark.parametrize(
    ("check", "symptom", "wrong"),
    [
        ("expected_match", "wrong_value", with_calls(F, ("g", {"a": "y "}))),
        ("expected_match", "wrong_keys", with_calls(F, ("g", {}))),
        ("expected_match", "lost_call", with_calls(F)),
        ("expected_match", "lost_text", RIGHT.but(content="")),
        ("expected_match", "moved_text", RIGHT.but(reasoning="", content="Hm.Sure.")),
        ("expected_match", "raised", Reply(outcome="raised")),
        ("arguments_json", "invalid_arguments", with_calls(F, ("g", None))),
        ("arguments_schema", "wrong_type", with_calls(("f", {"a": 3, "n": 2}), G)),
        ("parallel_order", "call_order", with_calls(G, F)),
        ("no_leakage", "leaked_markup", RIGHT.but(content="Sure.<tool_call>")),
        ("stream_protocol", "call_index", RIGHT.but(faults=("call_index",))),
        ("finish_reason", "finish_reason", RIGHT.but(finish="stop")),
        ("terminates", "hang", Reply(outcome="hang")),
    ],
)
def test_a_wrong_reply_is_a_bug(check, symptom, wrong):
    assert (check, symptom, "bug") in {(v.check, v.symptom, v.class_) for v in verdicts(BOTH, wrong)}


def test_modes_must_agree():
    assert "stream_equals_nonstream" in {v.check for v in verdicts(BOTH, RIGHT, with_calls(F))}
    assert "stream_equals_nonstream" not in {v.check for v in verdicts(BOTH, with_calls(F))}


def test_splits_must_agree():
    def checks(per_token):
        return {
            v.check for v in verdicts(BOTH.but(delivery=Delivery(splits=())), RIGHT, with_calls(F), per_token)
        }

    assert checks(RIGHT) - checks(with_calls(F)) == {"split_invariance"}


def test_a_deviation_may_be_recovered_or_visibly_rejected():
    assert found(UNCLOSED, reply(F)) == set()
    shown = reply(content='{"name": "f", "arguments": {"a": "3", "n": 2}}')
    assert found(UNCLOSED, shown) == {("lost_call", "policy")}


@pytest.mark.parametrize(
    ("wrong", "symptom", "class_"),
    [
        (reply(), "empty_turn", "robustness"),
        (reply(("f", {})), "wrong_keys", "robustness"),
        (reply(F, F), "extra_call", "robustness"),
        (reply(content="Sorry."), "lost_call", "robustness"),
        (Reply(outcome="raised"), "raised", "policy"),
        (Reply(outcome="raised", by_accident=True), "raised", "robustness"),
    ],
)
def test_a_mishandled_deviation(wrong, symptom, class_):
    assert {(v.check, v.symptom, v.class_) for v in verdicts(UNCLOSED, wrong)} == {
        ("expected_error", symptom, class_)
    }


def test_a_hang_is_a_bug_on_any_output():
    assert {v.class_ for v in verdicts(UNCLOSED, Reply(outcome="hang"))} == {"bug"}


@pytest.mark.parametrize(
    ("got", "wanted"),
    [
        (reply(F, finish="length"), set()),
        (reply(finish="length"), {("lost_call", "bug")}),
        (reply(F), {("finish_reason", "bug")}),
        (reply(F, ("g", None), finish="length"), {("unfinished_call", "policy")}),
        (reply(F, ("g", {}), finish="length"), {("closed_cut_call", "bug")}),
        (reply(F, G, finish="length"), {("unfinished_call", "policy")}),
        (reply(F, ("", None), finish="length"), {("unfinished_call", "policy"), ("nameless_call", "bug")}),
    ],
)
def test_cut_output(got, wanted):
    assert found(cut_in_second_call(), got) == wanted


def test_a_cut_loses_no_text_but_the_word_that_it_falls_in():
    case = meaning(content="one two three four")
    output = produce(catalog.load(JSON), case)
    case = case.but(delivery=Delivery(cut=output.ends.index(output.text.index(" four")) + 1))
    assert found(case, reply(content="one two", finish="length")) == set()
    assert found(case, reply(content="one", finish="length")) == {("lost_text", "bug")}


def raw(text, **fields):
    return RawCase(request=REQUEST, raw=Raw(text=text, **fields))


CALL = "<tool_call>\n<function=f>\n<parameter={}>\n{}\n</parameter>\n</function>\n</tool_call>"


@pytest.mark.parametrize(
    ("case", "got", "symptoms"),
    [
        (raw(CALL.format("n", 3)), reply(("f", {"n": 3})), set()),
        (raw(CALL.format("n", 3)), reply(("f", {"n": "3"})), {"wrong_type"}),
        (raw(CALL.format("a", "NULL")), reply(("f", {"a": None})), {"wrong_type"}),
        (raw(CALL.format("n", "many")), reply(("f", {"n": "many"})), set()),
        (raw(CALL.format("n", 3)), reply(), {"empty_turn"}),
        (
            raw(CALL.format("a", "x")[:41], truncated=True),
            reply(("f", {"a": "x"}), finish="length"),
            {"closed_cut_call"},
        ),
        (raw(CALL.format("a", "x")[:-3], truncated=True), reply(("f", {"a": "x"}), finish="length"), set()),
    ],
)
def test_raw_output_with_no_answer_is_judged_by_itself(case, got, symptoms):
    assert {symptom for symptom, class_ in found(case, got, slug=XML) if class_ in FAILING} == symptoms


def test_with_no_answer_the_modes_must_keep_the_same_text():
    case, call = raw(CALL.format("a", "x") + "Done."), ("f", {"a": "x"})
    assert [v.symptom for v in verdicts(case, reply(call), reply(call, content="Done."), slug=XML)] == [
        "text_disagrees"
    ]


@pytest.mark.parametrize(
    ("slug", "case", "got", "class_"),
    [
        (JSON, BOTH, RIGHT.but(content="\n\nSure.\n"), "policy"),
        (JSON, meaning(content="Use <tool_call> here."), reply(content="Use"), "bug"),
        (JSON, meaning(content=f"Say {QUOTED} so."), reply(("f", {"a": "x"}), content="Say so."), "policy"),
        (
            JSON,
            meaning(F).but(request=Request()),
            reply(content='<tool_call> "f" {"a": "3", "n": 2}'),
            "policy",
        ),
        (JSON, meaning(F).but(request=Request()), reply(), "robustness"),
        (XML, meaning(("f", {"a": "x\n</parameter>\ny"})), reply(("f", {"a": "x"})), "format"),
        (XML, meaning(("f", {"a": "x</parameter>y"})), reply(("f", {"a": "x"})), "bug"),
        (XML, meaning(("f", {"n": 1, "a": "x\n</parameter>\ny"})), reply(("f", {"a": "x"})), "bug"),
        (XML, meaning(G, ("f", {"a": "x\n</parameter>\ny"})), reply(("f", {"a": "x"})), "bug"),
        (XML, meaning(("f", {"a": "x\n</parameter>\ny"})), reply(F, F, F), "bug"),
        (
            GLM,
            meaning(("f", {"a": "x</arg_value>y"}), reasoning="r"),
            reply(("f", {"a": "x"}), reasoning="r"),
            "format",
        ),
        (GLM, AS_TEXT, reply(("f", {"a": "x"}), reasoning="r"), "bug"),
        (JSON, meaning(("f", {"a": "x</tool_call>y"})), reply(), "bug"),
        (XML, meaning(("f", {"any": '"x"'})), reply(("f", {"any": "x"})), "bug"),
        (XML, meaning(("f", {"any": "NULL"})), reply(("f", {"any": None})), "bug"),
        (XML, meaning(("f", {"a": "x", "any": "y"})), reply(("f", {"a": SWALLOWED})), "bug"),
        (XML, meaning(("f", {"any": "3"})), reply(("f", {"any": 3})), "format"),
        (XML, meaning(("f", {"a": "3"})), reply(("f", {"a": 3})), "bug"),
    ],
)
def test_an_engine_is_blamed_only_where_it_could_do_better(slug, case, got, class_):
    assert {v.class_ for v in verdicts(case, got, slug=slug)} == {class_}


def piece(index, id=None, name=None, arguments=""):
    call = {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}


@pytest.mark.parametrize(
    ("chunks", "faults"),
    [
        ([piece(0, "a", "f", "{"), piece(0, arguments="}"), piece(1, "b", "f", "{}")], ()),
        ([piece(1, "a", "f", "{}")], ("call_index",)),
        ([piece(0, None, "f", "{}")], ("call_id",)),
        ([piece(0, "a", "f", "{}"), piece(1, "a", "g", "{}")], ("call_id",)),
        ([piece(0, "a", "f", "{"), piece(0, "b", arguments="}")], ("call_id",)),
        ([piece(0, "a", "f", "{"), piece(0, name="f", arguments="}")], ("name_repeated",)),
    ],
)
def test_the_stream_protocol(chunks, faults):
    [read] = accumulate(Response(chunks=chunks))
    assert read.faults == faults
    assert all(call.arguments == {} for call in read.calls)


def test_an_irrelevant_change_may_change_ids_and_nothing_else():
    def interferes(plain):
        return bool(verdicts(BOTH.but(request=REQUEST.but(n=2)), RIGHT, asked_again=plain))

    assert not interferes(RIGHT.but(calls=tuple(call.but(id="other") for call in RIGHT.calls)))
    assert interferes(with_calls(F))
    assert interferes(RIGHT.but(content="Su"))


@pytest.mark.parametrize(
    ("seconds", "fires"),
    [
        ((0.1, 0.4, 1.6), True),
        ((0.4, 0.8, 1.6), False),
        ((0.1, 0.2, 1.6), False),
        ((0.01, 0.04, 0.16), False),
    ],
    ids=["quadratic", "linear", "one slow run", "too quick to tell"],
)
def test_linear_time(seconds, fires):
    assert is_superlinear(list(zip((1000, 2000, 4000), seconds, strict=True))) == fires

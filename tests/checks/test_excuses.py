"""No excuse covers more than its row, on generated cases with replies that are spoilt at random."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses.table import EXCUSES
from fuzzcall.checks.judge import judge
from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.generate import WEIGHTS, draw_case, draw_edited_case
from fuzzcall.strategies.rewrite import with_delivery
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.reply import Reply, ReplyCall
from fuzzcall.values.verdict import FAILING, SYMPTOMS
from scripts.refutations import provoking, readings

FORMATS = ["qwen3-xml/qwen3.5", "qwen3-hermes/qwen3-hybrid", "glm/glm47", "gemma4/gemma4"]
EXCUSABLE = ("call_marker", "lookalike", "call_in_text", "marker_in_text", "no_tools", "schema_style")


def call(name, arguments):
    return ReplyCall(name=name, text=json.dumps(arguments), arguments=arguments, id="1")


def right_reply(evidence):
    expected = evidence.expected
    finish = "length" if evidence.cut else "tool_calls" if expected.calls else "stop"
    calls = tuple(call(each.name, each.arguments) for each in expected.calls)
    return Reply(reasoning=expected.reasoning, content=expected.content, calls=calls, finish=finish)


NEVER_EXCUSED = {
    "hang": lambda reply: Reply(outcome="hang"),
    "raised": lambda reply: Reply(outcome="raised", error="IndexError: 0", by_accident=True),
    "nameless_call": lambda reply: reply.but(calls=(*reply.calls, call("", {}))),
    "call_index": lambda reply: reply.but(faults=("call_index",)),
    "finish_reason": lambda reply: reply.but(finish="content_filter"),
    "invented calls": lambda reply: reply.but(calls=(*reply.calls, *[call("invented", {"k": 1})] * 2)),
}
SOMETIMES_EXCUSED = [
    lambda reply: reply.but(content=reply.content[:1]),
    lambda reply: reply.but(content=reply.content + "\n"),
    lambda reply: reply.but(calls=reply.calls[:-1]),
    lambda reply: reply.but(calls=(*reply.calls, call("f", {"a": "x"}))),
    lambda reply: reply.but(calls=(*reply.calls, call("f", None))),
    lambda reply: reply.but(
        calls=tuple(call(each.name, dict.fromkeys(each.arguments, 3)) for each in reply.calls)
    ),
    lambda reply: Reply(outcome="raised", error="ValueError: malformed"),
]


@pytest.fixture(scope="module", params=FORMATS)
def drawn(request):
    rng, format = Random(request.param), catalog.load(request.param)
    syntax, weights = syntax_of(format), WEIGHTS | dict.fromkeys(EXCUSABLE, 15)
    cases, evidence = list(provoking(rng, format)), []
    for _ in range(60):
        with suppress(DiscardError):
            cases.append(draw_edited_case(rng, format, syntax, syntax.shapes))
            cases.append(case := draw_case(rng, syntax, syntax.shapes, weights=weights))
            cases.append(with_delivery(case, cut=rng.randrange(1, 30)))
    for case in cases:
        with suppress(DiscardError):
            evidence.append(Evidence(case, produce(format, case)))
    return evidence


def test_an_excuse_covers_only_the_symptoms_of_its_row(drawn):
    covered = {(excuse.class_, excuse.reason, symptom) for excuse in EXCUSES for symptom in excuse.symptoms}
    used = Counter()
    for evidence in drawn:
        right = right_reply(evidence)
        for spoil in (*SOMETIMES_EXCUSED, *NEVER_EXCUSED.values()):
            for verdict in judge(evidence, {"whole": [right], "stream": [spoil(right)]}):
                assert (
                    verdict.class_ in FAILING or (verdict.class_, verdict.excuse, verdict.symptom) in covered
                )
                used[verdict.excuse] += 1
    assert len(used) >= 5


@pytest.mark.parametrize("harm", NEVER_EXCUSED)
def test_some_harms_fail_on_any_case(drawn, harm):
    for evidence in drawn:
        verdicts = judge(evidence, {"whole": [NEVER_EXCUSED[harm](right_reply(evidence))]})
        failing = {verdict.symptom for verdict in verdicts if verdict.class_ in FAILING}
        assert harm in failing if harm in SYMPTOMS else failing, evidence.text


def test_no_row_lists_a_symptom_that_is_always_the_engines_fault():
    areas = {SYMPTOMS[symptom].area for excuse in EXCUSES for symptom in excuse.symptoms}
    assert areas == {"call", "text", "exception", "grammar"}


@pytest.mark.parametrize("slug", FORMATS[::2])
def test_no_engine_reads_a_payload_that_has_no_escape(targets, slug):
    format = catalog.load(slug)
    results = [readings(targets, format, case) for case in provoking(Random(0), format)]
    assert any(excused for excused, _ in results)
    assert not any(excused and right for excused, right in results)

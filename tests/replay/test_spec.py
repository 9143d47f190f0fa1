"""fuzzcall's reading of the spec, against CanIToolCall's own runner."""

import json

import pytest
from canitoolcall import checks, chunking
from canitoolcall.fixtures import Family, Fixture
from canitoolcall.results import Observation, ParsedToolCall, ParseResult
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.replay.spec import NONSTREAM, OF_THE_SPEC, grades, splits_of, strategies_named
from fuzzcall.store.records import Record
from fuzzcall.values.arguments import strict_object
from fuzzcall.values.case import Delivery
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.reply import Reply, ReplyCall
from tests.families.peer import FIXTURES, FOLDER
from tests.replay.findings import calling

GEMMA = [fixture for fixture in FIXTURES if fixture["family"] == "gemma4"]
FAMILY = json.loads((FOLDER / "gemma4" / "family.json").read_text())


@pytest.mark.parametrize("strategy", [*OF_THE_SPEC, "rand:0:1", "rand:77:3"])
def test_a_strategy_groups_tokens_as_the_spec_does(strategy):
    format = catalog.load("gemma4/gemma4")
    output = produce(format, calling(value="some longer text", calls=2))
    special = {format.added_tokens[token] for token in format.special_tokens}
    steps = output.steps(Delivery(splits=splits_of(strategy, output)))
    wanted = chunking.split(output.ids, chunking.ChunkStrategy.parse(strategy), special)
    assert [output.ids[step.start : step.stop] for step in steps] == wanted


@pytest.mark.parametrize("name", ["char:1", "rand:1:0", "rand:1", ""])
def test_an_unknown_strategy_is_refused(name):
    with pytest.raises(FuzzcallError, match="--strategy"):
        strategies_named([name])


def replies_near(record):
    meant = record.message
    calls = [(call.name, json.dumps(call.arguments)) for call in meant.calls] if meant else []
    name = record.offered[0].name if record.offered else "f"
    other_calls = [[], calls[::-1], calls[:1], [(name, "")], [(name, '{"a": true}')], [("other", "{}")]]

    def near(text):
        return st.sampled_from([text] * 12 + [f"{text}\n", "", "<|tool_call>", record.raw_output])

    def reply(reasoning, content, calls, raised):
        made = tuple(ReplyCall(name=name, text=text, arguments=strict_object(text)) for name, text in calls)
        outcome = {"outcome": "raised", "error": "ValueError: no"} if raised else {}
        return Reply(reasoning=reasoning, content=content, calls=made, **outcome)

    return st.builds(
        reply,
        near(meant.reasoning if meant else ""),
        near(meant.content if meant else ""),
        st.sampled_from([calls] * 18 + other_calls),
        st.sampled_from([False] * 9 + [True]),
    )


def as_parse(reply):
    calls = tuple(ParsedToolCall(call.name, call.text) for call in reply.calls)
    return ParseResult(
        content=reply.content,
        reasoning_content=reply.reasoning,
        tool_calls=calls,
        exception=reply.error or None,
    )


@settings(max_examples=400)
@given(st.sampled_from(GEMMA), st.data())
def test_status_and_failed_checks_are_those_of_the_specs_runner(fixture, data):
    record = Record.model_validate(fixture)
    replies = {name: data.draw(replies_near(record)) for name in (NONSTREAM, "one", "token")}
    whole, *_ = parses = [as_parse(reply) for reply in replies.values()]
    observed = Observation(nonstream=whole, streams={"one": parses[1], "token": parses[2]})
    theirs = checks.run_checks(Fixture.from_dict(fixture), Family.from_dict(FAMILY), observed)
    ours = list(grades(record, FAMILY["markers"], replies))
    status = max((grade for *_, grade in ours), key=("pass", "soft_pass", "fail").index)
    assert status == checks.case_status(theirs).value
    assert {check for check, _, grade in ours if grade == "fail"} == {
        row.check for row in theirs if row.status.value == "fail"
    }

import json

import pytest

from fuzzcall.families import catalog
from fuzzcall.families.syntax import syntax_of
from fuzzcall.probe.classify import classify, holds_call
from fuzzcall.probe.prompts import Prompt
from fuzzcall.probe.result import Condition
from fuzzcall.values.arguments import strict_object
from fuzzcall.values.case import Call, Tool
from fuzzcall.values.reply import Reply, ReplyCall

PROPERTIES = {
    "query": {"type": "string"},
    "count": {"type": "integer", "minimum": 1},
    "exact": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
    "pages": {"type": "array", "items": {"type": "integer"}},
}
SEARCH = Tool(name="search", parameters={"type": "object", "properties": PROPERTIES, "required": ["query"]})
ASK = Prompt("one_call", {}, (SEARCH,), True)
WHOLE = Condition(temperature=0, stream=False)


def calling(text, name="search"):
    return Reply(calls=(ReplyCall(name=name, text=text, arguments=strict_object(text)),), finish="tool_calls")


@pytest.mark.parametrize(
    ("arguments", "failure"),
    [
        ({"query": "x", "count": 2, "exact": None}, None),
        ({"query": "x", "count": "2"}, "type_drift"),
        ({"query": 2024}, "type_drift"),
        ({"query": "x", "exact": "True"}, "type_drift"),
        ({"query": "x", "pages": "[1, 2]", "count": "3"}, "type_drift"),
        ({"query": "x", "pages": ["1", 2]}, "type_drift"),
        ({"query": "x", "count": "many"}, "invalid_payload"),
        ({"query": "x", "count": "0"}, "invalid_payload"),
        ({"count": "2"}, "invalid_payload"),
        ([], "invalid_payload"),
    ],
)
def test_drift_is_a_right_value_in_a_wrong_type(arguments, failure):
    attempt = classify(ASK, WHOLE, calling(json.dumps(arguments)))
    assert attempt.failures == ((failure,) if failure else ())
    assert (attempt.names_valid, attempt.schemas_valid) == (True, not failure)


def test_an_unknown_name_has_no_schema_to_break():
    attempt = classify(ASK, WHOLE, calling("{}", "find"))
    assert (attempt.failures, attempt.names_valid, attempt.schemas_valid) == (("unknown_name",), False, None)


@pytest.mark.parametrize("slug", [profile.slug for profile in catalog.profiles() if profile.renders])
def test_an_unparsed_call_of_any_format_is_prose(slug):
    format = catalog.load(slug)
    request, message = next(shape for shape in syntax_of(format).shapes if shape.calls == 1).example()
    call = Call(name="search", arguments={"query": "x"})
    text, _ = format.render(request.but(tools=(SEARCH,)), message.but(calls=(call,)))
    assert holds_call(text, [SEARCH]), text


@pytest.mark.parametrize(
    "text",
    [
        "I can search for that. Which query should I use?",
        "The `search` tool needs a `query`: what is it?",
        'To use "search" I need a "query" (count: 5 is set).',
        "My search (on the web) found nothing.",
        json.dumps(SEARCH.wire()),
    ],
)
def test_talk_about_a_tool_is_no_call(text):
    assert not holds_call(text, [SEARCH])


def test_a_call_in_reasoning_counts_only_if_nothing_else_came():
    drafted = Reply(reasoning='search(query="x")', finish="stop")
    assert classify(ASK, WHOLE, drafted).failures == ("prose",)
    assert not classify(ASK, WHOLE, drafted.but(content="Which one?")).failures


def test_a_cut_reply_is_not_judged():
    attempt = classify(ASK, WHOLE, calling('{"que').but(finish="length"))
    assert (attempt.unjudged, attempt.failures, attempt.should_call) == ("finish_reason length", (), None)

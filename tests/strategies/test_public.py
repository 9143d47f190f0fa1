"""The public strategies, under a user's own `@given`."""

import jsonschema
import pytest
from hypothesis import find, given, settings
from pydantic import BaseModel

from fuzzcall import strategies
from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.values.case import Tool
from fuzzcall.values.errors import FuzzcallError

FORMAT = "qwen3-hermes/qwen3-hybrid"
# Hypothesis's own health checks, which this suite's profile turns off, apply to a user.
users = settings(max_examples=50, suppress_health_check=[])


class Step(BaseModel):
    title: str
    then: "Step | None" = None


class Plan(BaseModel):
    first: Step
    retries: int


PLAN = Tool(name="plan", parameters=Plan.model_json_schema())


@users
@given(strategies.arguments(PLAN.parameters))
def test_arguments_fit_a_recursive_schema(arguments):
    Plan.model_validate(arguments)


@users
@given(strategies.tool_calls())
def test_a_call_fits_its_tool(pair):
    tool, call = pair
    assert tool.name == call.name
    jsonschema.validate(call.arguments, tool.parameters or {})


@users
@given(strategies.messages([PLAN]))
def test_messages_call_only_the_given_tools(pair):
    tools, message = pair
    assert tools == (PLAN,)
    assert message.content or message.calls
    for call in message.calls:
        assert call.name == "plan"
        jsonschema.validate(call.arguments, PLAN.parameters)


@users
@given(case=strategies.cases(FORMAT, edits=False, groups_tokens=False))
def test_a_case_renders_and_obeys_the_switches(case):
    output = produce(catalog.load(FORMAT), case)
    assert output.well_formed
    assert all(len(delta) == 1 for delta in output.deltas(case.delivery))


def test_edits_are_drawn():
    assert len(find(strategies.cases(FORMAT), lambda case: case.edits).edits) == 1


def test_a_failure_shrinks():
    # Hypothesis cannot shrink its way out of a shipped tool set, so those are left aside.
    made_up = strategies.tool_calls().filter(lambda pair: not pair[0].description)
    _, call = find(made_up, lambda pair: None in pair[1].arguments.values())
    assert (call.name, call.arguments) == ("f", {"a": None})


def test_tools_that_cannot_be_called_are_refused():
    never = Tool(name="never", parameters={"properties": {"a": False}, "required": ["a"]})
    with pytest.raises(FuzzcallError, match="No arguments satisfy"):
        strategies.messages([never])

"""The obvious fuzzer: one `@given` loop over fuzzcall's renderers, drivers and checks."""

from collections.abc import Callable
from contextlib import suppress
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

from fuzzcall.families.output import Output, produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.generate import fit
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.arguments import rebuild
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Call, Case, Delivery, Message, RenderedCase, Request, Tool
from fuzzcall.values.errors import DiscardError

_CUT_ONE_IN = 6
_NAMES = st.text("abcdefghijklmnopqrstuvwxyz_", min_size=1, max_size=8)
# Strings twice: they are what tools take most, and the only place for a marker.
_SCALARS = st.sampled_from(
    [{"type": t} for t in ("string", "string", "integer", "number", "boolean", "null")]
)
_PROSE = st.just("") | st.text(min_size=1, max_size=20)


def _objects(values: st.SearchStrategy[JsonObject]) -> st.SearchStrategy[JsonObject]:
    return st.dictionaries(_NAMES, values, max_size=4).map(
        lambda properties: {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
    )


_SCHEMAS = _objects(
    _SCALARS
    | st.recursive(
        _SCALARS,
        lambda inner: _objects(inner) | inner.map(lambda items: {"type": "array", "items": items}),
        max_leaves=4,
    )
)


def _with_marker(draw: st.DrawFn, arguments: JsonObject, markers: tuple[str, ...]) -> JsonObject:
    marker = draw(st.sampled_from(markers))

    def inject(value: object) -> object:
        if not isinstance(value, str):
            return value
        position = draw(st.integers(0, len(value)))
        return value[:position] + marker + value[position:]

    injected: JsonObject = rebuild(arguments, inject)
    return injected


@st.composite
def cases(draw: st.DrawFn, target: Target) -> tuple[Case, Output] | None:
    """None for a case that no model could write."""
    names = draw(st.lists(_NAMES, min_size=1, max_size=2, unique=True))
    tools = tuple(Tool(name=name, parameters=draw(_SCHEMAS)) for name in names)
    called = draw(st.lists(st.sampled_from(tools), min_size=1, max_size=2))
    calls = [Call(name=tool.name, arguments=draw(from_schema(tool.parameters))) for tool in called]
    if (markers := syntax_of(target.format).markers) and draw(st.booleans()):
        calls[0] = calls[0].but(arguments=_with_marker(draw, calls[0].arguments, markers))
    message = Message(reasoning=draw(_PROSE), content=draw(_PROSE), calls=tuple(calls))
    case = fit(
        Random(draw(st.integers())),
        RenderedCase(request=Request(tools=tools), message=message),
        target.shapes,
    )
    try:
        output = produce(target.format, case)
    except DiscardError:
        return None
    positions = st.integers(1, max(len(output.ids) - 1, 1))
    cut = draw(positions) if draw(st.integers(1, _CUT_ONE_IN)) == _CUT_ONE_IN else None
    # One token a delta is what a server does most often.
    splits = draw(st.none() | st.sets(positions).map(sorted).map(tuple))
    return case.but(delivery=Delivery(splits=splits, cut=cut, stop_with_last=draw(st.booleans()))), output


class _Finished(BaseException):
    """Hypothesis would replay an Exception as a failure."""


def fuzz(target: Target, random_seed: int, carry_on: Callable[[Trial | None], bool]) -> None:
    """Hands over each trial, or None for a discarded case. It neither stops at a failure nor shrinks."""

    @seed(random_seed)
    @settings(
        max_examples=10**9,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(cases(target))
    def loop(drawn: tuple[Case, Output] | None) -> None:
        trial = None
        with suppress(DiscardError):
            trial = run_trial(target, *drawn) if drawn else None
        if not carry_on(trial):
            raise _Finished

    with suppress(_Finished):
        loop()

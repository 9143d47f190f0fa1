"""The neighbours of a case: other values, schemas and splits around the same trigger."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import Shape, syntax_of
from fuzzcall.strategies.features import FEATURES, features_of
from fuzzcall.strategies.generate import PLAIN, draw_case
from fuzzcall.strategies.rewrite import (
    arguments_for,
    is_valid,
    map_values,
    plain_schema,
    with_delivery,
    with_request,
)
from fuzzcall.strategies.schemas import STYLES, Style
from fuzzcall.strategies.twists import TWISTS
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Case, RenderedCase
from fuzzcall.values.errors import DiscardError

_MOST_POSITIONS = 24
_DRAWS_OF_THE_TRIGGER = 12
_OF_SCHEMAS = {"schema_reference", "schema_union", "untyped_schema"}


class Neighbour(NamedTuple):
    case: Case
    control: Case | None = None
    """The same variation on an ordinary value. If that fails too, the variation is at fault."""


def _deliveries(format: Format, case: Case) -> Iterator[Neighbour]:
    with suppress(DiscardError):
        count = len(produce(format, case).ids)
        positions = range(1, count, -(-count // _MOST_POSITIONS) or 1)
        groups = [None, (), *(tuple(range(start, count, size)) for size in (2, 3) for start in (1, 2))]
        for with_last in (False, True):
            yield from (Neighbour(with_delivery(case, splits=s, stop_with_last=with_last)) for s in groups)
        if case.delivery.cut is not None:
            yield from (Neighbour(with_delivery(case, cut=cut)) for cut in positions)
        elif case.delivery.splits is not None:
            yield from (Neighbour(with_delivery(case, splits=(split,))) for split in positions)


def _restyled(case: Case, style: Style) -> Case:
    tools = []
    for tool in case.request.tools:
        used, definitions, properties = arguments_for(case, tool), JsonObject(), JsonObject()
        for key in dict.fromkeys(key for each in used for key in each):
            values = [each[key] for each in used if key in each]
            # Styles name their definitions alike, so only the first argument gets one.
            styled, defined = (
                (plain_schema(values), {}) if definitions else style(plain_schema(values), values)
            )
            properties[key], definitions = styled, definitions or defined
        schema = {"type": "object", "properties": properties} | (
            {"$defs": definitions} if definitions else {}
        )
        tools.append(tool.but(parameters=schema) if used else tool)
    return with_request(case, tools=tuple(tools))


def _ordinary(value: Any) -> Any:
    """A value that, unlike a string, needs its schema to be read right."""
    return True if type(value) is int else 3


def _schemas(format: Format, case: Case, trigger: Sequence[str]) -> Iterator[Neighbour]:
    own = _OF_SCHEMAS.intersection(trigger)
    for style in STYLES.values():
        if is_valid(styled := _restyled(case, style)):
            if not own:
                yield Neighbour(styled, _restyled(map_values(case, _ordinary), style))
            elif own == _OF_SCHEMAS.intersection(
                each.name for each in features_of(styled, syntax_of(format))
            ):
                yield Neighbour(styled)


def _twisted(format: Format, shapes: Sequence[Shape], case: Case, name: str, seed: int) -> Iterator[Case]:
    with suppress(DiscardError):
        yield draw_case(Random(seed), syntax_of(format), shapes, weights={name: 1}, parent=case)


def _values(
    format: Format, shapes: Sequence[Shape], case: Case, trigger: Sequence[str]
) -> Iterator[Neighbour]:
    """The case with each twist on top of it, and with many draws of those that make its trigger."""
    syntax = syntax_of(format)
    telling = {name for name in trigger if FEATURES[name].tier in ("sharp", "detail")}
    for name in TWISTS:
        made = (
            each for plain in _twisted(format, shapes, PLAIN, name, 0) for each in features_of(plain, syntax)
        )
        draws = _DRAWS_OF_THE_TRIGGER if telling.intersection(each.name for each in made) else 1
        for seed in range(draws):
            yield from map(Neighbour, _twisted(format, shapes, case, name, seed))


def neighbours_of(
    format: Format, shapes: Sequence[Shape], case: Case, trigger: Sequence[str]
) -> Iterator[Neighbour]:
    """The case itself comes first. Not every neighbour keeps the trigger. With no `shapes`, values stay."""
    yield Neighbour(case)
    if not isinstance(case, RenderedCase):
        yield from _deliveries(format, case)
    elif trigger:  # Whatever is added to a plain call would be a trigger of its own.
        yield from _deliveries(format, case)
        yield from _schemas(format, case, trigger) if shapes else ()
        yield from _values(format, shapes, case, trigger) if shapes else ()

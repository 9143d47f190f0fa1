"""Walking, comparing and validating the JSON values that calls carry."""

import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from fuzzcall.values.base import JsonObject

if TYPE_CHECKING:
    from jsonschema import ValidationError


def children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def descendants(value: Any) -> Iterator[Any]:
    """Every value below this one, parents first."""
    for child in children(value):
        yield child
        yield from descendants(child)


def keys_in(value: Any) -> Iterator[str]:
    for node in (value, *descendants(value)):
        if isinstance(node, dict):
            yield from node


def rebuild(value: Any, on_value: Callable[[Any], Any], on_key: Callable[[str], str] = str) -> Any:
    """A copy in which everything below `value` has passed through the functions, children first."""
    if isinstance(value, dict):
        return {on_key(key): on_value(rebuild(child, on_value, on_key)) for key, child in value.items()}
    if isinstance(value, list):
        return [on_value(rebuild(child, on_value, on_key)) for child in value]
    return value


def json_type(value: Any) -> str:
    names = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
    return names.get(type(value), "null")


def same_json(left: Any, right: Any) -> bool:
    """Numbers compare by value, but `true` is not `1`."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    if {type(left), type(right)} == {int, float}:
        # 1e+300 and the 301-digit integer that an engine made of it are one JSON number to a client.
        return bool(left == right) or _same_as_double(left, right)
    return bool(left == right)


def _same_as_double(left: float, right: float) -> bool:
    try:
        return float(left) == float(right)
    except OverflowError:
        return False


def strict_object(text: str) -> JsonObject | None:
    """The object that every client reads from this text; None for anything else, NaN or a doubled key."""

    def unique(pairs: list[tuple[str, Any]]) -> JsonObject:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("doubled key")
        return found

    def refuse(constant: str) -> None:
        raise ValueError(constant)

    try:
        value = json.loads(text, object_pairs_hook=unique, parse_constant=refuse)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def schema_errors(schema: JsonObject | None, value: Any) -> "Iterator[ValidationError]":
    from fuzzcall.values.schemas import errors_in

    return errors_in(schema or {}, value)


def conforms(schema: JsonObject | None, value: Any) -> bool:
    return next(schema_errors(schema, value), None) is None

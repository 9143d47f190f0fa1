"""Describing a value as pydantic, zod and MCP servers would."""

from collections.abc import Callable
from typing import Any

from fuzzcall.values.base import JsonObject

Style = Callable[[JsonObject, list[Any]], tuple[JsonObject, JsonObject]]
"""Takes the plain schema of some values, and gives a schema for them with the `$defs` that it needs."""

_NULL = {"type": "null"}


def _types(plain: JsonObject) -> list[str]:
    return plain["type"] if isinstance(plain["type"], list) else [plain["type"]]


def _other(plain: JsonObject) -> JsonObject:
    """A type that is not this one, and that no string could be taken for."""
    return {
        "type": next(kind for kind in ("array", "object", "boolean", "null") if kind not in _types(plain))
    }


def _recursive(plain: JsonObject, _: list[Any]) -> tuple[JsonObject, JsonObject]:
    node = {"$ref": "#/$defs/Node"}
    if plain["type"] == "object":
        return node, {"Node": {**plain, "properties": {**plain["properties"], "parent": node}}}
    return node, {"Node": {"anyOf": [plain, {"type": "array", "items": node}]}}


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


STYLES: dict[str, Style] = {
    "ref": lambda plain, _: ({"$ref": "#/$defs/Item"}, {"Item": plain}),
    "recursive_ref": _recursive,
    "optional_ref": lambda plain, _: (
        {"anyOf": [{"$ref": "#/$defs/Part"}, _NULL], "default": None},
        {"Part": plain},
    ),
    "nullable": lambda plain, _: ({"anyOf": [plain, _NULL]}, {}),
    "any_of": lambda plain, _: ({"anyOf": [_other(plain), plain]}, {}),
    "one_of": lambda plain, _: ({"oneOf": [plain, _other(plain)]}, {}),
    "all_of": lambda plain, _: ({"allOf": [plain], "description": "A value."}, {}),
    "type_list": lambda plain, _: ({**plain, "type": list(dict.fromkeys([*_types(plain), "null"]))}, {}),
    "integer_or": lambda plain, _: ({**plain, "type": list(dict.fromkeys(["integer", *_types(plain)]))}, {}),
    "string_or": lambda plain, _: ({**plain, "type": list(dict.fromkeys(["string", *_types(plain)]))}, {}),
    "enum": lambda plain, values: ({"type": plain["type"], "enum": _distinct(values)}, {}),
    "bare_enum": lambda _, values: ({"enum": _distinct(values)}, {}),
    "mixed_enum": lambda _, values: ({"enum": _distinct([*values, "auto"])}, {}),
    "untyped": lambda *_: ({"description": "Anything."}, {}),
    "free_form": lambda plain, _: ({"type": plain["type"]}, {}),
}

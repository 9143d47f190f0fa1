"""One tool, as OpenAI, Anthropic, MCP, Gemini, Bedrock or BFCL writes it."""

import math
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from fuzzcall.store.files import validated
from fuzzcall.values.arguments import descendants, strict_object
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import CUSTOM_INPUT, Tool
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.schemas import fault_in, map_schemas

SCHEMA_KEYS = (
    *("parameters", "input_schema", "inputSchema", "schema"),
    *("parametersJsonSchema", "parameters_json_schema"),
)
_NOT_ABOUT_ARGUMENTS = {
    *("annotations", "_meta", "icons", "execution", "cache_control", "allowed_callers", "metadata", "tags"),
    *("outputSchema", "output_schema", "response", "responseJsonSchema", "response_json_schema", "returns"),
}
_NAMESPACE, _CUSTOM = "x-fuzzcall-namespace", "x-fuzzcall-custom"
_FREE_TEXT = {
    "type": "object",
    "properties": {CUSTOM_INPUT: {"type": "string"}},
    "required": [CUSTOM_INPUT],
    "additionalProperties": False,
}
_JSON_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_PYTHON_TYPES = {
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
    "none": "null",
}
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_SNAKE_CASE = {f"{key[:3]}_{key[3:].lower()}": key for key in (*_COUNTS, "anyOf")}
_STRUCTURE = ("type", "properties", "required", "items", "enum", "additionalProperties", "anyOf", "oneOf")
_KEYWORDS = {*Draft202012Validator.VALIDATORS, "additionalItems", "$defs", "definitions"}


def _json_type(name: Any) -> Any:
    lower = str(name).lower()
    return _PYTHON_TYPES.get(lower, lower if lower in _JSON_TYPES else name)


def _standard(node: JsonObject) -> JsonObject:
    """BFCL's Python types, and the OpenAPI dialect that Gemini takes, as JSON Schema."""
    node = {_SNAKE_CASE.get(key, key): child for key, child in node.items()}
    for key in _COUNTS:
        if isinstance(node.get(key), str) and node[key].isdecimal():
            node[key] = int(node[key])
    if str(declared := node.get("type", "any")).lower() in ("any", "type_unspecified"):
        node.pop("type", None)
    elif isinstance(declared, list):
        node["type"] = list(map(_json_type, declared))
    else:
        node["type"] = _json_type(declared)
        if node.get("nullable") is True and node["type"] not in (declared, "null"):
            node["type"] = [node["type"], "null"]
    return node


def _misspelt(key: str, known: Collection[str], present: Collection[str]) -> str | None:
    by_spelling = {each.lower(): each for each in known if each not in present}
    close = get_close_matches(key.strip().lower(), by_spelling, 1, 0.75)
    return by_spelling[close[0]] if close else None


def _schema_of(function: JsonObject, named: str) -> Any:
    keys = [key for key in SCHEMA_KEYS if function.get(key) is not None]
    if any(function[key] != function[keys[0]] for key in keys):
        raise FuzzcallError(f"{named} has different schemas under {' and '.join(keys)}. Keep one.")
    if not keys:
        # Otherwise the tool would silently take no arguments.
        for key in (key for key in function if key not in (*SCHEMA_KEYS, *_NOT_ABOUT_ARGUMENTS)):
            meant = _misspelt(key, SCHEMA_KEYS, ())
            if meant or (function[key] and isinstance(function[key], dict | list)):
                raise FuzzcallError(
                    f"{named} has the unknown key {key!r}. Put its schema under {meant or 'parameters'!r}."
                )
        return None
    schema = function[keys[0]]
    if isinstance(schema, dict) and list(schema) == ["json"] and keys[0] in ("inputSchema", "input_schema"):
        schema = schema["json"]
    if isinstance(schema, str):
        schema = strict_object(schema)
    if not isinstance(schema, dict):
        raise FuzzcallError(f"{named} has no JSON Schema object under {keys[0]!r}. Write one.")
    return map_schemas(schema, _standard)


def as_functions(entry: Any, written: str = "") -> Iterator[Any]:
    """Responses' namespaces and custom tools, as the functions that engines show a model for them.

    `written` is output that may call them, and so show what joins a namespace to a name.
    """
    kind = str(entry.get("type")).lower() if isinstance(entry, dict) else None
    if kind == "namespace" and isinstance(entry.get("tools"), list) and (space := entry.get("name")):
        for member in (each for listed in entry["tools"] for each in as_functions(listed)):
            if isinstance(member, dict) and (name := member.get("name")):
                full = f"{space}.{name}" if f"{space}.{name}" in written else f"{space}__{name}"
                member = {**member, "name": full, _NAMESPACE: space}
            yield member
    elif kind == "custom" and not any(key in entry for key in SCHEMA_KEYS):
        named = entry["custom"] if isinstance(entry.get("custom"), dict) else entry
        yield {
            "name": named.get("name"),
            "description": named.get("description"),
            "parameters": _FREE_TEXT,
            _CUSTOM: True,
        }
    else:
        yield entry


def tool_of(function: JsonObject, where: str) -> Tool:
    name = function.get("name") or None
    schema = _schema_of(function, f"{where}: {name or 'it'}")
    fields = {"name": name, "description": function.get("description") or "", "parameters": schema}
    fields |= {"namespace": function.get(_NAMESPACE, ""), "custom": _CUSTOM in function}
    tool = validated(Tool, fields, where)
    require_valid_schema(tool, where)
    return tool


def require_valid_schema(tool: Tool, where: str) -> None:
    schema = tool.parameters or {}
    if any(isinstance(value, float) and not math.isfinite(value) for value in descendants(schema)):
        raise FuzzcallError(
            f"{where}: {tool.name} has NaN or Infinity in its schema, which JSON lacks. Fix it."
        )
    if fault := fault_in(schema):
        raise FuzzcallError(f"{where}: {tool.name} has no valid JSON Schema: {fault}. Fix it.")


def require_closed(tool: Tool, where: str) -> None:
    """Checking a call must not fail halfway."""
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(tool.parameters or {}))

    def look_up(node: JsonObject) -> JsonObject:
        try:
            seen, target = [], node
            while isinstance(target, dict) and "$ref" in target:
                if target["$ref"] in seen:
                    raise FuzzcallError(
                        f"{where}: the $ref {node['$ref']} of {tool.name} is a loop. Inline it."
                    )
                seen.append(target["$ref"])
                target = resolver.lookup(target["$ref"]).contents
        except (Unresolvable, AttributeError, ValueError) as error:
            raise FuzzcallError(
                f"{where}: the $ref {node['$ref']} of {tool.name} is not inside its schema. Inline it."
            ) from error
        return node

    map_schemas(tool.parameters, look_up)


def require_plain_meaning(tool: Tool, where: str) -> None:
    """JSON Schema ignores keys that it does not know, so a slip would mean "any arguments"."""
    schema, named = tool.parameters or {}, f"{where}: {tool.name}"

    def check_spelling(node: JsonObject) -> JsonObject:
        for key in (key for key in node if key not in _KEYWORDS and not key.startswith("x-")):
            if meant := _misspelt(key, _STRUCTURE, node):
                raise FuzzcallError(f"{named} has the unknown key {key!r} in its schema. Write {meant!r}.")
        return node

    map_schemas(schema, check_spelling)
    for key, child in schema.items() if "properties" not in schema else ():
        unknown = key not in _KEYWORDS and not key.startswith("x-") and key != "default"
        if unknown and (isinstance(child, dict) or _json_type(child) in _JSON_TYPES):
            raise FuzzcallError(
                f"{named} has {key!r} at the top of its schema. Put arguments under 'properties'."
            )
    if "object" not in schema.get("type", "object"):
        raise FuzzcallError(f"{named} has the 'type' {schema['type']}. Arguments are an object: wrap it.")

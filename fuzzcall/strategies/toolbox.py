"""Tools that fuzzcall did not invent, each with valid arguments to call it with."""

import json
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from fuzzcall.values.arguments import conforms
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Tool
from fuzzcall.values.paths import DATA

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_DRAWS_PER_TOOL = 40
_RECURSION_DEPTH = 2
_MOST_REFERENCES = 300


class Toolbox(NamedTuple):
    tools: tuple[Tool, ...]
    arguments: dict[str, list[JsonObject]]
    """By tool name. A tool that has none is offered and never called."""
    skipped: tuple[str, ...] = ()
    """For each tool of the user's that is left out, why."""


@cache
def shipped_toolboxes() -> tuple[Toolbox, ...]:
    boxes = []
    for file in sorted((DATA / "tools").glob("*.json")):
        functions = [entry["function"] for entry in json.loads(file.read_text(encoding="utf-8"))]
        examples = {function["name"]: function["parameters"].pop("examples") for function in functions}
        boxes.append(Toolbox(tuple(Tool(**function) for function in functions), examples))
    return tuple(boxes)


def _in_draft_7(node: JsonObject) -> JsonObject:
    node = dict(node)
    if "prefixItems" in node:
        node["additionalItems"] = node.get("items", True)
        node["items"] = node.pop("prefixItems")
    for keyword in ("dependentRequired", "dependentSchemas"):
        if keyword in node:
            node["dependencies"] = node.get("dependencies", {}) | node.pop(keyword)
    for needed in node.get("dependencies", {}).values():
        # Declared, because no other key is drawn.
        keys = needed.get("required", ()) if isinstance(needed, dict) else needed
        if isinstance(keys, list):
            anything = dict.fromkeys(keys, node.get("additionalProperties", {}))
            node["properties"] = anything | node.get("properties", {})
    return node


def _unrolled(root: JsonObject) -> Any:
    """The schema as hypothesis-jsonschema can read it: in draft 7, and with no recursion."""
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
    references = iter(range(_MOST_REFERENCES))

    def unroll(node: Any, trail: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [unroll(child, trail) for child in node]
        if not isinstance(node, dict):
            return node
        done = {
            key: {name: unroll(sub, trail) for name, sub in child.items()}
            if key == "properties"
            else child
            if key in ("const", "enum")
            else unroll(child, trail)
            for key, child in node.items()
            if key not in ("$ref", "$defs", "definitions", "$schema", "$id", "examples", "default")
        }
        done = _in_draft_7(done)
        if isinstance(reference := node.get("$ref"), str):
            if trail.count(reference) >= _RECURSION_DEPTH or next(references, None) is None:
                return False
            target = unroll(resolver.lookup(reference).contents, (*trail, reference))
            return {"allOf": [target, done]} if done else target
        if "properties" in done:
            # Models seldom invent keys, and random ones would drown the declared ones.
            closed = not done.keys() & {"allOf", "anyOf", "oneOf"} and set(done.get("required", ())) <= set(
                done["properties"]
            )
            done.setdefault("additionalProperties", not closed)
        return done

    return unroll({"type": "object", **root}, ())


def arguments(schema: JsonObject | None) -> "SearchStrategy[JsonObject]":
    """Argument objects that are valid under a tool's `parameters` schema."""
    from hypothesis_jsonschema import from_schema

    from fuzzcall.strategies.patterns import python_pattern, strings
    from fuzzcall.values.schemas import map_schemas

    formats: dict[str, SearchStrategy[str]] = {}

    def with_own_strings(node: JsonObject) -> JsonObject:
        """hypothesis-jsonschema reads patterns as Python does, and meets their lengths only by chance."""
        node = dict(node)
        if "pattern" in node:
            lengths = {"shortest": node.get("minLength"), "longest": node.get("maxLength")}
            given = {name: int(length) for name, length in lengths.items() if length is not None}
            node["format"] = f"pattern {len(formats)}"
            formats[node["format"]] = strings(node.pop("pattern"), **given)
        if patterns := node.get("patternProperties"):
            node["patternProperties"] = {python_pattern(key).pattern: patterns[key] for key in patterns}
        return node

    readable = map_schemas(_unrolled(schema or {"properties": {}}), with_own_strings)
    drawn: SearchStrategy[Any] = from_schema(readable, custom_formats=formats)
    return drawn.filter(lambda value: isinstance(value, dict) and conforms(schema, value))


def _draw_arguments(tool: Tool, seed: int) -> list[JsonObject]:
    import hypothesis
    from hypothesis.errors import HypothesisException
    from hypothesis_jsonschema._canonicalise import HypothesisRefResolutionError

    given = (tool.parameters or {}).get("examples", ())
    drawn = [each for each in given if isinstance(each, dict) and conforms(tool.parameters, each)]

    def record(value: JsonObject) -> None:
        drawn.append(value)

    settings = hypothesis.settings(
        max_examples=_DRAWS_PER_TOOL,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    try:
        hypothesis.seed(seed)(settings(hypothesis.given(arguments(tool.parameters))(record)))()
    except (HypothesisException, HypothesisRefResolutionError, re.error):
        return drawn
    # Short cases find more than long ones.
    return sorted(drawn, key=lambda value: len(repr(value)))[: _DRAWS_PER_TOOL * 3 // 4]


def fill(tools: Sequence[Tool], seed: int) -> Toolbox:
    """Draws arguments for each tool. One whose schema cannot be satisfied gets none."""
    return Toolbox(
        tuple(tools), {tool.name: drawn for tool in tools if (drawn := _draw_arguments(tool, seed))}
    )

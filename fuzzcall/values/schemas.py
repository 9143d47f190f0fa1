"""JSON Schema as tools use it: with JavaScript's patterns, and often with no word on its draft."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft201909Validator, Draft202012Validator, ValidationError, validators
from referencing import Registry
from regress import Regex, RegressError

from fuzzcall.values.base import JsonObject

_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_NESTED_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)


def map_schemas(schema: Any, change: Callable[[JsonObject], JsonObject]) -> Any:
    """A copy in which each schema has passed through `change`. Defaults and examples are no schemas."""
    if isinstance(schema, list):
        return [map_schemas(each, change) for each in schema]
    if not isinstance(schema, dict):
        return schema
    changed = dict(change(schema))
    for key, child in changed.items():
        if key in _NAMED_SCHEMAS and isinstance(child, dict):
            changed[key] = {name: map_schemas(each, change) for name, each in child.items()}
        elif key in _NESTED_SCHEMAS:
            changed[key] = map_schemas(child, change)
    return changed


@lru_cache(maxsize=1024)
def searcher(pattern: str) -> Callable[[str], object]:
    """Raises ValueError for a pattern that neither JavaScript nor Python reads."""
    with suppress(RegressError):
        return Regex(pattern, "u").find
    # Pydantic writes Python's patterns, in which JavaScript's lax mode would take `\A` for a letter.
    with suppress(re.error):
        return re.compile(pattern).search
    try:
        return Regex(pattern).find
    except RegressError as error:
        raise ValueError(str(error)) from error


def matches(pattern: str, text: str) -> bool:
    # regress takes no lone surrogates.
    return searcher(pattern)(text.encode(errors="replace").decode()) is not None


def _pattern(validator: Any, pattern: str, value: Any, schema: JsonObject) -> Iterator[ValidationError]:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: JsonObject, value: Any, schema: JsonObject) -> Any:
    for pattern, child in patterns.items() if isinstance(value, dict) else ():
        for key in (key for key in value if matches(pattern, key)):
            yield from validator.descend(value[key], child, path=key, schema_path=pattern)


def _additional_properties(validator: Any, allowed: Any, value: Any, schema: JsonObject) -> Any:
    if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
        value = {key: value[key] for key in value if not any(matches(each, key) for each in patterns)}
        schema = {"properties": schema.get("properties", {})}
    return Draft202012Validator.VALIDATORS["additionalProperties"](validator, allowed, value, schema)


def _items(validator: Any, items: Any, value: Any, schema: JsonObject) -> Any:
    """Before 2020, a tuple was a list of `items`."""
    if not isinstance(items, list):
        yield from Draft202012Validator.VALIDATORS["items"](validator, items, value, schema)
        return
    for keyword in ("items", "additionalItems"):
        yield from Draft201909Validator.VALIDATORS[keyword](validator, schema.get(keyword, {}), value, schema)


@cache
def _with_javascript_patterns(draft: Any) -> Any:
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        **({"items": _items} if draft is Draft202012Validator else {}),
    }
    return validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def errors_in(schema: JsonObject, value: Any) -> Iterator[ValidationError]:
    draft = validators.validator_for(schema, Draft202012Validator)
    # With `$schema` in place, a `$ref` to the root would bring back the stock validator.
    root = {key: child for key, child in schema.items() if key != "$schema"}
    # An empty registry, because the default one fetches any URL that a `$ref` names.
    yield from _with_javascript_patterns(draft)(root, registry=Registry()).iter_errors(value)


def fault_in(schema: JsonObject) -> str | None:
    """Why this is no JSON Schema."""
    named = validators.validator_for(schema, None) if isinstance(schema.get("$schema"), str) else None  # type: ignore[arg-type]
    drafts = [named] if named else [Draft202012Validator, Draft201909Validator]
    errors = [next(iter(draft(draft.META_SCHEMA).iter_errors(schema)), None) for draft in drafts]
    if errors[0] and errors[-1]:
        return f"{errors[0].json_path}: {errors[0].message}"
    faults = []

    def check_patterns(node: JsonObject) -> JsonObject:
        for pattern in (node.get("pattern", ""), *node.get("patternProperties", ())):
            try:
                searcher(str(pattern))
            except ValueError as error:
                faults.append(f"the pattern {pattern!r} is no regular expression ({error})")
        return node

    map_schemas(schema, check_patterns)
    return faults[0] if faults else None

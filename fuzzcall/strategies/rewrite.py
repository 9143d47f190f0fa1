"""Changing one part of a case while its calls stay valid under its tools' schemas."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, TypeVar

from fuzzcall.values.arguments import conforms, json_type, rebuild
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Call, Case, Message, Tool

_Message = TypeVar("_Message", bound=Message)


def message_of(case: Case) -> Message:
    return case.message or Message()


def with_message(case: Case, **changes: object) -> Case:
    return case.but(message=message_of(case).but(**changes))


def with_request(case: Case, **changes: object) -> Case:
    return case.but(request=case.request.but(**changes))


def with_delivery(case: Case, **changes: object) -> Case:
    return case.but(delivery=case.delivery.but(**changes))


def unused(letters: str, taken: Iterable[str]) -> str:
    """The first of these letters that is not taken, and after them `a1`, `a2` and so on."""
    taken = set(taken)
    free = next((letter for letter in letters if letter not in taken), None)
    return free or next(name for n in count(1) if (name := f"{letters[0]}{n}") not in taken)


def plain_schema(values: Sequence[Any]) -> JsonObject:
    """The simplest typed schema that these values all fit."""
    types = sorted({json_type(value) for value in values})
    if "number" in types and "integer" in types:
        types.remove("integer")
    schema: JsonObject = {"type": types[0] if len(types) == 1 else types}
    if objects := [value for value in values if isinstance(value, dict)]:
        keys = dict.fromkeys(key for each in objects for key in each)
        schema["properties"] = {
            key: plain_schema([each[key] for each in objects if key in each]) for key in keys
        }
    if items := [item for value in values if isinstance(value, list) for item in value]:
        schema["items"] = plain_schema(items)
    return schema


def arguments_for(case: Case, tool: Tool) -> list[JsonObject]:
    return [call.arguments for call in message_of(case).calls if call.name == tool.name]


def is_valid(case: Case) -> bool:
    return all(
        conforms(tool.parameters, each) for tool in case.request.tools for each in arguments_for(case, tool)
    )


def with_plain_schemas(case: Case) -> Case:
    tools = (
        tool.but(parameters=plain_schema(used)) if (used := arguments_for(case, tool)) else tool
        for tool in case.request.tools
    )
    return with_request(case, tools=tuple(tools))


def _refitted(tool: Tool, before: list[JsonObject], after: list[JsonObject]) -> Tool:
    """Keeps each property's schema for as long as its values fit it."""
    if not after or repr(before) == repr(after):
        return tool
    schema, plain = tool.parameters or {"type": "object"}, plain_schema(after)
    known = {key for each in before for key in each}
    declared = schema.get("properties", {})
    properties = dict(declared)
    for key, simple in plain["properties"].items():
        old, new = ([each[key] for each in side if key in each] for side in (before, after))
        if key not in known and key not in declared:
            properties[key] = simple
        elif key in declared and repr(old) != repr(new):
            alone = {**schema, "properties": {key: declared[key]}, "required": []}
            if (old and declared[key] == plain_schema(old)) or not all(
                conforms(alone, {key: v}) for v in new
            ):
                properties[key] = simple
    fitted = {**schema, "properties": properties}
    if "required" in schema:
        fitted["required"] = [key for key in schema["required"] if all(key in each for each in after)]
    only_properties = fitted.keys() <= {"type", "properties", "required"} and "$ref" not in repr(fitted)
    fits = only_properties or all(conforms(fitted, each) for each in after)
    return tool.but(parameters=fitted if fits else plain)


def with_calls(case: Case, calls: Iterable[Call]) -> Case:
    """The case with other calls, and its schemas changed as little as they must be."""
    changed = with_message(case, calls=tuple(calls))
    tools = (
        _refitted(tool, arguments_for(case, tool), arguments_for(changed, tool))
        for tool in case.request.tools
    )
    return with_request(changed, tools=tuple(tools))


def with_arguments(case: Case, index: int, arguments: JsonObject) -> Case:
    calls = list(message_of(case).calls)
    calls[index] = calls[index].but(arguments=arguments)
    return with_calls(case, calls)


def map_values(case: Case, change: Callable[[Any], Any]) -> Case:
    return with_calls(
        case, (call.but(arguments=rebuild(call.arguments, change)) for call in message_of(case).calls)
    )


def _rename_properties(schema: Any, names: dict[str, str]) -> Any:
    def rename(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        node = dict(node)
        if isinstance(node.get("properties"), dict):
            node["properties"] = {names.get(key, key): child for key, child in node["properties"].items()}
        if isinstance(node.get("required"), list):
            node["required"] = [names.get(key, key) for key in node["required"]]
        return node

    return rename(rebuild(schema, rename))


def rename_keys(case: Case, names: dict[str, str]) -> Case:
    """Renames keys at every depth, in calls and schemas alike."""
    calls = tuple(
        call.but(arguments=rebuild(call.arguments, lambda value: value, lambda key: names.get(key, key)))
        for call in message_of(case).calls
    )
    tools = tuple(
        tool.but(parameters=_rename_properties(tool.parameters, names)) for tool in case.request.tools
    )
    renamed = with_request(with_message(case, calls=calls), tools=tools)
    return renamed if is_valid(renamed) else with_plain_schemas(renamed)


def rename_tools(case: Case, names: dict[str, str]) -> Case:
    def renamed(message: _Message) -> _Message:
        return message.but(
            calls=tuple(call.but(name=names.get(call.name, call.name)) for call in message.calls)
        )

    tools = tuple(tool.but(name=names.get(tool.name, tool.name)) for tool in case.request.tools)
    history, messages = tuple(map(renamed, case.request.history)), tuple(map(renamed, case.request.messages))
    case = with_request(case, tools=tools, history=history, messages=messages)
    return case.but(message=renamed(message_of(case)))


def keep_calls(case: Case, kept: Sequence[int]) -> Case:
    """Edits stay with their calls, and go with them."""
    calls = message_of(case).calls
    edits = tuple(
        edit if edit.call is None else edit.but(call=kept.index(edit.call))
        for edit in case.edits
        if edit.call is None or edit.call in kept
    )
    return with_message(case, calls=tuple(calls[index] for index in kept)).but(edits=edits)

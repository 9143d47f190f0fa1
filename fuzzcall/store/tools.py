"""The user's own tools, from `--tools`."""

import math
import re
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing.exceptions import Unresolvable

from fuzzcall.store.files import parse_json, read_text, validated
from fuzzcall.strategies.toolbox import Toolbox, fill
from fuzzcall.values.arguments import descendants
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Tool
from fuzzcall.values.errors import FuzzcallError

MOST_BYTES = 4 << 20
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_MODEL = re.compile(r"(.+\.py)(?::(\w*))?")


def read_tools(spec: str, notify: Callable[[str], None], seed: int = 0) -> Toolbox:
    """The tools that can be called, each with valid arguments."""
    arguments: dict[str, list[JsonObject]] = {}
    tools = declared_tools(spec, notify)
    for tool in tools:
        try:
            drawn = fill([tool], seed).arguments
        except Unresolvable as error:
            notify(f"{spec}: skipping {tool.name}: its $ref {error.ref} is not inside its schema.")
            continue
        if not drawn:
            notify(f"{spec}: skipping {tool.name}: found no arguments that satisfy its schema.")
        arguments |= drawn
    if not arguments:
        raise FuzzcallError(f"{spec}: no tool can be called. Add one whose schema can be satisfied.")
    return Toolbox(tuple(tool for tool in tools if tool.name in arguments), arguments)


def declared_tools(spec: str, notify: Callable[[str], None]) -> tuple[Tool, ...]:
    """Every function that the file declares, with no arguments drawn."""
    if model := _MODEL.fullmatch(spec):
        return (_from_model(Path(model[1]), model[2]),)
    path = Path(spec)
    text = read_text(path, MOST_BYTES)
    tools: dict[str, Tool] = {}
    for number, entry in enumerate(_entries(parse_json(text, path), path), 1):
        where = f"{path}: tool {number}"
        if not isinstance(entry, dict):
            raise FuzzcallError(f"{where} is not an object. Give it a name and a schema.")
        function = entry["function"] if isinstance(entry.get("function"), dict) else entry
        has_schema = any(key in function for key in _SCHEMA_KEYS)
        if not has_schema and str(entry.get("type", "function")).lower() != "function":
            notify(f"{where}: skipping it: its type {entry['type']} is not a function.")
            continue
        tool = tool_of(function, where)
        if tools.setdefault(tool.name, tool) != tool:
            raise FuzzcallError(f"{where}: another tool is also named {tool.name}. Rename one.")
    if not tools:
        raise FuzzcallError(f"{path}: holds no function tool. Add one.")
    return tuple(tools.values())


def _entries(data: Any, path: Path) -> list[Any]:
    if isinstance(data, dict) and isinstance(data.get("result"), dict):
        data = data["result"]  # MCP's whole answer to tools/list.
    if isinstance(data, dict):
        alone = [data] if "name" in data or "function" in data else None
        data = data.get("tools", data.get("functions", alone))
    if not isinstance(data, list):
        raise FuzzcallError(
            f"{path}: no tools found. Pass a list of OpenAI, Anthropic or MCP tools, or a request body."
        )
    return data


def tool_of(function: dict[str, Any], where: str) -> Tool:
    for key in function.keys() - _SCHEMA_KEYS:
        # A misspelt key would otherwise give a tool that takes no arguments.
        if re.sub(r"[\W_]", "", key.lower()) in ("parameters", "inputschema"):
            raise FuzzcallError(f"{where}: unknown key {key!r}. Write one of {', '.join(_SCHEMA_KEYS)}.")
    schema = next((function[key] for key in _SCHEMA_KEYS if key in function), None)
    fields = {"name": function.get("name") or None, "description": function.get("description") or ""}
    tool = validated(Tool, {**fields, "parameters": schema}, where)
    require_valid_schema(tool, where)
    return tool


def require_valid_schema(tool: Tool, where: str) -> None:
    schema = tool.parameters or {}
    if any(isinstance(value, float) and not math.isfinite(value) for value in descendants(schema)):
        raise FuzzcallError(
            f"{where}: {tool.name} has NaN or Infinity in its schema, which JSON lacks. Fix it."
        )
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise FuzzcallError(
            f"{where}: {tool.name} has no valid JSON Schema: {error.json_path}: {error.message}. Fix it."
        ) from error


def _from_model(path: Path, name: str | None) -> Tool:
    if not name:
        raise FuzzcallError(f"--tools {path}: name a pydantic model in it, as in {path}:Model.")
    # As for a script, so that the file can import its neighbours.
    sys.path.insert(0, folder := str(path.parent))
    try:
        names = runpy.run_path(str(path))
        if not hasattr(model := names.get(name), "model_json_schema"):
            raise FuzzcallError(f"--tools {path}: it defines no pydantic model {name}. Check the name.")
        model.model_rebuild(_types_namespace=names)  # type: ignore[union-attr]
        schema = model.model_json_schema()  # type: ignore[union-attr]
    except FuzzcallError:
        raise
    except Exception as error:
        raise FuzzcallError(f"--tools {path}: {type(error).__name__}: {error}. Fix the file.") from error
    finally:
        sys.path.remove(folder)
    return Tool(name=name, description=schema.get("description", ""), parameters=schema)

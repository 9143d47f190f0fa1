"""The user's own tools, from `--tools`."""

import re
import runpy
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fuzzcall.store.chat import Asked, asked_by, other_api, request_in
from fuzzcall.store.documents import read_documents
from fuzzcall.store.other_apis import READ
from fuzzcall.store.tool_shapes import (
    SCHEMA_KEYS,
    as_functions,
    require_closed,
    require_plain_meaning,
    tool_of,
)
from fuzzcall.strategies.toolbox import Toolbox, fill
from fuzzcall.values.case import Request, Tool
from fuzzcall.values.errors import FuzzcallError

MOST_BYTES = 4 << 20
_MODEL = re.compile(r"(.+\.py)(?::(\w*))?")
_WRAPPERS = (
    *("tools", "functions", "function", "functionDeclarations", "function_declarations", "toolSpec"),
    *("result", "request", "body", "config", "toolConfig"),
)
"""The keys under which APIs and their clients keep a tool or a list of tools."""


def read_tools(spec: str, notify: Callable[[str], None], seed: int = 0) -> Toolbox:
    """The tools that can be called, each with valid arguments."""
    tools, skipped = _declared(spec)
    arguments = fill(tools, seed).arguments
    skipped += [
        f"{spec}: found no arguments that satisfy the schema of {tool.name}. Give it `examples`."
        for tool in tools
        if tool.name not in arguments
    ]
    usable = tuple(tool for tool in tools if tool.name in arguments)
    _report(spec, usable, skipped, notify)
    return Toolbox(usable, arguments, tuple(skipped))


def declared_tools(spec: str, notify: Callable[[str], None]) -> tuple[Tool, ...]:
    """Every function that the file declares, with no arguments drawn."""
    tools, skipped = _declared(spec)
    _report(spec, tools, skipped, notify)
    return tuple(tools)


def read_request(spec: str, notify: Callable[[str], None]) -> Asked:
    """All of the request, if the file holds one. Such a file need not have tools."""
    documents = [] if _MODEL.fullmatch(spec) else read_documents(Path(spec), MOST_BYTES, lambda _: None)
    body = request_in(documents[0][1]) if len(documents) == 1 else None
    if body is None:
        return Asked(Request(tools=declared_tools(spec, notify)))
    has_tools = any(
        each.get(key) for each in (body, documents[0][1]) for key in ("tools", "functions", "toolConfig")
    )
    tools = declared_tools(spec, notify) if has_tools else ()
    if (api := other_api(body)) not in READ:
        notify(f"{spec}: it is a request of the {api} API, so only its tools and its model are used.")
        body = {"model": body.get("model")}
    return asked_by(body, tools, spec)


def _report(spec: str, tools: Sequence[Tool], skipped: Sequence[str], notify: Callable[[str], None]) -> None:
    # With no tool left, the last cause is the error.
    for cause in skipped if tools else skipped[:-1]:
        notify(f"Skipped a tool. {cause}")
    if not tools:
        raise FuzzcallError(
            skipped[-1] if skipped else f"{spec}: no tools found. Pass a list of tools, or a request body."
        )


def _declared(spec: str) -> tuple[list[Tool], list[str]]:
    """The sound tools, and why each of the others is skipped."""
    if model := _MODEL.fullmatch(spec):
        return [_from_model(Path(model[1]), model[2])], []
    tools: dict[str, Tool] = {}
    skipped: list[str] = []
    for place, document in read_documents(Path(spec), MOST_BYTES, skipped.append):
        if isinstance(document, dict) and not document.keys() & {"name", *SCHEMA_KEYS, *_WRAPPERS}:
            if place != spec:
                skipped.append(f"{place}: no tools found. Write a tool or a request on each line.")
            continue
        for number, entry in enumerate(_entries(document), 1):
            try:
                tool = _function(entry, where := f"{place}: tool {number}")
                if tools.setdefault(tool.name, tool) != tool:
                    raise FuzzcallError(f"{where}: an earlier tool is also named {tool.name}. Rename one.")
            except FuzzcallError as error:
                skipped.append(str(error))
    return list(tools.values()), skipped


def _entries(data: Any) -> Iterator[Any]:
    if isinstance(data, list):
        for each in data:
            yield from _entries(each)
    elif not isinstance(data, dict) or any(key in data for key in SCHEMA_KEYS) or _is_built_in(data):
        yield from as_functions(data)
    elif key := next((key for key in _WRAPPERS if isinstance(data.get(key), dict | list)), None):
        yield from _entries(data[key])
    else:
        yield data


def _is_built_in(entry: dict[str, Any]) -> bool:
    """Such as a provider's web search, which the model does not call through the parser."""
    return str(entry.get("type") or "function").lower() != "function"


def _function(entry: Any, where: str) -> Tool:
    if not isinstance(entry, dict):
        raise FuzzcallError(f"{where} is not an object. Give it a name and a schema.")
    if _is_built_in(entry) and not any(key in entry for key in SCHEMA_KEYS):
        raise FuzzcallError(f"{where}: its type {entry['type']} is not a function. Pass function tools.")
    if not entry.get("name"):
        raise FuzzcallError(f"{where} has no 'name' among its keys {list(entry)}. Give it one.")
    tool = tool_of(entry, where)
    require_plain_meaning(tool, where)
    require_closed(tool, where)
    return tool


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

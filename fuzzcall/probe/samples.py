"""The user's own requests and tools, from `--samples` and `--tools`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fuzzcall.probe.prompts import Prompt, generate
from fuzzcall.store.files import parse_json, read_text
from fuzzcall.store.tool_shapes import require_closed, tool_of
from fuzzcall.store.tools import read_tools
from fuzzcall.strategies.toolbox import shipped_toolboxes
from fuzzcall.values.errors import FuzzcallError

_MOST_BYTES = 512 << 20
# The probe sets these itself.
_REPLACED = ("model", "stream", "stream_options", "temperature", "n", "max_tokens", "max_completion_tokens")


def chosen_prompts(
    tools: str | None, samples: Path | None, count: int, seed: int, notify: Callable[[str], None]
) -> list[Prompt]:
    """Samples replace the generated prompts, unless there are tools to generate them from."""
    given = read_samples(samples) if samples else []
    if tools:
        return generate([read_tools(tools, notify, seed)], count, seed) + given
    return given or generate(shipped_toolboxes(), count, seed)


def read_samples(path: Path) -> list[Prompt]:
    """One request body a line. A request that occurs twice counts once."""
    prompts = [
        _prompt(parse_json(line, path, number), f"{path}:{number}")
        for number, line in enumerate(read_text(path, _MOST_BYTES).split("\n"), 1)
        if line.strip()
    ]
    if not prompts:
        raise FuzzcallError(f"{path}: holds no request. Write one JSON request body a line.")
    return list({prompt.id: prompt for prompt in prompts}.values())


def _is_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _prompt(body: Any, where: str) -> Prompt:
    if not isinstance(body, dict) or not body.get("messages") or not _is_objects(body["messages"]):
        raise FuzzcallError(f"{where}: has no list of `messages`. Write one JSON request body a line.")
    for key in body.keys() - {"tools", "tool_choice", *_REPLACED}:
        # A server would ignore it, and the request would silently measure something else.
        if key.lower() in ("tools", "tool_choice", *_REPLACED):
            raise FuzzcallError(f"{where}: unknown key {key!r}. Write it in lower case.")
    entries = body.get("tools") or []
    if not _is_objects(entries) or not _is_objects([entry.get("function") for entry in entries]):
        raise FuzzcallError(f"{where}: `tools` is not a list of OpenAI function tools. Fix that field.")
    tools = tuple(tool_of(entry["function"], where) for entry in entries)
    for tool in tools:
        require_closed(tool, where)
    try:
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as error:
        raise FuzzcallError(
            f"{where}: holds NaN or half a character, which no client sends. Remove it."
        ) from error
    choice = body.get("tool_choice")
    should_call = (
        False if choice == "none" else True if choice == "required" or isinstance(choice, dict) else None
    )
    return Prompt("sample", {key: body[key] for key in body if key not in _REPLACED}, tools, should_call)

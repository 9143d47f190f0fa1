"""Defaults for flags, from `[tool.fuzzcall]` in the current folder's pyproject.toml."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import typer

from fuzzcall.values.errors import FuzzcallError

_FILE = Path("pyproject.toml")
# `probe` talks to a live deployment: a checked-out file must not choose its address or its key.
_CONFIGURABLE = ("run", "shrink", "replay", "harvest", "report")
# These say what to search. Replaying and shrinking take them from their input.
_TAKEN_BY = {
    **dict.fromkeys(("family", "model", "tools", "tool-parser", "reasoning-parser", "junit"), ("run",)),
    **dict.fromkeys(("engine", "tool-parser-plugin", "baseline"), ("run", "replay")),
}
_Value = TypeVar("_Value")


def _table() -> tuple[dict[str, Any], str]:
    try:
        text = _FILE.read_text(encoding="utf-8-sig") if _FILE.is_file() else ""
        document = tomllib.loads(text) if "fuzzcall" in text else {}
    except (OSError, ValueError) as error:
        raise FuzzcallError(f"{_FILE}: {error}. Fix the file.") from error
    match document:
        case {"tool": {"fuzzcall": dict(table)}}:
            return table, text
        case {"tool": {"fuzzcall": _}}:
            raise FuzzcallError(f"{_FILE}: tool.fuzzcall is not a table. Write it as [tool.fuzzcall].")
    return {}, text


def configured(name: str) -> str | None:
    """One setting's text, whatever is wrong with the others."""
    try:
        table, _ = _table()
    except FuzzcallError:
        return None
    return next(
        (value for key, value in table.items() if key.lower() == name and isinstance(value, str)), None
    )


def unless_overruled(context: typer.Context, name: str, value: _Value, rival: str) -> _Value | None:
    """A setting gives way to a flag that excludes it, as `time` does to `--cases`."""
    own, other = (getattr(context.get_parameter_source(each), "name", "") for each in (name, rival))
    return None if (own, other) == ("DEFAULT_MAP", "COMMANDLINE") else value


def defaults_from_pyproject(context: typer.Context) -> dict[str, dict[str, Any]]:
    table, text = _table()
    commands = context.command.commands  # type: ignore[attr-defined]
    defaults: dict[str, dict[str, Any]] = {name: {} for name in _CONFIGURABLE}
    for written, value in table.items():
        key = written.lower().replace("_", "-")
        takers = [
            (name, option)
            for name in _TAKEN_BY.get(key, _CONFIGURABLE)
            for option in commands[name].params
            if f"--{key}" in option.opts
        ]
        found = re.compile(rf"^\s*\"?{re.escape(written)}\b", re.MULTILINE).search(
            text, text.find("tool.fuzzcall")
        )
        where = f"{_FILE}:{text.count(chr(10), 0, found.start() if found else 0) + 1}"
        if not takers:
            raise FuzzcallError(
                f"{where}: [tool.fuzzcall] has no setting {written!r}. Settings are named like flags."
            )
        for name, option in takers:
            values = value if isinstance(value, list) else [value]
            if (len(values) != 1 and not option.multiple) or any(
                isinstance(each, dict | list) for each in values
            ):
                raise FuzzcallError(f"{where}: {written} takes one plain value.")
            default = list(map(str, values)) if option.multiple else str(values[0])
            try:
                option.process_value(context, default)
            except typer.BadParameter as error:
                raise FuzzcallError(f"{where}: {written}: {error.message.rstrip('.')}. Fix it.") from error
            defaults[name][option.name] = default
    return defaults

"""Reading and writing files so that nothing is half written and every error names its place."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fuzzcall.values.errors import FuzzcallError

MOST_NESTING = 64
DRAFTS = ".writing-"
"""Begins the name of the folder in which a file is written before it takes its place."""

_Model = TypeVar("_Model", bound=BaseModel)


def read_text(path: Path, most_bytes: int | None = None) -> str:
    try:
        if most_bytes is not None and path.stat().st_size > most_bytes:
            raise FuzzcallError(
                f"{path}: larger than the limit of {most_bytes >> 10} KiB. Pass a smaller file."
            )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise FuzzcallError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FuzzcallError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from error


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MOST_NESTING):
        containers = (
            node.values() if isinstance(node, dict) else node
            for node in level
            if isinstance(node, dict | list)
        )
        if not (level := [child for children in containers for child in children]):
            return False
    return True


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """`text` starts at `first_line` of the file."""
    too_deep = FuzzcallError(f"{path}:{first_line}: nested more than {MOST_NESTING} levels deep. Flatten it.")
    try:
        value = json.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise FuzzcallError(
            f"{path}:{line}: not valid JSON ({getattr(error, 'msg', error)}). Fix that line."
        ) from error
    if _too_deep(value):
        raise too_deep
    return value


def validated(model: type[_Model], data: Any, where: object) -> _Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("version",) and first["type"] == "literal_error":
            raise FuzzcallError(
                f"{where}: format version {first['input']!r} is unknown. Upgrade fuzzcall."
            ) from error
        key = ".".join(map(str, first["loc"])) or "the whole value"
        raise FuzzcallError(f"{where}: {key}: {first['msg']}. Fix that field.") from error


def read_value(model: type[_Model], path: Path) -> _Model:
    return validated(model, parse_json(read_text(path), path), path)


def dumps(data: Any, indent: int | None = None) -> str:
    return json.dumps(data, ensure_ascii=False, indent=indent) + "\n"


def write_text(path: Path, text: str) -> None:
    """Leaves the old file or the new one, whenever the process dies or the disk fills up."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=DRAFTS, dir=path.parent) as scratch:
            draft = Path(scratch, "draft")
            # A lone surrogate in an engine's reply becomes the escape that JSON and Python read back.
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise FuzzcallError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another path."
        ) from error


def write_value(path: Path, value: BaseModel) -> None:
    write_text(path, dumps(value.model_dump(), indent=1))

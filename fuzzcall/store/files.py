"""Reading and writing files so that nothing is half written and every error names its place."""

import json
import os
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fuzzcall.values.errors import FuzzcallError

MOST_NESTING = 64
MOST_BYTES = 64 << 20
DRAFTS = ".writing-"
"""Begins the name of the folder in which a file is written before it takes its place."""

_Model = TypeVar("_Model", bound=BaseModel)


class UnknownVersionError(FuzzcallError):
    """The file is from a later release, and is not damaged."""


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    try:
        if path.stat().st_size <= most_bytes:
            # A device or a pipe states no size.
            with path.open(encoding="utf-8-sig") as file:
                if len(text := file.read(most_bytes + 1)) <= most_bytes:
                    return text
        limit = f"{most_bytes >> 20} MiB" if most_bytes == MOST_BYTES else f"{most_bytes >> 10} KiB"
        raise FuzzcallError(f"{path}: larger than the limit of {limit}. Pass a smaller file.")
    except OSError as error:
        raise FuzzcallError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FuzzcallError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from error


def read_lines(path: Path, most_characters: int) -> Iterator[tuple[int, str]]:
    """Each line with its number, from a file of any size."""
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(most_characters + 1), ""), 1):
                if len(line := line.removesuffix("\n")) > most_characters:
                    raise FuzzcallError(
                        f"{path}:{number}: longer than {most_characters} characters. Shorten the record."
                    )
                line.encode()
                yield number, line
    except OSError as error:
        raise FuzzcallError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeEncodeError as error:
        raise FuzzcallError(f"{path}:{number}: not UTF-8 text. Save the file as UTF-8.") from error


def refuse_link(path: Path) -> Path:
    """For a path inside a folder that may have come from someone else."""
    if path.is_symlink():
        raise FuzzcallError(f"{path} is a link, and fuzzcall writes through none. Remove it.")
    return path


def set_aside(path: Path) -> Path:
    """Keeps a damaged file under a new name, which it returns."""
    names = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))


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
            raise UnknownVersionError(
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

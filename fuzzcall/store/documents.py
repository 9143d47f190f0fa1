"""Reading a file of JSON, JSON Lines or YAML as the JSON values in it."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from fuzzcall.store.files import MOST_NESTING, parse_json, read_text
from fuzzcall.values.errors import FuzzcallError


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars. In PyYAML's own, `no` is false, `12:30` is 750 and `2024-01-01` is a date."""

    yaml_implicit_resolvers = {}


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def _yaml_as_json(text: str, path: Path, most_characters: int) -> str:
    pieces, length = [], 0
    try:
        documents = [each for each in yaml.load_all(text, _Loader) if each is not None]
        # Piece by piece, because a few aliases can stand for gigabytes.
        for piece in json.JSONEncoder(ensure_ascii=False).iterencode(documents):
            if (length := length + len(piece)) > 2 * most_characters:
                raise FuzzcallError(f"{path}: its aliases expand past the limit. Pass a smaller file.")
            pieces.append(piece)
    except RecursionError:
        raise FuzzcallError(f"{path}: nested more than {MOST_NESTING} levels deep. Flatten it.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise FuzzcallError(f"{path}:{line}: not valid YAML ({error.problem}). Fix that line.") from error
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise FuzzcallError(f"{path}: not YAML that JSON can hold ({error}). Fix the file.") from error
    return "".join(pieces)


def _is_whole_object(line: str) -> bool:
    # Lines inside an indented document start with white space or end with a comma.
    return line.startswith("{") and line.rstrip().endswith("}")


def read_documents(path: Path, most_bytes: int, damaged: Callable[[str], None]) -> list[tuple[str, Any]]:
    """Each value with its place. A line of JSON Lines that cannot be read goes to `damaged`."""
    text = read_text(path, most_bytes)
    if path.suffix.lower() in (".yaml", ".yml"):
        return [(str(path), each) for each in parse_json(_yaml_as_json(text, path, most_bytes), path)]
    try:
        return [(str(path), parse_json(text, path))]
    except FuzzcallError:
        # By its lines too, because BFCL's JSON Lines are named `.json`.
        by_name = path.suffix.lower() in (".jsonl", ".ndjson")
        if not (by_name or _is_whole_object(text.lstrip().partition("\n")[0])):
            raise
    documents = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                documents.append((f"{path}:{number}", parse_json(line, path, number)))
        except FuzzcallError as error:
            damaged(str(error))
    return documents

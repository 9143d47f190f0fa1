"""A corpus: `<family>/*.jsonl` beside a `family.json`. It only ever grows."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from fuzzcall.families.format import Format
from fuzzcall.families.syntax import syntax_of
from fuzzcall.store.export import record_line, sidecar_text
from fuzzcall.store.files import dumps, parse_json, read_text, write_text
from fuzzcall.store.fixtures import FAMILY_FILE, read_records, read_sidecars
from fuzzcall.store.records import Sidecar, sidecar_of
from fuzzcall.store.stored import fixture_files_in
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.paths import cache_dir


@contextmanager
def locked(root: Path) -> Iterator[None]:
    # The lock is in the cache, because a corpus is checked in.
    name = hashlib.sha256(bytes(root.resolve())).hexdigest()[:16]
    with FileLock(cache_dir() / "locks" / f"corpus-{name}.lock"):
        yield


def names_in(root: Path) -> set[str]:
    """Every record's id, less its family."""
    return {record.id.partition("/")[2] for file in fixture_files_in(root) for record in read_records(file)}


def _described(file: Path, format: Format) -> JsonObject | None:
    """The family's file with this format's model in it. None if it is there already."""
    profile, syntax = format.profile, syntax_of(format)
    family: JsonObject = {
        "slug": profile.family,
        "name": profile.family,
        "spec_version": "0.1",
        "has_reasoning": False,
        "markers": [],
        "reference_models": [],
        "format_notes": "docs/families.md",
    }
    if file.exists():
        stored = parse_json(read_text(file), file)
        if not isinstance(stored, dict) or not isinstance(stored.get("reference_models"), list):
            raise FuzzcallError(f"{file}: reference_models is missing. Fix the file.")
        family |= stored
    for model in family["reference_models"]:
        if isinstance(model, dict) and model.get("repo") == profile.model:
            if format.real_tokenizer and model.get("revision") != profile.revision:
                raise FuzzcallError(f"{file} pins another revision of {profile.model}. Use another --corpus.")
            return None
    model = {
        "repo": profile.model,
        "revision": profile.revision,
        "variant": profile.name,
        "stop_tokens": list(format.stop_tokens),
        "tokenizer_mode": format.tokenizer_mode,
    }
    return family | {
        "has_reasoning": family["has_reasoning"] or any(shape.reasoning for shape in syntax.shapes),
        "markers": list(dict.fromkeys([*family["markers"], *syntax.markers, *format.stop_tokens])),
        "reference_models": [*family["reference_models"], model],
    }


class Batch:
    """Records on their way into a corpus. A file is rewritten once for all that it gains."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._waiting: dict[Path, list[tuple[JsonObject, Sidecar]]] = {}

    def add(self, engine: str, format: Format, record: JsonObject, sidecar: Sidecar) -> Path:
        """Gives the file that the record will be in."""
        file = self._root / format.profile.family / f"{re.sub(r'[^a-z0-9]+', '-', engine.lower())}.jsonl"
        if family := _described(file.with_name(FAMILY_FILE), format):
            write_text(file.with_name(FAMILY_FILE), dumps(family, indent=2))
        self._waiting.setdefault(file, []).append((record, sidecar))
        return file

    def write(self) -> None:
        for file, entries in self._waiting.items():
            _append(file, entries)


def _append(file: Path, entries: Sequence[tuple[JsonObject, Sidecar]]) -> None:
    """The records go last, so that they never lack their sidecars."""
    sidecars = {record["id"]: sidecar for record, sidecar in entries}
    write_text(sidecar_of(file), sidecar_text(read_sidecars(file).fixtures | sidecars))
    # As bytes, so that a BOM and CRLF stay as they are.
    earlier = file.read_bytes().decode() if file.exists() else ""
    if earlier.removeprefix("\ufeff") and not earlier.endswith("\n"):
        earlier += "\n"
    write_text(file, earlier + "".join(record_line(record) for record, _ in entries))

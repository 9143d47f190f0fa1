"""Reading fixture files."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ConfigDict

from fuzzcall.store.files import parse_json, read_lines, read_value, validated
from fuzzcall.store.records import Record, Sidecars, sidecar_of
from fuzzcall.values.base import Value
from fuzzcall.values.errors import FuzzcallError

FAMILY_FILE = "family.json"
MOST_RECORD_CHARACTERS = 4 << 20


class _Family(Value):
    model_config = ConfigDict(extra="ignore")

    markers: tuple[str, ...] = ()


def read_sidecars(path: Path) -> Sidecars:
    """The sidecars of a fixture file."""
    return read_value(Sidecars, sidecar_of(path)) if sidecar_of(path).is_file() else Sidecars()


def read_records(path: Path) -> Iterator[Record]:
    sidecars = read_sidecars(path).fixtures
    family = path.with_name(FAMILY_FILE)
    markers = read_value(_Family, family).markers if family.is_file() else ()
    for number, line in read_lines(path, MOST_RECORD_CHARACTERS):
        where = f"{path}:{number}"
        if not line.strip():
            continue
        indented = line.strip() in ("[", "{")
        if indented or not isinstance(data := parse_json(line, path, number), dict):
            raise FuzzcallError(f"{where}: not a fixture record. Write one JSON object on each line.")
        context = {"where": where, "sidecar": sidecars.get(str(data.get("id"))), "markers": markers}
        yield validated(Record, data | context, where)


def find_record(path: Path, id: str | None) -> Record:
    """With no id, the file's only record. An id may leave out its family."""
    wanted = id and id.strip().lower()
    found = [r for r in read_records(path) if not wanted or wanted in (r.id.lower(), r.id.partition("/")[2])]
    if not found:
        raise FuzzcallError(f"{path}: no record{f' has the id {id}' if id else ''}. Check the file and --id.")
    if len(found) > 1:
        raise FuzzcallError(
            f"{path}: {len(found)} records match. Choose one with --id, such as {found[0].id}."
        )
    return found[0]

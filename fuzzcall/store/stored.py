"""What can be replayed: the crashers and fixture records under some paths."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from fuzzcall.store import crashers
from fuzzcall.store.crashers import Crasher as Crasher
from fuzzcall.store.fixtures import read_records
from fuzzcall.store.records import Record
from fuzzcall.values.errors import FuzzcallError

Stored = Crasher | Record


def is_fixture_file(path: Path) -> bool:
    """A crasher's own fixture is left out, because the crasher says more."""
    return path.suffix.lower() == ".jsonl" and not crashers.is_crasher(path.parent)


def fixture_files_in(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if is_fixture_file(path) and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if crashers.is_crasher(path):
        return [path / crashers.FINDING]
    # A run's own crashers stay apart from those filed in a subfolder.
    findings = [folder / crashers.FINDING for folder in crashers.folders_in(path)]
    return [*(findings or sorted(path.rglob(crashers.FINDING))), *fixture_files_in(path)]


def gather(paths: Iterable[Path], damaged: crashers.Damaged | None = None) -> list[Stored]:
    """A file that two paths lead to is read once."""
    files = {file.resolve(): file for path in paths for file in _files(path)}.values()
    found: dict[str, Stored] = {}
    folders = [file.parent for file in files if crashers.is_crasher(file)]
    records = (record for file in files if not crashers.is_crasher(file) for record in read_records(file))
    items: Iterable[Stored] = chain(crashers.read(folders, damaged), records)
    for item in items:
        if (first := found.setdefault(item.id, item)) is not item:
            raise FuzzcallError(f"{item.where}: {first.where} has the id {item.id} too. Keep one of them.")
    return list(found.values())

"""What can be replayed: the crashers and fixture records under some paths."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fuzzcall.store import crashers
from fuzzcall.store.fixtures import read_records
from fuzzcall.store.records import Record
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Finding


@dataclass(frozen=True)
class Crasher:
    finding: Finding
    where: str

    @property
    def id(self) -> str:
        return self.finding.id

    @property
    def family(self) -> str:
        return self.finding.sample.setup.family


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
    findings = sorted(path.glob(f"*/{crashers.FINDING}")) or sorted(path.rglob(crashers.FINDING))
    return [*findings, *fixture_files_in(path)]


def _read(file: Path) -> Iterator[Stored]:
    if crashers.is_crasher(file):
        yield Crasher(crashers.load(file), str(file.parent))
    else:
        yield from read_records(file)


def gather(paths: Iterable[Path]) -> list[Stored]:
    """A file that two paths lead to is read once."""
    files = {file.resolve(): file for path in paths for file in _files(path)}
    found: dict[str, Stored] = {}
    for file in files.values():
        for item in _read(file):
            if (first := found.setdefault(item.id, item)) is not item:
                raise FuzzcallError(
                    f"{item.where}: {first.where} has the id {item.id} too. Keep one of them."
                )
    return list(found.values())

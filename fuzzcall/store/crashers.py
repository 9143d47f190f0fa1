"""The crashers folder: one folder for each finding, named by its id."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from fuzzcall.store.files import read_value, write_text, write_value
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Finding

FINDING = "finding.json"


def is_crasher(path: Path) -> bool:
    return path.name == FINDING or (path / FINDING).is_file()


def load(path: Path) -> Finding:
    """`path` is a crasher's folder or its finding.json."""
    return read_value(Finding, path if path.name == FINDING else path / FINDING)


def folders_in(root: Path) -> list[Path]:
    """The crashers directly inside a folder."""
    return sorted(file.parent for file in root.glob(f"*/{FINDING}"))


def load_all(root: Path) -> list[Finding]:
    """Most harmful first."""
    return sorted(map(load, folders_in(root)), key=lambda finding: finding.order)


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Held while a crasher is read and written back, so that two runs can share a folder."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(root / ".lock").acquire()
    except OSError as error:
        raise FuzzcallError(f"Cannot write to {root}: {error.strerror}. Choose another --out.") from error
    with lock:
        yield


def save(root: Path, finding: Finding, files: Mapping[str, str | None]) -> Path:
    """Writes a finding and the files derived from it. None removes a file that no longer applies."""
    folder = root / finding.id
    # First, because everything else can be derived from it again.
    write_value(folder / FINDING, finding)
    for name, text in files.items():
        if text is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_text(folder / name, text)
    return folder

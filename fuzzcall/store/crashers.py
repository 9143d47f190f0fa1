"""The crashers folder: one folder for each finding, named by its id."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from fuzzcall.store import private
from fuzzcall.store.files import read_value, refuse_link, write_text, write_value
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Finding
from fuzzcall.values.verdict import SYMPTOMS

FINDING, FIXED = "finding.json", "fixed.txt"
Damaged = Callable[[str], None]
"""Is told of each file that cannot be read. Without one, such a file raises."""

_OWN_ENTRIES = (".lock", ".writing-", private.POINTER, "campaign.sqlite", "report.html", "shrunk")
_OUT_OF_PYTEST = {
    "conftest.py": "# Keeps fuzzcall's regression tests out of your suite. Name one to run it.\n"
    'collect_ignore_glob = ["*.py"]\n',
    "__init__.py": "# Keeps the conftest.py beside this file from taking the place of your own.\n",
}


@dataclass(frozen=True)
class Crasher:
    finding: Finding
    where: str
    """Its folder."""

    @property
    def id(self) -> str:
        return self.finding.id

    @property
    def family(self) -> str:
        return self.finding.sample.setup.family


def is_crasher(path: Path) -> bool:
    return path.name == FINDING or (path / FINDING).is_file()


def load(path: Path) -> Finding:
    """`path` is a crasher's folder or its finding.json."""
    file = path if path.name == FINDING else path / FINDING
    finding = read_value(Finding, file)
    for sample in finding.samples:
        if sample.verdict.symptom not in SYMPTOMS or sample.verdict.mode not in sample.replies:
            raise FuzzcallError(f"{file}: a verdict has an unknown symptom, or no reply. Fix that field.")
    return finding


def folder_of(root: Path, finding: Finding) -> Path:
    """Where a finding that was saved in `root` is."""
    return ((finding.private and private.root_of(root)) or root) / finding.shared_id


def folders_in(root: Path) -> list[Path]:
    """The crashers directly inside a folder, and then its private ones."""
    roots = dict.fromkeys(filter(None, (root, private.root_of(root))))
    return [file.parent for each in roots for file in sorted(each.glob(f"*/{FINDING}")) if file.is_file()]


def read(folders: Iterable[Path], damaged: Damaged | None = None) -> list[Crasher]:
    """A finding that has both a shared and a private folder comes back whole."""
    found: list[Crasher] = []
    shared: dict[str, int] = {}
    for folder in folders:
        try:
            finding = load(folder)
        except FuzzcallError as error:
            if damaged is None:
                raise
            damaged(str(error))
            continue
        if not private.is_private(folder):
            shared[finding.id] = len(found)
        elif (at := shared.get(finding.id)) is not None:
            first = found[at].finding
            found[at] = Crasher(first.but(samples=(*first.samples, *finding.samples)), found[at].where)
            continue
        found.append(Crasher(finding, str(folder)))
    return found


def load_all(root: Path, damaged: Damaged | None = None) -> list[Finding]:
    """Most harmful first."""
    return sorted((each.finding for each in read(folders_in(root), damaged)), key=lambda each: each.order)


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Held while a crasher is read and written back, so that two runs can share a folder."""
    # The user's own --out may be a link, but a folder inside a crashers folder came with it.
    for folder in (root, root.parent):
        if folder.is_symlink() and any(folder.parent.glob(f"*/{FINDING}")):
            refuse_link(folder)
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(refuse_link(root / ".lock")).acquire()
    except OSError as error:
        raise FuzzcallError(f"Cannot write to {root}: {error.strerror}. Choose another --out.") from error
    with lock:
        yield


def save(root: Path, finding: Finding, files: Mapping[str, str | None]) -> Path:
    """Writes a finding and the files derived from it. None removes a file that no longer applies."""
    if finding.private:
        private.made_for(root)
    folder = refuse_link(folder_of(root, finding))
    # First, because everything else can be derived from it again.
    write_value(folder / FINDING, finding)
    for name, text in {**files, **({} if finding.fix else {FIXED: None})}.items():
        if text is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_text(folder / name, text)
            if name.endswith(".py"):
                _keep_out_of_pytest(folder.parent)
    return folder


def _keep_out_of_pytest(root: Path) -> None:
    """Every regression test has one name, which pytest refuses. A folder with other files is left alone."""
    if all(entry.name.startswith(_OWN_ENTRIES) or is_crasher(entry) for entry in root.iterdir()):
        for name, text in _OUT_OF_PYTEST.items():
            write_text(root / name, text)

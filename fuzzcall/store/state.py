"""Campaign state: each target's progress, in a SQLite file in the crashers folder.

What may not be shared is in a file of the same layout in the private folder, and the two are added up.
"""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fuzzcall.store import private
from fuzzcall.store.crashers import Damaged, locked
from fuzzcall.store.files import (
    DRAFTS,
    MOST_BYTES,
    UnknownVersionError,
    parse_json,
    refuse_link,
    set_aside,
    validated,
)
from fuzzcall.values.base import Value
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.progress import Progress

FILE = "campaign.sqlite"
_VERSION = 1
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG)


class TargetSummary(Value):
    engine: str
    version: str
    format: str
    parser: str
    cases: int
    parses: int
    arcs: int


class _DamageError(FuzzcallError):
    pass


@contextmanager
def _database(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{refuse_link(path).absolute().as_uri()}?mode={mode}"
    try:
        with closing(sqlite3.connect(address, timeout=60, uri=True)) as database, database:
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_BYTES)
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise UnknownVersionError(f"{path}: format version {version} is unknown. Upgrade fuzzcall.")
            yield database
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) in _DAMAGE:
            raise _DamageError(f"{path}: {error}.") from error
        raise FuzzcallError(
            f"{path}: {error}. Free some space, or delete the file: findings are kept apart from it."
        ) from error


def _rows(path: Path, damaged: Damaged | None, key: str | None = None) -> dict[str, Progress]:
    """Every row that can be read, or the one with this key."""
    rows: dict[str, Progress] = {}
    faults: list[FuzzcallError] = []
    try:
        if refuse_link(path).exists():
            # Not read-only, because SQLite must roll back what a killed run left half written.
            with _database(path, "rw") as database:
                query = "SELECT key, progress FROM targets WHERE key = coalesce(?, key)"
                has_table = database.execute("PRAGMA user_version").fetchone()[0]
                for name, text in database.execute(query, (key,)) if has_table else ():
                    try:
                        rows[name] = validated(Progress, parse_json(str(text), path), path)
                    except UnknownVersionError:
                        raise
                    except FuzzcallError:
                        faults.append(_DamageError(f"{path}: a target's progress is damaged."))
    except _DamageError as error:
        faults.append(error)
    if faults:
        if damaged is None:
            raise faults[0]
        damaged(str(faults[0]))
    return rows


def _put(path: Path, key: str, progress: Progress, scrub: bool = False) -> None:
    with _database(path, "rwc") as database:
        if not database.execute("PRAGMA user_version").fetchone()[0]:
            database.execute("CREATE TABLE IF NOT EXISTS targets (key TEXT PRIMARY KEY, progress TEXT)")
            database.execute(f"PRAGMA user_version = {_VERSION}")
        text = json.dumps(progress.model_dump(exclude_defaults=True), default=sorted)
        database.execute("INSERT OR REPLACE INTO targets VALUES (?, ?)", (key, text))
        if scrub:
            # Replaced rows stay in the file's free pages.
            database.commit()
            database.execute("VACUUM")


def _files(root: Path) -> list[Path]:
    return [each / FILE for each in dict.fromkeys(filter(None, (root, private.root_of(root))))]


def _added(shared: dict[str, Progress], hidden: dict[str, Progress] | None = None) -> dict[str, Progress]:
    return {key: row.plus(hidden[key]) if hidden and key in hidden else row for key, row in shared.items()}


def load(root: Path, damaged: Damaged | None = None) -> dict[str, Progress]:
    return _added(*(_rows(path, damaged) for path in _files(root)))


def resume(root: Path, damaged: Damaged | None = None) -> dict[str, Progress]:
    """Also shows that the folder can be written, and clears up after a killed run or a damaged file."""
    with locked(root):
        for draft in root.glob(f"*/{DRAFTS}*"):
            if not draft.parent.is_symlink():
                shutil.rmtree(draft, ignore_errors=True)
        return _added(*(_salvaged(path, damaged) for path in _files(root)))


def _salvaged(path: Path, damaged: Damaged | None) -> dict[str, Progress]:
    faults: list[str] = []
    rows = _rows(path, faults.append if damaged else None)
    if faults and damaged:
        damaged(f"{faults[0]} It is kept as {set_aside(path).name}, and what it lost is searched again.")
        for key, progress in rows.items():
            _put(path, key, progress)
    return rows


def update(root: Path, key: str, change: Callable[[Progress], Progress], own_tools: bool = False) -> None:
    """`own_tools` says that the target's cases are made from the user's tools."""
    with locked(root):
        stored = [_rows(path, None, key) for path in _files(root)]
        progress = change(_added(*stored).get(key, Progress()))
        if private.is_private(root):
            _put(root / FILE, key, progress)
            return
        shared, hidden = progress.split(own_tools)
        if hidden != Progress() or any(stored[1:]):
            _put(private.made_for(root) / FILE, key, hidden)
        was_exposed = key in stored[0] and stored[0][key].split(own_tools)[1] != Progress()
        _put(root / FILE, key, shared, scrub=was_exposed)


def summarise(progress: Progress) -> TargetSummary | None:
    """None for a target that has never been opened."""
    if (setup := progress.setup) is None:
        return None
    return TargetSummary(
        engine=setup.engine,
        version=setup.version,
        format=setup.format,
        parser=setup.tool_parser or setup.reasoning_parser or "",
        cases=progress.cases,
        parses=progress.parses,
        arcs=len(progress.arcs),
    )


def target_summaries(root: Path, damaged: Damaged | None = None) -> list[TargetSummary]:
    if damaged and (root / FILE).is_symlink():
        damaged(f"{root / FILE} is a link, which is not followed.")
        return []
    return [summary for progress in _rows(root / FILE, damaged).values() if (summary := summarise(progress))]

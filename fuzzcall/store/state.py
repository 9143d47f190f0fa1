"""Campaign state: each target's progress, in one SQLite file in the crashers folder."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fuzzcall.store.crashers import locked
from fuzzcall.store.files import DRAFTS, parse_json, validated
from fuzzcall.values.base import Value
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.progress import Progress

FILE = "campaign.sqlite"
_VERSION = 1


class TargetSummary(Value):
    engine: str
    version: str
    format: str
    parser: str
    cases: int
    parses: int
    arcs: int


@contextmanager
def _database(root: Path) -> Iterator[sqlite3.Connection]:
    path = root / FILE
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise FuzzcallError(f"{path}: format version {version} is unknown. Upgrade fuzzcall.")
            if version == 0:
                database.execute("CREATE TABLE IF NOT EXISTS targets (key TEXT PRIMARY KEY, progress TEXT)")
                database.execute(f"PRAGMA user_version = {_VERSION}")
            yield database
    except sqlite3.Error as error:
        raise FuzzcallError(
            f"{path}: {error}. Free some space, or delete the file: findings are kept apart from it."
        ) from error


def load(root: Path) -> dict[str, Progress]:
    if not (path := root / FILE).exists():
        return {}
    with _database(root) as database:
        rows = database.execute("SELECT key, progress FROM targets").fetchall()
    return {key: validated(Progress, parse_json(text, path), path) for key, text in rows}


def resume(root: Path) -> dict[str, Progress]:
    """Also shows that the folder can be written, and clears the drafts that a killed run left in it."""
    with locked(root):
        for draft in root.glob(f"*/{DRAFTS}*"):
            shutil.rmtree(draft, ignore_errors=True)
        return load(root)


def update(root: Path, key: str, change: Callable[[Progress], Progress]) -> None:
    path = root / FILE
    with locked(root), _database(root) as database:
        row = database.execute("SELECT progress FROM targets WHERE key = ?", (key,)).fetchone()
        progress = change(validated(Progress, parse_json(row[0], path), path) if row else Progress())
        text = json.dumps(progress.model_dump(exclude_defaults=True), default=sorted)
        database.execute("INSERT OR REPLACE INTO targets VALUES (?, ?)", (key, text))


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


def target_summaries(root: Path) -> list[TargetSummary]:
    return [summary for progress in load(root).values() if (summary := summarise(progress))]

"""An engine whose replies are kept on disk. It starts only when it is asked something new."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from fuzzcall.engines.interface import Endpoint, Engine, Parsers, Registry
from fuzzcall.families.format import Format
from fuzzcall.install.cache import keep_newest
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import UnsupportedError
from fuzzcall.values.exchange import FATAL, Job, Response
from fuzzcall.values.paths import DATA, cache_dir

_ENGINES_KEPT = 8


@cache
def _own_digest() -> str:
    """A reply also depends on how fuzzcall drives the engine and builds a format's folder."""
    package = Path(__file__).parents[1]
    files = [*package.glob("engines/**/*.*"), *package.glob("families/**/*.py"), *DATA.glob("profiles/*/*")]
    contents = (file.read_bytes() for file in sorted(files) if file.suffix != ".pyc")
    return hashlib.sha256(b"".join(contents)).hexdigest()


class _Shelf:
    """Whatever goes wrong with its file costs only the time to ask again."""

    def __init__(self, content: str) -> None:
        self._folder = (
            cache_dir() / "replies" / hashlib.sha256((content + _own_digest()).encode()).hexdigest()[:20]
        )
        self._database: sqlite3.Connection | None = None

    def _execute(self, statement: str, *values: bytes) -> Any:
        try:
            if self._database is None:
                self._folder.mkdir(parents=True, exist_ok=True)
                keep_newest(self._folder, _ENGINES_KEPT)
                file = self._folder / "replies.sqlite"
                self._database = sqlite3.connect(
                    file, timeout=30, isolation_level=None, check_same_thread=False
                )
                self._database.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
                    "CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, value BLOB)"
                )
            return self._database.execute(statement, values).fetchone()
        except (sqlite3.Error, OSError) as error:
            self.close()
            if type(error) is sqlite3.DatabaseError:  # The file is damaged, and not merely busy.
                for file in self._folder.iterdir():
                    file.unlink(missing_ok=True)
            return None

    def recall(self, key: object, make: Callable[[], JsonObject]) -> JsonObject:
        digest = hashlib.sha256(ascii(key).encode()).digest()
        if row := self._execute("SELECT value FROM replies WHERE key = ?", digest):
            with suppress(zlib.error, ValueError):
                return dict(json.loads(zlib.decompress(row[0])))
        value = make()
        self._execute(
            "INSERT OR REPLACE INTO replies VALUES (?, ?)",
            digest,
            zlib.compress(json.dumps(value).encode(), 1),
        )
        return value

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _stored(response: Response) -> JsonObject:
    # What an engine said before it hung would show how to make it hang.
    kept = Response(response.outcome) if response.outcome in FATAL else response
    return {field.name: getattr(kept, field.name) for field in fields(kept) if field.name != "arcs"}


@dataclass(frozen=True)
class _RememberedEndpoint:
    parsers: Parsers
    run: Callable[[Job], Response]


class RememberedEngine:
    traces = False

    def __init__(self, content: str, start: Callable[[], Engine]) -> None:
        """`content` is a digest of the engine. Whoever gives `start` also closes what it starts."""
        self._shelf, self._start = _Shelf(content), start
        facts = self._shelf.recall("facts", self._facts)
        self.name: str = facts["name"]
        self.version: str = facts["version"]
        self.groups_tokens: bool = facts["groups_tokens"]
        self._registry = Registry(**facts["registry"])

    @cached_property
    def _engine(self) -> Engine:
        return self._start()

    def _facts(self) -> JsonObject:
        facts = {name: getattr(self._engine, name) for name in ("name", "version", "groups_tokens")}
        return facts | {"registry": self._engine.registry().model_dump()}

    def registry(self) -> Registry:
        return self._registry

    def open(self, format: Format, parsers: Parsers) -> Endpoint:
        model = format.slug, format.folder.name, format.template_sha256, parsers

        @cache
        def real() -> Endpoint:
            return self._engine.open(format, parsers)

        def opened() -> JsonObject:
            try:
                return {"parsers": real().parsers.model_dump()}
            except UnsupportedError as error:
                return {"unsupported": str(error)}

        def run(job: Job) -> Response:
            asked = replace(job, cpu_limit=0.0, trace=False, watch=())
            return Response(**self._shelf.recall((model, asked), lambda: _stored(real().run(job))))

        facts = self._shelf.recall(model, opened)
        if "unsupported" in facts:
            raise UnsupportedError(facts["unsupported"])
        return _RememberedEndpoint(Parsers(**facts["parsers"]), run)

    def source_line(self, file: str, line: int) -> str:
        return ""

    def reset(self) -> None:
        pass

    def close(self) -> None:
        self._shelf.close()

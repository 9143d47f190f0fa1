"""Make a cached file or folder once, however many processes ask for it, and again if it is damaged."""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from fuzzcall.values.errors import FuzzcallError


def _manifest(target: Path) -> Path:
    return target.with_name(f".{target.name}.manifest")


def _record(content: Path, target: Path) -> None:
    """Notes the size, time and checksum of each file. `content` is the target, or is about to be."""
    files = [content] if content.is_file() else [f for f in content.rglob("*") if f.is_file()]
    facts = {
        str(file.relative_to(content)): (file.stat().st_size, file.stat().st_mtime_ns, _checksum(file))
        for file in files
        if "__pycache__" not in file.relative_to(content).parts
    }
    _manifest(target).write_text(json.dumps(facts), encoding="utf-8")


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())


def _is_unchanged(file: Path, size: int, time: int, checksum: int) -> bool:
    # A cache that CI restored has new times, and only then is a file read.
    found = file.stat()
    return found.st_size == size and (found.st_mtime_ns == time or _checksum(file) == checksum)


def is_whole(target: Path) -> bool:
    """What was cached without a manifest is taken as it is."""
    if not _manifest(target).exists():
        return target.exists()
    try:
        facts = json.loads(_manifest(target).read_text(encoding="utf-8"))
        return target.exists() and all(_is_unchanged(target / name, *each) for name, each in facts.items())
    except (OSError, ValueError):
        return False


def build_once(target: Path, build: Callable[[Path], object]) -> Path:
    """`build` writes a file or folder at the path that it is given, which then becomes `target`."""
    lock = target.with_name(f".{target.name}.lock")
    if is_whole(target):
        if not _manifest(target).exists():
            with suppress(OSError), FileLock(lock):  # The cache may be read-only.
                _record(target, target)
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            if not is_whole(target):
                with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
                    draft = Path(scratch, target.name)
                    build(draft)
                    if target.exists():
                        target.rename(Path(scratch, ".damaged"))
                    _record(draft, target)
                    draft.rename(target)
    except OSError as error:
        raise FuzzcallError(
            f"Cannot write {target}: {error.strerror or error}. Set FUZZCALL_CACHE to a writable folder."
        ) from error
    return target


def keep_newest(used: Path, count: int) -> None:
    """Marks an entry as just used, and removes those beside it that were used longest ago."""
    with suppress(OSError):
        os.utime(used)
        entries = (
            entry for entry in used.parent.iterdir() if entry.is_dir() and not entry.name.startswith(".")
        )
        for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[:-count]:
            shutil.rmtree(entry, ignore_errors=True)

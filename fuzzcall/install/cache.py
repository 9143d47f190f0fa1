"""Make a cached file or folder exactly once, however many processes ask for it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from fuzzcall.values.errors import FuzzcallError


def build_once(target: Path, build: Callable[[Path], object]) -> Path:
    """`build` writes a file or folder at the path that it is given, which then becomes `target`."""
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f".{target.name}.lock")):
            if not target.exists():
                with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
                    draft = Path(scratch, target.name)
                    build(draft)
                    draft.rename(target)
    except OSError as error:
        raise FuzzcallError(
            f"Cannot write {target}: {error.strerror or error}. Set FUZZCALL_CACHE to a writable folder."
        ) from error
    return target

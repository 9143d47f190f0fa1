"""The models that the user has named on this machine. A stored file may choose no other."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from fuzzcall.values.paths import cache_dir


def _mark(origin: str) -> Path:
    return cache_dir() / "named-models" / hashlib.sha256(os.fsencode(ascii(origin))).hexdigest()


def remember(origin: str) -> None:
    with suppress(OSError):  # With a read-only cache, the model must be named each time.
        _mark(origin).parent.mkdir(parents=True, exist_ok=True)
        _mark(origin).touch()


def was_named(origin: str) -> bool:
    return _mark(origin).exists()

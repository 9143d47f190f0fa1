"""Where fuzzcall keeps what it ships and what it caches."""

import os
import tomllib
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path

_PACKAGE = Path(__file__).parent.parent

# A wheel holds the top-level strategies/ folder inside the package.
DATA = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent / "strategies"


def cache_dir() -> Path:
    return Path(os.environ.get("FUZZCALL_CACHE") or user_cache_path("fuzzcall")).absolute()


def private_dir() -> Path:
    """Not in the cache, which CI services share between jobs and users delete."""
    return Path(os.environ.get("FUZZCALL_PRIVATE") or user_data_path("fuzzcall") / "private").absolute()


def shipped_toml(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8-sig"))

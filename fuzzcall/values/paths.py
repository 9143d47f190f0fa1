"""Where fuzzcall keeps what it ships and what it caches."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent.parent

# A wheel holds the top-level strategies/ folder inside the package.
DATA = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent / "strategies"


def cache_dir() -> Path:
    return Path(os.environ.get("FUZZCALL_CACHE") or user_cache_path("fuzzcall")).absolute()

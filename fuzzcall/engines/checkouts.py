"""Find an engine's package, and its version, in a source checkout."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

from fuzzcall.values.errors import FuzzcallError

_VERSION = re.compile(r"""^(?:__version__|version)\b.*?["'](\d+\.\d+[^"']*)["']""", re.MULTILINE)


def source_root(engine: str, checkout: Path) -> Path:
    """The folder that holds the engine's package. `checkout` may also be the package itself."""
    for root in (checkout, checkout / "python", checkout / "src"):
        if (root / engine / "__init__.py").is_file():
            return root
    if checkout.name == engine and (checkout / "__init__.py").is_file():
        return checkout.parent
    raise FuzzcallError(f"{checkout} holds no {engine} package: name the top folder of a {engine} checkout.")


def source_version(engine: str, root: Path) -> str | None:
    """The version that the source states, else its nearest tag."""
    for name in ("_version.py", "version.py", "__init__.py"):
        file = root / engine / name
        stated = _VERSION.search(file.read_text(encoding="utf-8-sig")) if file.is_file() else None
        # A build without tags calls itself 0.0.0 or 0.1.dev.
        if stated and not stated[1].startswith(("0.0.", "0.1.dev")):
            return stated[1]
    if (root / ".git").exists() or (root.name in ("python", "src") and (root.parent / ".git").exists()):
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--tags", "--abbrev=0", "--match=v[0-9]*"]
            tag = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
            return tag.strip().removeprefix("v")
    return None

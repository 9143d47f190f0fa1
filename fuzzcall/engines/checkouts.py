"""Find an engine's package, and its version, in a source checkout."""

import hashlib
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fuzzcall.values.errors import FuzzcallError

TAG = "tag.toml"
"""In a copy of a git revision, states the version that its tag would."""

_VERSION = re.compile(r"""^(?:__version__|version)\b.*?["'](\d+\.\d+[^"']*)["']""", re.MULTILINE)
_CODE_AND_DATA = (".py", ".json", ".jinja", ".j2", ".txt", ".yaml", ".yml", ".toml", ".lark")


@dataclass(frozen=True)
class Source:
    """The Python package that an engine runs."""

    root: Path
    package: str
    environment: str
    """Names the dependencies that it runs with."""

    def files(self) -> dict[str, Path]:
        """By their path below the root, without documents, binaries and what editors leave behind."""
        found = {}
        for folder, folders, names in os.walk(self.root / self.package):
            folders[:] = [name for name in folders if name != "__pycache__" and not name.startswith(".")]
            inside = os.path.relpath(folder, self.root)
            for name in names:
                if name.endswith(_CODE_AND_DATA) and not name.startswith("."):
                    found[f"{inside}/{name}"] = Path(folder, name)
        return {name: path for name, path in found.items() if path.is_file()}

    def digest(self) -> str:
        digest = hashlib.sha256(self.environment.encode())
        for name, path in sorted(self.files().items()):
            digest.update(os.fsencode(name) + hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()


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
    for file in (
        *(root / engine / name for name in ("_version.py", "version.py", "__init__.py")),
        root / TAG,
    ):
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

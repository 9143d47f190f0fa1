"""The private folder: what belongs to a crashers folder, and must not travel with it."""

import re
import secrets
from pathlib import Path

from fuzzcall.store.files import write_text
from fuzzcall.values.paths import private_dir

POINTER = ".private"
"""Holds the private folder's name, so that a crashers folder can be moved, or deleted to start afresh."""


def is_private(path: Path) -> bool:
    return path.resolve().is_relative_to(private_dir().resolve())


def root_of(root: Path) -> Path | None:
    """None while the crashers folder has nothing private."""
    if is_private(root):
        return root
    if not (root / POINTER).is_file():
        return None
    with (root / POINTER).open(encoding="utf-8-sig", errors="replace") as file:
        name = file.read(64).strip()
    return private_dir() / name if re.fullmatch("[0-9a-f]{16}", name) else None


def made_for(root: Path) -> Path:
    """Call it with the crashers folder locked."""
    if (folder := root_of(root)) is None:
        folder = private_dir() / secrets.token_hex(8)
        write_text(root / POINTER, folder.name + "\n")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder

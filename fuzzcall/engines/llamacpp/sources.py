"""The llama.cpp tree that the bridge is built from, and which of its files matter."""

import hashlib
import os
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

from fuzzcall.install.archives import fetch
from fuzzcall.install.cache import build_once
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.paths import cache_dir

DEFAULT_VERSION = "0.3.38"
INCLUDE_FOLDERS = ("common", "include", "ggml/include", "vendor", "tools/server", "tools/mtmd", "src")

# Nearly all parsing time is spent in these.
HOT_UNITS = (
    "common/peg-parser.cpp",
    "common/chat-peg-parser.cpp",
    "common/json.cpp",
    "common/jinja/runtime.cpp",
    "common/jinja/value.cpp",
    "common/chat.cpp",
    "src/llama-grammar.cpp",
)
_UNITS = (
    *HOT_UNITS,
    *(f"common/{name}.cpp" for name in ("chat*", "json*", "jinja/*", "parsers/*")),
    *(f"common/{name}.cpp" for name in ("common", "reasoning-budget", "sampling", "trie", "unicode")),
    *(f"tools/server/server-{name}.cpp" for name in ("chat", "common", "schema", "task")),
    *(f"src/llama-{name}.cpp" for name in ("arch", "grammar", "impl", "model-loader", "sampler", "vocab")),
    "src/unicode*.cpp",
    "ggml/src/gguf.cpp",
)
_VENDORED = "vendor/llama.cpp"
_UNPACKED = re.compile(rf"[^/]+/{_VENDORED}/((?:{'|'.join(INCLUDE_FOLDERS)}|ggml/src(?=/[^/]+$))/.+)")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Tree:
    root: Path
    version: str | None
    """The llama-cpp-python release that vendors it; None for a checkout."""

    def units(self) -> list[Path]:
        """The files to compile, the hot ones first."""
        found = (file for pattern in _UNITS for file in sorted(self.root.glob(pattern)))
        return [file.relative_to(self.root) for file in dict.fromkeys(found)]


def locate(source: str | None) -> Tree:
    """`source` is a pinned llama-cpp-python version or the path of a checkout."""
    source = source or DEFAULT_VERSION
    if re.fullmatch(r"\d+(\.\d+)+", source):
        sdist = fetch("llama-cpp-python", source)
        root = build_once(cache_dir() / "llamacpp" / source, lambda draft: _unpack(sdist, draft))
        return Tree(root, source)
    folder = Path(source).expanduser().resolve()
    for root in (folder, folder / _VENDORED):
        if (root / "common/chat.cpp").is_file():
            return Tree(root, None)
    raise FuzzcallError(
        f"llamacpp@{source} has no common/chat.cpp: name the root of a llama.cpp checkout, "
        f"or a llama-cpp-python version such as {DEFAULT_VERSION}."
    )


def _unpack(sdist: Path, target: Path) -> None:
    with tarfile.open(sdist, "r|gz") as archive:
        for entry in archive:
            if wanted := _UNPACKED.fullmatch(entry.name):
                archive.extract(entry.replace(name=wanted[1]), target, filter="data")


class Fingerprints:
    """Hashes a file together with every header of the tree that it may include.

    Asking the compiler would cost seconds on every start. This ignores `#if`, so it errs towards rebuilding.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders = [str(root / folder) for folder in INCLUDE_FOLDERS]
        self._scanned: dict[Path, tuple[bytes, list[Path]]] = {}

    def of(self, unit: Path) -> str:
        digest = hashlib.sha256()
        files = [self._root / unit]
        for file in files:
            content, headers = self._scan(file)
            digest.update(content)
            files.extend(header for header in headers if header not in files)
        return digest.hexdigest()

    def _scan(self, file: Path) -> tuple[bytes, list[Path]]:
        if file not in self._scanned:
            content = file.read_bytes()
            headers = (self._find(os.fsdecode(name), file.parent) for name in _INCLUDE.findall(content))
            self._scanned[file] = hashlib.sha256(content).digest(), [*filter(None, headers)]
        return self._scanned[file]

    def _find(self, name: str, beside: Path) -> Path | None:
        candidates = (Path(os.path.normpath(f"{folder}/{name}")) for folder in (beside, *self._folders))
        return next((file for file in candidates if file.is_file()), None)

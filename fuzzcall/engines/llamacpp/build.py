"""Compile the bridge against a llama.cpp tree. Objects are cached one by one, by content."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzzcall.engines.llamacpp.sources import HOT_UNITS, INCLUDE_FOLDERS, Fingerprints, Tree
from fuzzcall.install.cache import build_once, is_whole
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.paths import cache_dir

_BRIDGE = Path(__file__).parent / "bridge"
_COMPILE = (
    *(
        "-std=c++17",
        "-w",
        "-DNDEBUG",
        "-fPIC",
        "-fvisibility=hidden",
        "-ffunction-sections",
        "-fdata-sections",
    ),
    *(f"-I{folder}" for folder in INCLUDE_FOLDERS),
)
_LINK = ("-shared", "-pthread", "-Wl,--gc-sections")
_MAX_JOBS = 8


def find_compiler() -> list[str]:
    if sys.platform != "linux":
        raise FuzzcallError("The llamacpp engine builds only on Linux: run fuzzcall in a container or WSL.")
    command = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    for program in (command[0], "nm"):
        if not shutil.which(program):
            raise FuzzcallError(
                f"The llamacpp engine needs a C++17 compiler and binutils, but {program} was not found: "
                "install g++ or clang++, or set CXX."
            )
    return command


class Build:
    def __init__(self, compiler: Sequence[str], tree: Tree) -> None:
        self._compiler = compiler
        self._root = tree.root
        self._cache = cache_dir() / "llamacpp"
        toolchain = self._run([*compiler, "--version"], "ask the compiler's version")
        fingerprints = Fingerprints(tree.root)
        units = {unit: fingerprints.of(unit) for unit in tree.units()}
        self.sources_digest = _digest(*units.values())
        self._contents = units | {unit: fingerprints.of(unit) for unit in sorted(_BRIDGE.glob("*.cpp"))}
        self._objects = {
            unit: self._cache / "objects" / f"{unit.stem}-{_digest(toolchain, *self._flags(unit), content)}.o"
            for unit, content in self._contents.items()
        }

    def library(self, notify: Callable[[str], object]) -> Path:
        """The shared library, built unless it is cached."""

        def build(draft: Path) -> None:
            missing = [unit for unit, file in self._objects.items() if not is_whole(file)]
            notify(f"Building llama.cpp's chat code: {len(missing)} of {len(self._objects)} files to compile")
            with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MAX_JOBS)) as pool:
                list(pool.map(self._compile, missing))
            self._link(draft)

        name = _digest(*_LINK, *(file.name for file in self._objects.values()))
        return build_once(self._cache / f"bridge-{name}.so", build)

    def _flags(self, unit: Path) -> list[str]:
        return [*self._compiler, *_COMPILE, "-O1" if str(unit) in HOT_UNITS else "-O0"]

    def _compile(self, unit: Path) -> None:
        def build(draft: Path) -> None:
            self._run([*self._flags(unit), "-c", unit, "-o", draft], f"compile {unit.name}")
            # Otherwise the new code would be cached under the old code's name.
            if Fingerprints(self._root).of(unit) != self._contents[unit]:
                raise FuzzcallError(f"{self._root / unit} or a header changed during the build: run again.")

        build_once(self._objects[unit], build)

    def _link(self, target: Path) -> None:
        """Link twice: the first pass shows which functions of the left-out inference code need a trap."""
        # The linker keeps the first copy of an inline function, so the optimised objects lead.
        link: list[str | Path] = [*self._compiler, *_LINK, *self._objects.values(), "-o", target]
        self._run(link, "link")
        listing = self._run(
            ["nm", "--dynamic", "--undefined-only", "--with-symbol-versions", target], "list symbols"
        )
        symbols = map(str.split, listing.splitlines())
        # What the system's libraries provide has a version.
        missing = [name for kind, name in symbols if kind == "U" and "@" not in name]
        traps = target.with_name("traps.cpp")
        traps.write_text(
            "void fuzzcall_trap(const char *);\n"
            + "".join(f'extern "C" void {name}() {{ fuzzcall_trap("{name}"); }}\n' for name in missing),
            encoding="utf-8",
        )
        self._run([*link, *_COMPILE, traps], "link")

    def _run(self, command: Sequence[str | Path], step: str) -> str:
        done = subprocess.run(command, cwd=self._root, capture_output=True, text=True, errors="replace")
        if done.returncode:
            lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
            cause = next((line for line in lines if "error" in line), lines[-1])
            raise FuzzcallError(
                f"Cannot {step} for llama.cpp in {self._root} ({cause.strip()}): fix that, "
                "or use a tree close to a supported version (see docs/llamacpp.md)."
            )
        return done.stdout


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:20]

"""Places in an engine's code: sites and arcs."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any


@dataclass(frozen=True)
class Code:
    root: str
    traced: tuple[str, ...]

    def relative(self, path: str) -> str | None:
        """None for a file that is not the engine's."""
        root = self.root.rstrip(os.sep) + os.sep
        if not self.root or not path.startswith(root):
            return None
        return path.removeprefix(root)

    def site(self, stack: Iterable[tuple[str, str]]) -> str:
        """The innermost parser function, or else engine function, of files and functions, outermost first."""
        sites = [
            f"{file}:{function}"
            for path, function in stack
            # Comprehensions have frames of their own only before Python 3.12.
            if (file := self.relative(path)) and not function.startswith("<")
        ]
        in_parsers = [site for site in sites if site.startswith(self.traced)]
        return (in_parsers or sites or [""])[-1]

    def site_of(self, frames: Iterable[FrameType]) -> str:
        return self.site((frame.f_code.co_filename, frame.f_code.co_name) for frame in frames)


class Tracer:
    """Records arcs in the traced files. Any other function costs one dictionary lookup a call."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._files: dict[str, str] = {}
        self._arcs: set[tuple[str, int, int]] = set()

    def start(self) -> None:
        files, add = self._files, self._arcs.add

        def on_call(frame: FrameType, event: str, arg: object) -> Any:
            path = frame.f_code.co_filename
            try:
                file = files[path]
            except KeyError:
                file = files[path] = self._traced_name(path)
            return _line_tracer(file, frame.f_lineno, add) if file else None

        sys.settrace(on_call)

    def watch(self, functions: Iterable[tuple[str, str]]) -> None:
        """Records these functions alone, each named by its file and qualified name, wherever they are."""
        watched: dict[str, tuple[str, set[str]]] = {}
        for file, name in functions:
            watched.setdefault(str(Path(self._code.root, file)), (file, set()))[1].add(name)
        add = self._arcs.add

        def on_call(frame: FrameType, event: str, arg: object) -> Any:
            code = frame.f_code
            if code.co_filename not in watched:
                return None
            file, names = watched[code.co_filename]
            own = code.co_qualname.partition(".<")[0] in names
            return _line_tracer(file, frame.f_lineno, add) if own else None

        sys.settrace(on_call)

    def stop(self) -> frozenset[tuple[str, int, int]]:
        sys.settrace(None)
        arcs = frozenset(self._arcs)
        self._arcs.clear()
        return arcs

    def _traced_name(self, path: str) -> str:
        file = self._code.relative(path) or ""
        return file if file.startswith(self._code.traced) else ""


def _line_tracer(file: str, last: int, add: Any) -> Any:
    def on_line(frame: FrameType, event: str, arg: object) -> None:
        nonlocal last
        if event == "line":
            line = frame.f_lineno
            add((file, last, line))
            last = line

    return on_line

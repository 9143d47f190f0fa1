"""Where results leave the program. Neither a closed stream nor an early error may leave CI with a pass."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from fuzzcall.cli.settings import configured
from fuzzcall.values.errors import FuzzcallError


class _Outlet(io.FileIO):
    """Drops what nobody reads, so that the command goes on to its files and its own exit code."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def open_streams() -> None:
    for name, number in (("stdout", 1), ("stderr", 2)):
        if (stream := getattr(sys, name)) is None:
            # Otherwise the next file to be opened would take the closed stream's number.
            os.dup2(os.open(os.devnull, os.O_WRONLY), number)
            os.set_inheritable(number, True)
        outlet = io.BufferedWriter(_Outlet(number, "w", closefd=False))
        encoding = stream and stream.encoding
        setattr(sys, name, io.TextIOWrapper(outlet, encoding, "backslashreplace", line_buffering=True))


def requested_junit(arguments: Sequence[str]) -> Path | None:
    """Read without the parser of flags, which gives nothing when any other flag is wrong."""
    if not arguments or arguments[0] not in ("run", "replay") or "--help" in arguments:
        return None
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    named = [value for flag, value in pairwise(words) if flag == "--junit"]
    path = named[-1] if named else configured("junit") if arguments[0] == "run" else None
    return Path(path) if path else None


def spoil_junit(path: Path | None, message: str) -> None:
    """Puts one error in place of whatever the file said."""
    if path:
        from fuzzcall.report.junit import error_cases, write_junit

        with suppress(FuzzcallError):  # The command reports this itself, once it has results to write.
            write_junit(path, error_cases([message]))

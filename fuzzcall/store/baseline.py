"""A baseline: the failures that a project already knows of."""

from pathlib import Path
from typing import Literal

from fuzzcall.store.files import read_value, write_value
from fuzzcall.values.base import Value
from fuzzcall.values.case import Case
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim
from fuzzcall.values.verdict import Verdict


class Known(Value):
    title: str = ""
    engine: str = ""
    aim: Aim | None = None
    case: Case | None = None
    """With `aim`, lets a later run tell a fixed finding from one that it merely did not hit."""
    verdict: Verdict | None = None
    ways: tuple[Verdict, ...] = ()
    """Every way in which `replay` saw it fail."""


class Baseline(Value):
    version: Literal[1] = 1
    known: dict[str, Known] = {}
    """By finding id; for a replayed fixture, by `ENGINE:FIXTURE_ID`."""


def load(path: Path | None, updating: bool) -> Baseline:
    if path is None and updating:
        raise FuzzcallError("--update-baseline needs --baseline FILE.")
    if path is None or (updating and not path.exists()):
        return Baseline()
    if not path.exists():
        raise FuzzcallError(f"--baseline {path}: no such file. Write it with --update-baseline.")
    return read_value(Baseline, path)


def save(path: Path, known: dict[str, Known]) -> None:
    write_value(path, Baseline(known=dict(sorted(known.items()))))

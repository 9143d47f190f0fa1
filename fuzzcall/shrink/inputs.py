"""What `fuzzcall shrink` is given, as the cases that it may stand for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fuzzcall.families.catalog import load_aimed
from fuzzcall.families.format import Format
from fuzzcall.store import crashers
from fuzzcall.store.files import read_text
from fuzzcall.store.fixtures import find_record
from fuzzcall.store.imported import format_of, imported_case
from fuzzcall.store.tools import declared_tools
from fuzzcall.store.trust import trusted_aim
from fuzzcall.values.case import Case, Raw, RawCase, Request, Tool
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim
from fuzzcall.values.verdict import Verdict

MOST_PASTED_BYTES = 256 << 10


@dataclass(frozen=True)
class Suspect:
    """A case that is said to fail."""

    aim: Aim
    case: Case
    verdict: Verdict | None = None
    """How, if that is known."""
    after: tuple[Case, ...] = ()


@dataclass(frozen=True)
class Given:
    """The input and the flags beside it."""

    path: Path
    id: str | None
    tools: str | None
    engines: Sequence[str]
    plugin: Path | None
    names_format: bool
    aims: Callable[[list[str]], list[Aim]]
    """The targets that the flags name; its argument stands in for `--family` where that is missing."""


def suspects(given: Given, notify: Callable[[str], None]) -> list[Suspect]:
    path = given.path
    if not path.exists():
        raise FuzzcallError(f"{path}: no such file or folder. Check the path.")
    if crashers.is_crasher(path):
        return _of_crasher(given)
    if path.is_dir():
        raise FuzzcallError(f"{path}: not a crasher. Name one finding's folder.")
    if path.suffix.lower() in (".jsonl", ".json"):
        record = find_record(path, given.id)
        if record.sidecar and not given.names_format:
            aims = _stored_aims(record.sidecar.aim, given)
        else:
            aims = given.aims([] if given.names_format else [format_of(record).slug])
        after = record.sidecar.after if record.sidecar else ()
        return [Suspect(aim, imported_case(record, load_aimed(aim)), after=after) for aim in aims]
    if not (given.names_format and given.tools):
        raise FuzzcallError(f"{path}: raw output needs --family (or --model), and its request's --tools.")
    tools = declared_tools(given.tools, notify)
    return [Suspect(aim, case) for aim in given.aims([]) for case in _pasted(path, load_aimed(aim), tools)]


def _stored_aims(aim: Aim, given: Given) -> list[Aim]:
    return [trusted_aim(aim, engine, given.plugin) for engine in list[str | None](given.engines) or [None]]


def _of_crasher(given: Given) -> list[Suspect]:
    sample = crashers.load(given.path).sample
    aims = given.aims([]) if given.names_format else _stored_aims(sample.setup.aim, given)
    return [Suspect(aim, sample.case, sample.verdict, sample.after) for aim in aims]


def _pasted(path: Path, format: Format, tools: Sequence[Tool]) -> Iterator[Case]:
    """Editors add blank lines and logs keep the stop token: neither is the model's output."""
    text, stop_token = read_text(path, MOST_PASTED_BYTES).rstrip("\n"), None
    for token in format.stop_tokens:
        if text.endswith(token):
            text, stop_token = text.removesuffix(token), token
    if not text.strip():
        raise FuzzcallError(f"{path}: the file is empty. Paste the model's raw output into it.")
    for output in dict.fromkeys((text.lstrip("\n"), text)):
        yield RawCase(request=Request(tools=tuple(tools)), raw=Raw(text=output, stop_token=stop_token))

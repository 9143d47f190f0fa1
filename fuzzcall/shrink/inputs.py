"""What `fuzzcall shrink` is given, as the cases that it may stand for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fuzzcall.families.catalog import for_served_name, load_aimed
from fuzzcall.families.syntax import NO_SYNTAX
from fuzzcall.shrink.raw import best_formats_first, raw_cases
from fuzzcall.store import crashers
from fuzzcall.store.chat import answer_in
from fuzzcall.store.documents import read_documents
from fuzzcall.store.files import read_text
from fuzzcall.store.fixtures import find_record
from fuzzcall.store.imported import format_of, imported_case
from fuzzcall.store.tools import MOST_BYTES, read_request
from fuzzcall.store.trust import trusted_aim
from fuzzcall.strategies.feature import Subject
from fuzzcall.values.case import Case, Message, RenderedCase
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
    pasted: bool = False
    private: bool = False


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
    expect: Path | None = None
    cut: bool = False


def suspects(given: Given, notify: Callable[[str], None]) -> list[Suspect]:
    path = given.path
    if not path.exists():
        raise FuzzcallError(f"{path}: no such file or folder. Check the path.")
    # Some formats write a call as plain JSON, which people then save under that suffix.
    is_json = path.suffix.lower() in (".jsonl", ".json")
    may_be_raw = path.is_file() and not crashers.is_crasher(path)
    if may_be_raw and (not is_json or (given.tools and '"raw_output"' not in read_text(path))):
        return _pasted(given, notify)
    if given.expect or given.cut:
        raise FuzzcallError(f"{path}: --expect and --cut are for a file of raw output. Leave them out.")
    if crashers.is_crasher(path):
        return _of_crasher(given)
    if path.is_dir():
        raise FuzzcallError(f"{path}: not a crasher. Name one finding's folder.")
    record = find_record(path, given.id)
    if record.sidecar and not given.names_format:
        aims = _stored_aims(record.sidecar.aim, given)
    else:
        aims = given.aims([] if given.names_format else [format_of(record).slug])
    after = record.sidecar.after if record.sidecar else ()
    return [Suspect(aim, imported_case(record, load_aimed(aim)), after=after) for aim in aims]


def _stored_aims(aim: Aim, given: Given) -> list[Aim]:
    return [trusted_aim(aim, engine, given.plugin) for engine in list[str | None](given.engines) or [None]]


def _of_crasher(given: Given) -> list[Suspect]:
    sample = crashers.load(given.path).sample
    aims = given.aims([]) if given.names_format else _stored_aims(sample.setup.aim, given)
    return [Suspect(aim, sample.case, sample.verdict, sample.after, private=sample.private) for aim in aims]


def _expected(path: Path, text: str, cut: bool) -> tuple[Message, bool]:
    """The answer, and whether the output was cut."""
    damage: list[str] = []
    documents = read_documents(path, MOST_BYTES, damage.append)
    if damage or len(documents) != 1:
        raise FuzzcallError(damage[0] if damage else f"{path}: not one assistant message. Write just one.")
    message, says_cut = answer_in(documents[0][1], str(path))
    subject = Subject(RenderedCase(message=message), NO_SYNTAX)
    payloads = (*(call.name for call in message.calls), *subject.prose, *subject.keys, *subject.strings)
    for word in re.findall(r"[A-Za-z]+", " ".join(payloads)) if not (cut or says_cut) else ():
        # A slip in the answer would be reported as the engine's.
        if word not in text:
            raise FuzzcallError(f"{path}: it holds {word!r}, which the output does not. Fix the answer.")
    return message, cut or says_cut


def _pasted(given: Given, notify: Callable[[str], None]) -> list[Suspect]:
    path = given.path
    if not given.tools:
        raise FuzzcallError(f"{path}: raw output needs --family (or --model), and its request's --tools.")
    # Editors add blank lines.
    if not (text := read_text(path, MOST_PASTED_BYTES).rstrip("\n")).strip():
        raise FuzzcallError(f"{path}: the file is empty. Paste the model's raw output into it.")
    asked = read_request(given.tools, notify)
    served = [profile.slug for profile in for_served_name(asked.model or "")]
    if not (given.names_format or served):
        unknown = f", since no format is known for the model {asked.model}" if asked.model else ""
        raise FuzzcallError(f"{path}: raw output needs --family (or --model){unknown}.")
    aims = given.aims(served)
    aims = [aim for aim in aims if aim.format in served] or aims
    message, cut = _expected(given.expect, text, given.cut) if given.expect else (None, given.cut)
    return [
        Suspect(aim, case.but(message=message), pasted=True)
        for aim in best_formats_first(aims, text)
        for case in raw_cases(load_aimed(aim), asked, text, cut)
    ]

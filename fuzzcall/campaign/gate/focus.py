"""Following a diff: which formats may run the changed code, the likeliest first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from fuzzcall.campaign.gate.change import Change, change_in, differing_files
from fuzzcall.engines import specs
from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.parser_choice import choose_parsers
from fuzzcall.engines.worker_engine import WorkerEngine
from fuzzcall.families import catalog
from fuzzcall.families.profile import Profile
from fuzzcall.trials.target import Targets
from fuzzcall.values.errors import BrokenEngineError, UnsupportedError
from fuzzcall.values.finding import Aim

_MOST_FILES_FOLLOWED = 60
_FORMATS_FOR_COMMON_CODE = 3
"""Code that treats all formats alike runs on one of them if it runs at all."""


@dataclass(frozen=True)
class Focus:
    aims: tuple[Aim, ...]
    """None, when the change touches nothing that a chat request can reach."""
    change: Change | None = None
    """None when the diff is not followed. Every case then runs on both sides."""
    note: str = ""


def _profile(aim: Aim) -> Profile:
    return catalog.select([aim.format])[0]


def _parsers(engine: WorkerEngine, aim: Aim) -> Parsers | None:
    try:
        return choose_parsers(engine, _profile(aim), Parsers())
    except UnsupportedError:
        return None


def _varied_first(parsers: dict[Aim, Parsers], context: str) -> list[Aim]:
    """Formats that the changed code mentions lead. Then come the most used parsers, once each."""
    uses, turns, order = Counter(each.tool for each in parsers.values()), Counter[object](), {}
    for aim, own in sorted(parsers.items(), key=lambda pair: not pair[1].reasoning):
        profile = _profile(aim)
        names = (own.tool, own.reasoning, profile.family.replace("-", "_"), profile.name, profile.model_type)
        mentioned = any(name and len(name) > 4 and name != "openai" and name in context for name in names)
        order[aim] = not mentioned, turns[own.tool], -uses[own.tool]
        turns[own.tool] += 1
    return sorted(order, key=order.__getitem__)


def _choose(engine: WorkerEngine, aims: Sequence[Aim], change: Change) -> list[Aim]:
    names_used = cache(engine.names_used)

    def reach(own: Parsers) -> set[tuple[str, str]] | None:
        used = [
            names_used(role, name)
            for role, name in (("tool", own.tool), ("reasoning", own.reasoning))
            if name
        ]
        return None if None in used else {name for names in used for name in names or ()}

    chosen = {aim: _parsers(engine, aim) for aim in aims}
    parsers = {aim: own for aim, own in chosen.items() if own}
    ordered = _varied_first(parsers, change.context)
    changed = {name for name in change.names if name[0].startswith(engine.per_format)}
    common = ordered[:_FORMATS_FOR_COMMON_CODE] if change.names - changed else []
    if not changed:
        # What is set up on import can change any reply.
        return ordered if change.at_import else common
    reached = {aim: reach(parsers[aim]) for aim in ordered}
    files = {file for file, _ in changed}
    by_name = [aim for aim in ordered if changed & (reached[aim] or set())]
    by_file = [aim for aim in ordered if files & {file for file, _ in reached[aim] or ()}]
    claimed = {name for names in reached.values() for name in names or ()}
    # An import or a deletion names nothing, and bears on whoever uses its file.
    whole_files = {file for file, name in changed if (file, name) not in claimed} & {
        file for file, _ in claimed
    }
    if not (unclaimed := {name for name in changed - claimed if name[0] not in whole_files}):
        return list(dict.fromkeys([*by_name, *(by_file if whole_files else ()), *common]))
    registry = engine.registry()
    others = [("tool", name) for name in registry.tool] + [("reasoning", name) for name in registry.reasoning]
    of_other_parsers = {file for role, name in others for file, _ in names_used(role, name) or ()}
    broken = [aim for aim in ordered if reached[aim] is None]
    if {file for file, _ in unclaimed} <= of_other_parsers:
        return list(dict.fromkeys([*broken, *by_name, *by_file, *common]))
    lost = [aim for aim, own in chosen.items() if own is None and engine.name in _profile(aim).parsers]
    return list(dict.fromkeys([*broken, *lost, *by_name, *by_file, *ordered]))


def _in_use(engine: WorkerEngine, files: Sequence[str]) -> list[str]:
    loaded = engine.loaded_files()
    folders = {PurePosixPath(file).parent for file in loaded}
    return [
        file
        for file in files
        if file in loaded
        or file.startswith(engine.per_format)
        or (not file.endswith(".py") and PurePosixPath(file).parent in folders)
    ]


def _open_one(targets: Targets, aims: Sequence[Aim]) -> None:
    """Much of an engine is imported only when a format is first set up."""
    for aim in aims:
        try:
            targets.open(aim)
            return
        except (UnsupportedError, BrokenEngineError):
            continue


def follow(targets: Targets, aims: tuple[Aim, ...], base: Aim, choose: bool) -> Focus:
    """With `choose`, keeps only the aims that may run the change."""
    spec, plugin = aims[0].engine, aims[0].plugin
    old, new = specs.source_of(base.engine), specs.source_of(spec)
    if not (old and new and old.environment == new.environment and base.plugin == plugin):
        content = specs.content_of(spec)
        same = choose and content and content == specs.content_of(base.engine) and base.plugin == plugin
        return Focus((), Change()) if same else Focus(aims)
    files = differing_files(old, new)
    if len(files) <= _MOST_FILES_FOLLOWED and not change_in(files, old, new):
        return Focus((), Change()) if choose else Focus(aims, note="The code is the same on both sides.")
    engine = targets.engine(spec, plugin)
    assert isinstance(engine, WorkerEngine)
    if len(_in_use(engine, files)) < len(files):
        _open_one(targets, aims)
        files = _in_use(engine, files)
    if len(files) > _MOST_FILES_FOLLOWED:
        return Focus(aims, note=f"{len(files)} files differ, which is too many to follow line by line.")
    if not (change := change_in(files, old, new)):
        return Focus((), change) if choose else Focus(aims, note="No file that the engine loads has changed.")
    return Focus(tuple(_choose(engine, aims, change)) if choose else aims, change)

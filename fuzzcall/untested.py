"""No pass on what was not tested: one rule for `run`, `replay` and the pytest plugin."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fuzzcall.campaign.run import Summary
from fuzzcall.engines import specs
from fuzzcall.families import catalog
from fuzzcall.replay.result import Result
from fuzzcall.store.baseline import Known
from fuzzcall.values.finding import family_of


@dataclass(frozen=True)
class _Attempt:
    """What became of one target of a run, or of one replayed item."""

    spec: str
    engine: str
    format: str
    state: Literal["tested", "unsupported", "not reached"]
    reason: str = ""
    required: bool = False
    """Whether an engine that is being edited must read it, given that it once did."""
    found_here: bool = False
    in_baseline: bool = False
    subject: str = ""
    """What the baseline knows it by."""

    @property
    def has_named_parser(self) -> bool:
        return any(
            profile.slug == self.format and (choice := profile.parsers.get(self.engine)) and choice.tool
            for profile in catalog.profiles()
        )


def _of_asked(attempts: Sequence[_Attempt], asked: Sequence[str]) -> Iterator[tuple[str, list[_Attempt]]]:
    """For each family or format that was asked for, its attempts on each engine."""
    for name in dict.fromkeys(each.strip().casefold() for each in asked):
        meant = {name, *(profile.slug for profile in catalog.for_model(name))}
        own = [each for each in attempts if meant & {each.format, family_of(each.format)}]
        for spec in dict.fromkeys(each.spec for each in own):
            yield name, [each for each in own if each.spec == spec]


def _lost(attempts: Sequence[_Attempt], asked: Sequence[str]) -> list[str]:
    """What should have been tested, and is unsupported."""
    tested = [each for each in attempts if each.state == "tested"]
    read = {name for each in tested for name in (each.format, family_of(each.format))}
    why: dict[_Attempt, str] = {}
    for name, own in _of_asked(attempts, asked):
        belongs_to_another = name in read and not any(each.has_named_parser for each in own)
        if all(each.state == "unsupported" for each in own) and not belongs_to_another:
            why[own[0]] = f"{name} was asked for"
    read_later: set[tuple[str, str]] = set()
    for each in reversed(attempts):
        if each.state == "tested":
            read_later.add((each.engine, each.subject))
        # An older version, named first for comparison, may well lack a parser.
        elif each.state == "unsupported" and (each.engine, each.subject) not in read_later:
            if each.in_baseline:
                why.setdefault(each, f"{each.format} is in the baseline")
            elif (
                each.required
                and not specs.is_release(each.spec)
                and (each.found_here or each.has_named_parser)
            ):
                why.setdefault(each, f"{each.engine} is known to read {each.format}")
    lines = (f"{cause}, but was not tested on {each.spec}. {each.reason}" for each, cause in why.items())
    return sorted(set(lines))


def _unreached(attempts: Sequence[_Attempt], asked: Sequence[str]) -> Iterator[str]:
    states = [each.state for each in attempts]
    if (missed := states.count("not reached")) > states.count("tested"):
        yield f"{missed} of {len(states)} targets were never reached. Give a larger budget, or a --family."
        return
    for name, own in _of_asked(attempts, asked):
        if {each.state for each in own} - {"unsupported"} == {"not reached"}:
            yield f"{name} was never reached on {own[0].spec}. Give a larger budget."


def with_run_gaps(
    summary: Summary, asked: Sequence[str], known: Mapping[str, Known], may_skip: bool
) -> Summary:
    """The summary, with an error for whatever the run should have tested and did not.

    `may_skip` allows targets that were never reached: a short run that found something has done its job.
    """
    listed = {(entry.engine, entry.aim.format) for entry in known.values() if entry.aim}
    tested = {progress.setup.aim for progress in summary.progress if progress.setup}
    attempts = [
        _Attempt(
            spec=aim.engine,
            engine=engine,
            format=aim.format,
            state="tested"
            if aim in tested
            else "unsupported"
            if aim in summary.unsupported
            else "not reached",
            reason=summary.unsupported.get(aim, ""),
            required=bool(asked),
            in_baseline=(engine, aim.format) in listed,
            subject=aim.format,
        )
        for aim, engine in summary.engines.items()
        if aim in tested or aim in summary.unsupported or aim in summary.not_reached
    ]
    unreached = () if may_skip or summary.interrupted else _unreached(attempts, asked)
    return replace(summary, errors=[*summary.errors, *_lost(attempts, asked), *unreached])


def replay_gaps(results: Sequence[Result], asked: Sequence[str], known: Collection[str]) -> list[str]:
    """An error for whatever a replay should have tested and did not."""
    attempts = [
        _Attempt(
            spec=result.spec,
            engine=result.engine,
            format=result.format or result.family,
            state="tested" if result.tested else "unsupported",
            reason="" if result.tested else result.judgement.reason,
            required=result.setup is None,
            found_here=result.found_here,
            in_baseline=result.baseline_key in known,
            subject=result.id,
        )
        for result in results
        if result.status != "error"
    ]
    return _lost(attempts, asked)


NOTHING_REPLAYED = "Nothing was tested. Choose an engine that reads these formats."

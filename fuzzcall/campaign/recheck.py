"""After the search: which findings are fixed, against a baseline or from one version to another."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TypeVar

from fuzzcall.campaign.ledger import Ledger
from fuzzcall.campaign.tasks import Question, recheck
from fuzzcall.store import crashers, private
from fuzzcall.store.baseline import Known
from fuzzcall.values.finding import PRIVATE_TITLE, Aim, Finding, opaque

_Key = TypeVar("_Key")


def _ask(lanes: Sequence[Executor], asked: Mapping[_Key, tuple[Aim, Question]]) -> dict[_Key, bool | None]:
    keys: dict[Aim, list[_Key]] = {}
    for key, (aim, _) in asked.items():
        keys.setdefault(aim, []).append(key)
    futures = {
        aim: lanes[turn % len(lanes)].submit(recheck, aim, [asked[key][1] for key in own])
        for turn, (aim, own) in enumerate(keys.items())
    }
    answers: dict[_Key, bool | None] = dict.fromkeys(asked)
    for aim, future in futures.items():
        # A lane that is lost now must not cost a night's summary.
        if not future.exception():
            answers.update(zip(keys[aim], future.result(), strict=True))
    return answers


def versions_of(ledger: Ledger) -> dict[str, dict[str, str]]:
    """For each engine's name, its specs and their versions, in the order that the user gave."""
    versions: dict[str, dict[str, str]] = {}
    for aim in ledger.aims:
        if setup := ledger.accounts[aim].now.setup:
            versions.setdefault(setup.engine, {})[aim.engine] = setup.version
    for specs in versions.values():
        if len(set(specs.values())) < len(specs):
            # Two checkouts can state one version.
            specs.update({spec: f"{version} ({spec})" for spec, version in specs.items()})
    return versions


def compare_versions(ledger: Ledger, lanes: Sequence[Executor]) -> None:
    """Runs each finding on every other version of its engine: a search may simply have missed it there."""
    versions, asked = versions_of(ledger), {}
    for finding in ledger.findings.values():
        sample = finding.sample
        for spec in versions[finding.engine].keys() - {sample.setup.aim.engine} if not sample.after else ():
            asked[finding.id, spec] = sample.setup.aim.but(engine=spec), (sample.case, sample.verdict)
    answers = _ask(lanes, asked)
    for id in dict.fromkeys(id for id, _ in asked):
        finding = ledger.findings[id]
        fails = {name: answers.get((id, spec), True) for spec, name in versions[finding.engine].items()}
        fails_on = tuple(version for version, answer in fails.items() if answer)
        passes_on = tuple(version for version, answer in fails.items() if answer is False)
        ledger.amend(finding.but(fails_on=fails_on, passes_on=passes_on))


def fixed_since(baseline: Mapping[str, Known], ledger: Ledger, lanes: Sequence[Executor]) -> list[str]:
    """The baseline's findings whose case now passes. One that the run cannot try is not called fixed."""
    versions, asked = versions_of(ledger), {}
    found = {*ledger.findings, *map(opaque, ledger.findings)}
    for id, known in baseline.items():
        if known.aim and known.case and id not in found and known.engine in versions:
            newest = list(versions[known.engine])[-1]
            for aim in ledger.aims:
                if (aim.engine, aim.format, aim.tool_parser) == (
                    newest,
                    known.aim.format,
                    known.aim.tool_parser,
                ):
                    asked[id] = aim, (known.case, known.verdict)
    return [id for id, fails in _ask(lanes, asked).items() if fails is False]


def _known(finding: Finding) -> Known:
    sample, known = (
        finding.sample,
        Known(title=finding.title, engine=finding.engine, aim=finding.sample.setup.aim),
    )
    # Without its earlier requests, such a case would always look fixed.
    return known if sample.after else known.but(case=sample.case, verdict=sample.verdict)


def with_private_cases(baseline: Mapping[str, Known], out: Path) -> dict[str, Known]:
    """A private entry has no case, but the machine that found it still does."""
    root = private.root_of(out)
    stored = crashers.load_all(root, lambda _: None) if root and baseline else []
    return {**baseline, **{f.shared_id: _known(f) for f in stored if f.private and f.shared_id in baseline}}


def _shared(id: str, known: Known, is_private: bool) -> tuple[str, Known]:
    if is_private or (known.verdict and known.verdict.area == "time"):
        return opaque(id), Known(title=PRIVATE_TITLE, engine=known.engine, aim=known.aim)
    return id, known


def updated_baseline(
    baseline: Mapping[str, Known], findings: Sequence[Finding], fixed: Sequence[str]
) -> dict[str, Known]:
    """An entry leaves only once it is seen to be fixed: a short run misses most of what a long one found."""
    found = [_shared(f.id, _known(f), f.private) for f in findings if not f.is_in(baseline)]
    return dict([*found, *(_shared(id, known, False) for id, known in baseline.items() if id not in fixed)])

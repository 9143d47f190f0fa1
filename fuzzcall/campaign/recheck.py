"""After the search: which of a baseline's findings are fixed."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path

from fuzzcall.campaign.ledger import Ledger
from fuzzcall.campaign.tasks import Question, recheck
from fuzzcall.store import crashers, private
from fuzzcall.store.baseline import Known
from fuzzcall.values.finding import PRIVATE_TITLE, Aim, Finding, Fix, opaque


def fixed_since(baseline: Mapping[str, Known], ledger: Ledger, lanes: Sequence[Executor]) -> dict[str, Fix]:
    """The baseline's findings whose case now passes. One that the run cannot try is left out."""
    found = {*ledger.findings, *map(opaque, ledger.findings)}
    # Of two versions of an engine, the later one counts.
    tested = {
        (account.engine, account.aim.format, account.aim.tool_parser): account.aim
        for account in ledger.accounts.values()
    }
    asked: dict[Aim, dict[str, Question]] = {}
    for id, known in baseline.items():
        aim = known.aim and tested.get((known.engine, known.aim.format, known.aim.tool_parser))
        if aim and known.case and known.verdict and id not in found:
            asked.setdefault(aim, {})[id] = known.case, known.verdict
    futures = [
        (own, lanes[turn % len(lanes)].submit(recheck, aim, list(own.values())))
        for turn, (aim, own) in enumerate(asked.items())
    ]
    # A lane that is lost now must not cost a night's summary.
    answers = (zip(own, future.result(), strict=True) for own, future in futures if not future.exception())
    return {id: fix for pairs in answers for id, fix in pairs if fix}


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

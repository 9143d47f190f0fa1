"""An item that used to fail and now passes: how far it is fixed, and marking its crasher so."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fuzzcall.replay.result import Result
from fuzzcall.store import fixes
from fuzzcall.store.baseline import Known
from fuzzcall.store.imported import imported_case
from fuzzcall.store.stored import Crasher, Stored
from fuzzcall.triage.neighbours import fix_of
from fuzzcall.trials.target import Target, Targets
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Fix, opaque
from fuzzcall.values.verdict import FAILING, Verdict


def _is_older(version: str, other: str) -> bool:
    first, second = (
        tuple(map(int, re.findall(r"\d+", each.partition("+")[0])[:3])) for each in (version, other)
    )
    return len(first) == len(second) == 3 and first < second


class Fixes:
    def __init__(self, targets: Targets, known: Mapping[str, Known]) -> None:
        self._targets = targets
        self._failed: dict[str, tuple[Verdict, ...]] = {key: entry.ways for key, entry in known.items()}

    def of(self, target: Target, item: Stored, result: Result) -> Fix | None:
        key, judgement = result.baseline_key, result.judgement
        if not result.tested:
            return None
        own = item if isinstance(item, Crasher) and item.finding.engine == result.engine else None
        if judgement.class_ in FAILING or (own and result.status == "fail"):
            self._failed[key] = judgement.ways
            if own and own.finding.fix and own.finding.fix.on == result.label:
                self._mark(own, None)
            return None
        if own:
            return self._of_crasher(target, own)
        ways = self._failed.get(key, self._failed.get(opaque(key)))
        # Only a harvested record is known to be shrunk, so that its features are its trigger.
        if ways is None or not (isinstance(item, Crasher) or item.sidecar):
            return None
        case = item.finding.sample.case if isinstance(item, Crasher) else imported_case(item, target.format)
        return fix_of(self._targets, target, case, next(iter(ways), None))

    def _of_crasher(self, target: Target, crasher: Crasher) -> Fix | None:
        finding, sample = crasher.finding, crasher.finding.sample
        # A release from before the bug has fixed nothing.
        if _is_older(target.engine.version, sample.setup.version):
            return None
        regressed = bool(finding.passes_on)
        fix = fix_of(self._targets, target, sample.case, sample.verdict, finding.trigger, regressed)
        if fix.remains and sample.own_tools:
            fix = fix.but(remains=fix.remains.but(own_tools=True))
        self._mark(crasher, fix)
        return fix

    def _mark(self, crasher: Crasher, fix: Fix | None) -> None:
        with suppress(FuzzcallError):  # A folder that cannot be written can still be replayed.
            fixes.mark(Path(crasher.where), fix)

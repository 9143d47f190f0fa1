"""The known causes, and the one matcher that tells whether a failing trial shows one."""

import hashlib
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fuzzcall.families import catalog
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.features import features_of
from fuzzcall.strategies.rewrite import message_of
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import trigger_of, without
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import RawCase
from fuzzcall.values.finding import Aim
from tests.ground_truth import KNOWN_BUGS, aim_of, failing_case

HALVES = ("tuning", "held-out")
_CLEAR = [record for record in KNOWN_BUGS if record["tier"] == "clear"]
_LABELS = tomllib.loads(Path(__file__).with_name("triggers.toml").read_text(encoding="utf-8"))
_INCIDENTAL = {"thinking_switch", "markers_as_text"}


@dataclass(frozen=True)
class Sign:
    """What one record of a cause looks like when it fails."""

    symptoms: frozenset[str]
    trigger: tuple[str, ...]
    reasons: bool

    def shown_by(self, target: Target, trial: Trial) -> bool:
        if not {each.name for each in features_of(trial.case, trial.output.syntax)} >= set(self.trigger):
            return False
        failures = [Failure(target, trial, v) for v in trial.failures if v.symptom in self.symptoms]
        if not self.trigger:
            # With nothing to remove, only the kind of message tells it from other causes.
            alike = trial.output.well_formed and bool(message_of(trial.case).reasoning) == self.reasons
            return alike and bool(failures)
        return any(all(_needs(failure, name) for name in self.trigger) for failure in failures)


def _needs(failure: Failure, feature: str) -> bool:
    """Only the symptom must go, so that a second bug in a large case does not hide the first."""
    wanted = failure.verdict.symptom, failure.verdict.mode
    return any(
        wanted not in {(verdict.symptom, verdict.mode) for verdict in trial.failures}
        for trial in without(failure, feature)
    )


@dataclass(frozen=True)
class KnownCause:
    id: str
    aim: Aim
    """Fixes the parser, and the newest version on which it fails."""
    signs: tuple[Sign, ...]

    def matches(self, target: Target, trial: Trial) -> bool:
        return target.setup.aim == self.aim and any(sign.shown_by(target, trial) for sign in self.signs)


def half_of(cause_id: str) -> str:
    return HALVES[hashlib.sha256(cause_id.encode()).digest()[0] % 2]


def _sign(target: Target, record: JsonObject) -> Sign | None:
    if record["kind"] == "time":
        # Running it would take minutes, and there is nothing to shrink.
        case = failing_case(record, target.format)
        names = (each.name for each in features_of(case, syntax_of(target.format)))
        return Sign(frozenset({"superlinear"}), tuple(n for n in names if n.startswith("long_")), False)
    trial = run_trial(target, failing_case(record, target.format))
    if not trial.failures:
        return None
    symptoms, reasons = {v.symptom for v in trial.failures}, bool(message_of(trial.case).reasoning)
    if isinstance(trial.case, RawCase):
        label = _LABELS.get(record["id"])
        return Sign(frozenset(symptoms), tuple(label["trigger"]), reasons) if label else None
    shrunk = Shrinker(Failure(target, trial, trial.failures[0])).shrink()
    needed = trigger_of(shrunk)
    # Where the stop token arrives is only one more way to group tokens.
    incidental = _INCIDENTAL | {"stop_with_last"} if "grouped_tokens" in needed else _INCIDENTAL
    trigger = tuple(name for name in needed if name not in incidental)
    return Sign(frozenset(symptoms | {v.symptom for v in shrunk.trial.failures}), trigger, reasons)


def known_cause(targets: Targets, cause_id: str) -> KnownCause | None:
    """On the target of its first record. None when that format has no template."""
    records = [record for record in _CLEAR if record["cause_id"] == cause_id]
    aims = [aim_of(record, record["fails_on"][-1]) for record in records]
    if not catalog.select([aims[0].format])[0].renders:
        return None
    target = targets.open(aims[0])
    signs = (_sign(target, record) for record, aim in zip(records, aims, strict=True) if aim == aims[0])
    format = _LABELS.get(records[0]["id"], {}).get("format", aims[0].format)
    return KnownCause(cause_id, aims[0].but(format=format), tuple(filter(None, signs)))


def known_causes(targets: Targets, halves: Sequence[str]) -> list[KnownCause]:
    ids = dict.fromkeys(record["cause_id"] for record in _CLEAR if half_of(record["cause_id"]) in halves)
    return [cause for cause_id in ids if (cause := known_cause(targets, cause_id))]

"""Rates with intervals, and what changed between two results."""

from collections.abc import Iterable, Iterator, Sequence
from math import sqrt
from statistics import NormalDist

from fuzzcall.probe.result import Attempt, Condition, Rate, Rates, Result
from fuzzcall.values.errors import FuzzcallError

NAMES = {
    "trigger_f1": "trigger F1",
    "name_validity": "name validity",
    "schema_validity": "schema validity",
    "error_recovery": "error recovery",
    "judged": "judged",
}
_Z = NormalDist().inv_cdf(0.975)


def share(outcomes: Iterable[bool | None]) -> Rate | None:
    """With Wilson's interval."""
    known = [outcome for outcome in outcomes if outcome is not None]
    if not (count := len(known)):
        return None
    hits = sum(known)
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    radius = _Z * sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    low, high = centre - radius if hits else 0.0, centre + radius if hits < count else 1.0
    return Rate(value=hits / count, low=low, high=high, count=count)


def f1(pairs: Iterable[tuple[bool, bool]]) -> Rate | None:
    """F1 is 2s / (1 + s), where s is the share of hits among all pairs but the true negatives."""
    both = share(wanted and got for wanted, got in pairs if wanted or got)
    if both is None:
        return None
    value, low, high = (2 * each / (1 + each) for each in (both.value, both.low, both.high))
    return Rate(value=value, low=low, high=high, count=both.count)


def rates_of(attempts: Sequence[Attempt], condition: Condition) -> Rates:
    # Conditions share their prompts, so pooling them would narrow the intervals falsely.
    made = [attempt for attempt in attempts if attempt.condition == condition]
    return Rates(
        condition=condition,
        trigger_f1=f1((a.should_call, a.called) for a in made if a.should_call is not None),
        name_validity=share(attempt.names_valid for attempt in made),
        schema_validity=share(attempt.schemas_valid for attempt in made),
        error_recovery=share(attempt.recovered for attempt in made),
        judged=share(not attempt.unjudged for attempt in made),
    )


def require_comparable(old: Result, new: Result, where: object) -> None:
    """`new` may still lack its attempts."""
    differences = {
        "other prompts: use the same --prompts, --seed, --tools and --samples": old.prompts_sha256
        != new.prompts_sha256,
        "another --reference: use the same one": old.reference_sha256 != new.reference_sha256,
        "another --temperature: use the same one": [each.condition for each in old.rates]
        != [each.condition for each in new.rates],
    }
    for difference, found in differences.items():
        if found:
            raise FuzzcallError(f"{where} was measured with {difference}.")


def regressions(old: Result, new: Result) -> Iterator[str]:
    """Rates whose interval now lies wholly below the old one, and new kinds of protocol fault."""
    for before, after in zip(old.rates, new.rates, strict=True):
        for field, name in NAMES.items():
            was, now = getattr(before, field), getattr(after, field)
            if was and now and now.high < was.low:
                yield f"{name} fell from {was.value:.2f} to {now.value:.2f} at {after.condition}"
    for fault in sorted(_faults(new) - _faults(old)):
        yield f"the protocol fault {fault} is new"


def _faults(result: Result) -> set[str]:
    return {fault for attempt in result.attempts for fault in attempt.faults}


def require_measured(result: Result, where: object) -> None:
    if not any(not attempt.unjudged for attempt in result.attempts):
        cause = result.attempts[0].unjudged if result.attempts else f"stopped by {result.stopped}"
        raise FuzzcallError(f"{where}: no reply could be judged ({cause}).")


def require_complete(result: Result, where: object) -> None:
    """Fewer replies give wider intervals, which would let a regression pass."""
    require_measured(result, where)
    if result.stopped:
        raise FuzzcallError(
            f"{where} was stopped early by {result.stopped}, so it gates nothing. Probe again."
        )

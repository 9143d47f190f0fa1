"""Telling a known cause from a new one, at the price of a parse or two."""

from collections.abc import Callable, Iterator, Sequence

from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.features import FEATURES, features_of
from fuzzcall.triage.failure import Failure, alike
from fuzzcall.trials.trial import Trial
from fuzzcall.values.case import RawCase, RenderedCase
from fuzzcall.values.progress import Cause
from fuzzcall.values.verdict import APART

_OF_LENGTH = {"long_value", "long_text", "reasoning"}


def without(failure: Failure, feature: str) -> Iterator[Trial]:
    """The failure's case, run with a feature taken out in each way that the format allows."""
    for case in FEATURES[feature].removals(Subject(failure.case, failure.trial.output.syntax)):
        if case != failure.case and (trial := failure.retry(case)):
            yield trial


def trigger_of(failure: Failure) -> tuple[str, ...]:
    """The features of a shrunk case, less those that the format forces or that only make it shorter."""
    case, syntax = failure.case, failure.trial.output.syntax
    subject, features = Subject(case, syntax), features_of(case, syntax)
    if failure.verdict.symptom == "superlinear":
        # It is not shrunk, so whatever else it holds is there by chance.
        features = [feature for feature in features if feature.name in _OF_LENGTH]
    return tuple(
        feature.name
        for feature in features
        if feature.tier != "structure" or any(map(failure.prepare, feature.removals(subject)))
        if feature.weight or not any(map(failure.shown_by, without(failure, feature.name)))
    )


def _is_sharp(cause: Cause) -> bool:
    rendered = isinstance(cause.case, RenderedCase)
    return rendered and bool(cause.trigger) and FEATURES[cause.trigger[0]].tier == "sharp"


def _may_explain(cause: Cause, failure: Failure, present: set[str]) -> bool:
    if not present.issuperset(cause.trigger):
        return False
    if APART & {cause.verdict.area, failure.verdict.area}:
        return alike(cause.verdict.but(class_=failure.verdict.class_), failure.verdict)
    if _is_sharp(cause) and failure.verdict.area != "time" and cause.verdict.class_ == failure.verdict.class_:
        return True
    # What goes wrong in well-formed output also goes wrong beside a deviation.
    verdict = failure.verdict.but(class_="bug") if cause.verdict.class_ == "bug" else failure.verdict
    return failure.verdict.mode in cause.modes and alike(cause.verdict, verdict)


def _passes_once_plainer(failure: Failure) -> bool:
    """A target that misreads a plain call may read others well, and those can fail in other ways."""
    features = features_of(failure.case, failure.trial.output.syntax)
    trials = (trial for each in features if each.tier != "structure" for trial in without(failure, each.name))
    return any(not trial.failures for trial in trials)


def apart_from(causes: Sequence[Cause], failure: Failure) -> Callable[[Failure], bool]:
    """What a shrunk case must keep to, so that it does not slip into a known fault of the plain call."""
    plain_fails = any(not cause.trigger and alike(cause.verdict, failure.verdict) for cause in causes)
    return _passes_once_plainer if plain_fails and _passes_once_plainer(failure) else lambda _: True


def does_new_harm(failure: Failure, cause: Cause, causes: Sequence[Cause]) -> bool:
    """A sharp feature is one finding whatever it does, so its first sample may show the least of it."""
    verdict = failure.verdict
    if (
        verdict.area in APART
        or not _is_sharp(cause)
        or verdict.class_ != cause.verdict.class_
        or verdict != failure.trial.verdicts[0]
    ):
        return False
    shown = (each.verdict for each in causes if each.finding == cause.finding)
    return all(verdict.rank < each.rank for each in shown if each.area == verdict.area)


def attribute(failure: Failure, causes: Sequence[Cause]) -> Cause | Failure:
    """The known cause of a failure, or what still fails once the known triggers are out of it."""
    causes = [cause for cause in causes if type(cause.case) is type(failure.case)]
    if isinstance(failure.case, RawCase):
        # No feature can be taken out of raw output, so only the way in which it fails is left to go by.
        return next((cause for cause in causes if cause.verdict.same_way(failure.verdict)), failure)
    for cause in sorted(causes, key=lambda cause: len(cause.trigger)):
        present = {feature.name for feature in features_of(failure.case, failure.trial.output.syntax)}
        if not _may_explain(cause, failure, present):
            continue
        if not cause.trigger and _passes_once_plainer(failure):
            continue
        if not cause.trigger:
            return cause
        trials = list(without(failure, cause.trigger[0]))
        behind = next(filter(None, map(failure.shown_by, trials)), None)
        if behind is None and trials:
            return cause
        failure = behind or failure
    return failure

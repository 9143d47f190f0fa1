"""Whether a finding is fixed: its own case passes, and so do others with the same trigger."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import get_args

from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.feature import Subject, Tier
from fuzzcall.strategies.features import FEATURES, features_of
from fuzzcall.strategies.generate import fit
from fuzzcall.strategies.variations import Neighbour, neighbours_of
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import without
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.case import Case, RenderedCase
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.finding import Fix, Sample
from fuzzcall.values.verdict import Verdict

_MOST_OTHER_FORMATS = 4


def _same_parser(targets: Targets, target: Target) -> Iterator[Target]:
    """The other formats that the target's tool parser reads."""
    aim, setup = target.setup.aim, target.setup
    choices = ((profile, profile.parsers.get(setup.engine)) for profile in catalog.profiles())
    slugs = [p.slug for p, own in choices if own and setup.tool_parser in own.tool and p.renders]
    for slug in [slug for slug in slugs if slug != aim.format and not aim.model][:_MOST_OTHER_FORMATS]:
        with suppress(UnsupportedError):
            yield targets.open(aim.but(format=slug))


def _telling(trigger: Sequence[str]) -> str | None:
    return min(trigger, key=lambda name: get_args(Tier).index(FEATURES[name].tier), default=None)


class _Neighbourhood:
    def __init__(self, verdict: Verdict | None, trigger: Sequence[str], marker: object) -> None:
        self._verdict, self._trigger, self._marker = verdict, set(trigger), marker
        self._telling = _telling(trigger)

    def _counts(self, verdict: Verdict) -> bool:
        """A marker or a deviation derails a parser in many ways, and any other trigger in one."""
        if self._verdict is None or (self._telling and FEATURES[self._telling].tier == "sharp"):
            return verdict.symptom != "not_served"  # Nothing says that a neighbour ever was.
        return verdict.symptom == self._verdict.symptom

    def _fails(self, trial: Trial) -> bool:
        return any(map(self._counts, trial.failures))

    def _has_the_trigger(self, subject: Subject) -> bool:
        if self._marker and self._telling and FEATURES[self._telling].present(subject) != self._marker:
            return False
        return all(FEATURES[name].present(subject) for name in self._trigger)

    def _is_down_to_the_trigger(self, failure: Failure, neighbour: Neighbour) -> bool:
        """A neighbour can also fail for the way in which it was varied, which is another bug."""
        if neighbour.control and (control := failure.retry(neighbour.control)) and self._fails(control):
            return False
        return self._telling is None or any(
            not self._fails(trial) for trial in without(failure, self._telling)
        )

    def first_failing(self, target: Target, neighbours: Iterator[Neighbour]) -> Sample | None:
        for neighbour in neighbours:
            with suppress(DiscardError):
                output = produce(target.format, neighbour.case)
                if not self._has_the_trigger(Subject(neighbour.case, output.syntax)):
                    continue
                trial = run_trial(target, neighbour.case, output, times_growth=False)
                for verdict in filter(self._counts, trial.failures):
                    if self._is_down_to_the_trigger(Failure(target, trial, verdict), neighbour):
                        return trial.sample(target, verdict)
        return None


def fix_of(
    targets: Targets,
    target: Target,
    case: Case,
    verdict: Verdict | None,
    trigger: Sequence[str] | None = None,
    regressed: bool = False,
) -> Fix:
    """For a case that no longer fails as it did. Without a `trigger`, all its features are taken for one.

    A regression is about the marker that it quotes: other markers may have failed all along.
    """
    if trigger is None:
        features = features_of(case, produce(target.format, case).syntax)
        trigger = [each.name for each in features if each.weight]
    trigger, rendered = [name for name in trigger if name in FEATURES], isinstance(case, RenderedCase)
    telling = _telling(trigger) if regressed and rendered else None
    marker = telling and FEATURES[telling].present(Subject(case, syntax_of(target.format)))
    near = _Neighbourhood(verdict, trigger if rendered else (), marker if isinstance(marker, str) else None)
    remains = near.first_failing(target, neighbours_of(target.format, target.shapes, case, trigger))
    others = _same_parser(targets, target) if rendered else iter(())
    while remains is None and (other := next(others, None)):
        remains = near.first_failing(
            other, neighbours_of(other.format, (), fit(Random(0), case, other.shapes), trigger)
        )
    return Fix(on=f"{target.engine.name} {target.engine.version}", remains=remains)

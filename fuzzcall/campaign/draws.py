"""The cases that a round tries, in order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from random import Random

from fuzzcall.campaign.plan import Round
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.features import FEATURES
from fuzzcall.strategies.generate import EDITED_SHARE, WEIGHTS, draw_case, draw_edited_case
from fuzzcall.trials.target import Target
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.progress import Cause

_STEERED_SHARE = 0.9
_MUTATED_SHARE = 0.2
_CASES_PER_MIX = 40


class Draws:
    """`causes`, `kept` and `unjudged` are the round's own, and grow while it draws."""

    def __init__(
        self,
        rng: Random,
        target: Target,
        round: Round,
        causes: Sequence[Cause],
        kept: Sequence[Case],
        unjudged: Counter[str],
    ) -> None:
        self._rng, self._target, self._round = rng, target, round
        self._causes, self._kept, self._unjudged = causes, kept, unjudged
        self._syntax = syntax_of(target.format)

    def __iter__(self) -> Iterator[Case | None]:
        """None stands for a case that was discarded."""
        while True:
            weights = self._mix()
            for _ in range(_CASES_PER_MIX):
                try:
                    yield self._steered(weights)
                except DiscardError as discard:
                    self._unjudged[f"discarded: {discard}"] += 1
                    yield None

    def _mix(self) -> Mapping[str, float]:
        """Leaving twists out lets the others meet each other more often."""
        if "mix" not in self._round.tactics.devices or not self._round.number:
            return WEIGHTS
        return {name: weight * self._rng.choice((0.05, 1, 1, 3)) for name, weight in WEIGHTS.items()}

    def _steered(self, weights: Mapping[str, float]) -> Case:
        case = self._draw(weights)
        while "steering" in self._round.tactics.devices and self._has_known_trigger(case):
            if self._rng.random() > _STEERED_SHARE:
                break
            case = self._draw(weights)
        return case

    def _draw(self, weights: Mapping[str, float]) -> Case:
        rng, target, toolbox = self._rng, self._target, self._round.tactics.toolbox
        if rng.random() < EDITED_SHARE:
            return draw_edited_case(rng, target.format, self._syntax, target.shapes, toolbox)
        parent = rng.choice(self._kept) if self._kept and rng.random() < _MUTATED_SHARE else None
        return draw_case(rng, self._syntax, target.shapes, toolbox, weights, parent)

    def _has_known_trigger(self, case: Case) -> bool:
        subject = Subject(case, self._syntax)
        return any(
            all(FEATURES[name].present(subject) for name in trigger)
            for trigger in {cause.trigger for cause in self._causes}
            if trigger
        )

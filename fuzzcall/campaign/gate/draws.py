"""The cases of a gate's round. Those that no feedback steers are the same in every run, and so are cached."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

from fuzzcall.campaign.plan import Round
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.generate import EDITED_SHARE, WEIGHTS, draw_case, draw_edited_case
from fuzzcall.strategies.rewrite import with_delivery
from fuzzcall.trials.target import Target
from fuzzcall.values.case import Case, RenderedCase
from fuzzcall.values.errors import DiscardError

_STEERED_SHARE = 0.4
# A change is as likely to break a rare kind of case as a common one.
_FLATTENED = {name: weight**0.5 for name, weight in WEIGHTS.items()}


def _fresh(rng: Random, target: Target, round: Round) -> Case:
    syntax, toolbox = syntax_of(target.format), round.tactics.toolbox
    if rng.random() < EDITED_SHARE:
        return draw_edited_case(rng, target.format, syntax, target.shapes, toolbox)
    return draw_case(rng, syntax, target.shapes, toolbox, _FLATTENED)


def _near(rng: Random, target: Target, round: Round, parent: Case) -> Case:
    if rng.random() < 0.5:
        parent = with_delivery(parent, cut=None, splits=None)
    return draw_case(rng, syntax_of(target.format), target.shapes, round.tactics.toolbox, _FLATTENED, parent)


def gate_cases(target: Target, round: Round, kept: Sequence[Case]) -> Iterator[tuple[Case, Random]]:
    """Each with the source of its deliveries. `kept` came near the change, and grows meanwhile."""
    seeds, steering = Random(round.seed), Random(f"{round.seed}/steering")
    while True:
        with suppress(DiscardError):
            parents = [case for case in kept if isinstance(case, RenderedCase)]
            if parents and steering.random() < _STEERED_SHARE:
                yield _near(steering, target, round, steering.choice(parents)), steering
            else:
                rng = Random(seeds.getrandbits(64))
                yield _fresh(rng, target, round), rng

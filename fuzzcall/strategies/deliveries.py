"""Drawing the ways in which an output's tokens arrive."""

from collections.abc import Iterator
from random import Random

from fuzzcall.families.output import Output
from fuzzcall.values.case import Delivery

# The share of outputs that get every two-way split, or every truncation point.
_SWEEPS = 0.004
_LONGEST_SWEEP = 80


def random_splits(rng: Random, count: int) -> tuple[int, ...]:
    largest, splits, position = rng.choice((2, 4, 8, 16)), [], 0
    while (position := position + rng.randint(1, largest)) < count:
        splits.append(position)
    return tuple(splits)


def _near_marker(rng: Random, output: Output) -> int:
    """A token position, most often close to an added token: that is where parsers change state."""
    added = set(output.format.added_tokens.values())
    markers = [position for position, token in enumerate(output.ids) if token in added]
    if markers and rng.random() < 0.6:
        return max(rng.choice(markers) + rng.randint(-1, 2), 0)
    return rng.randrange(len(output.ids))


def _grouped(rng: Random, output: Output) -> tuple[int, ...]:
    count, style = len(output.ids), rng.random()
    if style < 0.25:
        return ()
    if style < 0.5:
        return (_near_marker(rng, output),)
    if style < 0.7:
        joined = _near_marker(rng, output)
        return tuple(position for position in range(1, count) if not joined <= position <= joined + 1)
    return random_splits(rng, count)


def deliveries(rng: Random, output: Output, first: Delivery, groups_tokens: bool) -> Iterator[Delivery]:
    """Several deliveries of one output, which then share its render and its unstreamed reply."""
    count = len(output.ids)
    with_last = groups_tokens and rng.random() < 0.3
    yield first.but(stop_with_last=with_last and rng.random() < 0.5)
    if not output.well_formed:
        return
    if groups_tokens and rng.random() < 0.6:
        yield first.but(splits=_grouped(rng, output), stop_with_last=with_last)
    if count > 1 and rng.random() < 0.2:
        yield first.but(cut=rng.randrange(1, count))
    if count <= _LONGEST_SWEEP and rng.random() < _SWEEPS:
        yield from (first.but(cut=cut) for cut in range(1, count))
    if count <= _LONGEST_SWEEP and groups_tokens and rng.random() < _SWEEPS:
        yield from (first.but(splits=(split,)) for split in range(1, count))

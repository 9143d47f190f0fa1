"""Cases as a campaign draws them, from a fixed seed."""

from random import Random

from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.generate import EDITED_SHARE, draw_case, draw_edited_case
from fuzzcall.values.errors import DiscardError


def drawn(slug, count):
    """Each case with its output, or None for one that was discarded."""
    rng, format = Random(0), catalog.load(slug)
    syntax = syntax_of(format)
    for _ in range(count):
        try:
            if rng.random() < EDITED_SHARE:
                case = draw_edited_case(rng, format, syntax, syntax.shapes)
            else:
                case = draw_case(rng, syntax, syntax.shapes)
            yield case, produce(format, case)
        except DiscardError:
            yield None

"""The tour: one small case for each marker, delivery, cut and deviation that a format has.

Drawing at random would meet them all too, but only after meeting most of them many times.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

from fuzzcall.families.format import Format
from fuzzcall.families.layout import lay_out
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import Shape, Syntax
from fuzzcall.strategies.deviations import common_edits
from fuzzcall.strategies.generate import PLAIN, fit
from fuzzcall.strategies.rewrite import message_of, with_arguments, with_delivery, with_message, with_request
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError

PROSE = "Let me see"


def cuts(format: Format, case: Case) -> Iterator[Case]:
    """One inside each payload."""
    output = produce(format, case)
    spans = output.layout.spans if output.layout else ()
    for cut in dict.fromkeys(bisect_right(output.ends, span.start) + 1 for span in spans):
        yield with_delivery(case, cut=cut)


def _deviations(rng: Random, format: Format, syntax: Syntax, case: Case) -> Iterator[Case]:
    layout = lay_out(format, case.request, message_of(case))
    return (case.but(edits=(edit,)) for edit in common_edits(rng, layout, syntax))


def tour(rng: Random, format: Format, syntax: Syntax, shapes: Sequence[Shape]) -> list[Case]:
    """Those that fail most often come first."""
    plain = fit(rng, PLAIN, shapes)
    reasoned = fit(rng, with_message(PLAIN, reasoning=PROSE), shapes)
    answer = fit(rng, with_message(PLAIN, reasoning=PROSE, content=PROSE, calls=()), shapes)
    busy = fit(rng, with_message(PLAIN, content=PROSE, calls=message_of(PLAIN).calls * 2), shapes)
    harmless = [marker for marker in syntax.markers if not syntax.holds_delimiter(marker)]
    likely = syntax.call_closers | syntax.reasoning_markers

    def quoting(marker: str, case: Case = plain) -> Case:
        return with_arguments(case, 0, {"a": f"a{marker}b"})

    cases = [
        plain,
        *(quoting(marker) for marker in harmless if marker in syntax.call_closers),
        busy,
        *(
            with_delivery(case, splits=(), stop_with_last=last)
            for last in (False, True)
            for case in (plain, busy)
        ),
        *(quoting(m, case) for case in (plain, reasoned) for m in harmless if m in syntax.reasoning_markers),
    ]
    with suppress(DiscardError):
        cases += cuts(format, reasoned)
        cases += _deviations(rng, format, syntax, reasoned)
        cases += _deviations(rng, format, syntax, answer)
    cases += [quoting(marker) for marker in harmless if marker not in likely]
    # A stream holds back what may begin a call or a marker, and has to let go of it at the end.
    beginnings = dict.fromkeys(text[:1] for text in (syntax.call_head, *syntax.markers))
    return [*cases, *(with_message(answer, content=PROSE + beginning) for beginning in beginnings)]


def settings_tour() -> list[Case]:
    """Each setting of a request once. Drawn cases have few of them, and a handler is about little else."""
    answer = with_message(PLAIN, content=PROSE, calls=())
    return [
        *(with_request(PLAIN, tool_choice=choice) for choice in ("named", "required")),
        *(with_request(answer, **settings) for settings in ({"tool_choice": "none"}, {"tools": ()})),
        *(with_request(PLAIN, thinking=thinking) for thinking in (True, False)),
        with_request(PLAIN, n=2),
        with_request(PLAIN, stop=("\nObservation:",)),
        with_request(PLAIN, follow_up=True),
    ]

"""Changing raw output, which no template can render again."""

from collections.abc import Iterator
from os.path import commonprefix

from fuzzcall.families.format import Format
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError

_CONTEXTS = (24, 8, 2, 0)


def with_text(case: Case, text: str) -> Case:
    assert case.raw is not None
    return case.but(raw=case.raw.but(text=text, token_ids=None))


def _hunks(old: str, new: str) -> Iterator[tuple[str, str]]:
    """The stretch in which two texts differ, with less and less around it."""
    head = len(commonprefix([old, new]))
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))
    for context in _CONTEXTS:
        start, rest = max(head - context, 0), max(tail - context, 0)
        yield old[start : len(old) - rest], new[start : len(new) - rest]


def carried_over(format: Format, before: Case, after: Case) -> Case:
    """`after` has another message: makes the change in its raw output that the template would make."""
    if not (before.message and after.message and after.raw):
        return after
    old, new = (format.render(case.request, case.message)[0] for case in (before, after) if case.message)
    for removed, written in _hunks(old, new):
        # Anything else would leave an expected answer that the output no longer spells.
        if removed and after.raw.text.count(removed) == 1 == old.count(removed):
            return with_text(after, after.raw.text.replace(removed, written))
    raise DiscardError("the raw output deviates where the message changes")

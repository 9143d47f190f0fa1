"""Changing raw output, which no template can render again."""

from collections.abc import Iterator
from os.path import commonprefix

from fuzzcall.families.format import Format
from fuzzcall.values.case import Case, RawCase
from fuzzcall.values.errors import DiscardError

_CONTEXTS = (24, 8, 2, 0)


def _hunks(old: str, new: str) -> Iterator[tuple[str, str]]:
    """The stretch in which two texts differ, with less and less around it."""
    head = len(commonprefix([old, new]))
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))
    for context in _CONTEXTS:
        start, rest = max(head - context, 0), max(tail - context, 0)
        yield old[start : len(old) - rest], new[start : len(new) - rest]


def carried_over(format: Format, before: Case, after: Case) -> Case:
    """If only the message of a raw case has changed, makes the change that the template would make."""
    if not (isinstance(before, RawCase) and isinstance(after, RawCase) and before.raw == after.raw):
        return after
    if not (before.message and after.message) or before.message == after.message:
        return after
    old, new = (format.render(case.request, case.message)[0] for case in (before, after) if case.message)
    for removed, written in _hunks(old, new):
        # Anything else would leave an expected answer that the output no longer spells.
        if removed and after.raw.text.count(removed) == 1 == old.count(removed):
            return after.with_text(after.raw.text.replace(removed, written))
    raise DiscardError("the raw output deviates where the message changes")

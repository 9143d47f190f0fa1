"""Telling well-formed raw output from edited output."""

from collections.abc import Iterator

from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.values.case import Case, Edit, RawCase, RenderedCase
from fuzzcall.values.errors import DiscardError, UnsupportedError


def _readings(case: RawCase) -> Iterator[RenderedCase]:
    if case.message is None:
        return
    rendered = RenderedCase(request=case.request, message=case.message, delivery=case.delivery)
    yield rendered
    if case.message.calls and case.message.content:
        prose = Edit(kind="prose_after", text=case.message.content)
        yield rendered.but(message=case.message.but(content=""), edits=(prose,))


def recognise(format: Format, case: Case) -> Case:
    """The rendered case whose tokens equal this raw one's, or else the case unchanged."""
    if not isinstance(case, RawCase):
        return case
    raw = case.raw
    for reading in _readings(case):
        try:
            output = produce(format, reading)
        except (DiscardError, UnsupportedError):
            continue
        if not output.text.startswith(raw.text) or len(raw.text) not in output.ends:
            continue
        count = output.ends.index(len(raw.text)) + 1
        if raw.token_ids not in (None, tuple(output.ids[:count])):
            continue
        if raw.truncated and count < len(output.ids) and not reading.edits:
            return reading.but(delivery=case.delivery.but(cut=count))
        if not raw.truncated and output.text == raw.text:
            return reading
    return case

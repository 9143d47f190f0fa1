"""Telling well-formed raw output from edited output."""

from collections.abc import Iterator
from contextlib import suppress
from os.path import commonprefix

from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.values.case import Case, Edit, RawCase, RenderedCase
from fuzzcall.values.errors import DiscardError, UnsupportedError


def _with_prose_after(format: Format, case: RenderedCase, text: str) -> Iterator[RenderedCase]:
    """Templates write all content before the calls, and models write some or all of it after them."""
    content = case.message.content.strip()
    for before in dict.fromkeys(("", commonprefix([content, text.lstrip()]).rstrip())):
        message = case.message.but(content=before)
        with suppress(DiscardError):
            after = text.removeprefix(format.render(case.request, message)[0])
            if after.strip() and after.strip() == content.removeprefix(before).strip():
                yield case.but(message=message, edits=(Edit(kind="prose_after", text=after),))


def _readings(format: Format, case: RawCase) -> Iterator[RenderedCase]:
    # A grammar would divert a rendered case that lacks the call which its request forces.
    if case.message is None or (case.request.tool_choice in ("required", "named") and not case.message.calls):
        return
    rendered = RenderedCase(request=case.request, message=case.message, delivery=case.delivery)
    yield rendered
    if case.message.calls and case.message.content:
        yield from _with_prose_after(format, rendered, case.raw.text)


def recognise(format: Format, case: Case) -> Case:
    """The rendered case whose tokens equal this raw one's, or else the case unchanged."""
    if not isinstance(case, RawCase):
        return case
    raw = case.raw
    for reading in _readings(format, case):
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

"""The output of a case: its tokens, and what a parser should make of those that arrive."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from fuzzcall.families.edits import apply_edits
from fuzzcall.families.format import Format
from fuzzcall.families.layout import Layout, lay_out
from fuzzcall.families.syntax import NO_SYNTAX, Syntax, syntax_of
from fuzzcall.values.case import Case, Delivery, Message, RawCase, RenderedCase
from fuzzcall.values.errors import DiscardError, UnsupportedError


@dataclass(frozen=True, slots=True)
class Output:
    format: Format
    syntax: Syntax
    text: str
    ids: list[int]
    ends: list[int]
    """For each token, how much of the text is complete with it."""
    stop_token: str
    layout: Layout | None
    """The message as the template writes it. It describes `text` only when `well_formed`."""
    message: Message | None
    well_formed: bool
    truncated: bool = False

    def is_cut(self, delivery: Delivery) -> bool:
        return self.truncated or self.arrived(delivery) < len(self.ids)

    def arrived(self, delivery: Delivery) -> int:
        return len(self.ids) if delivery.cut is None else min(max(delivery.cut, 1), len(self.ids))

    def steps(self, delivery: Delivery) -> list[range]:
        """The token positions in each delta."""
        count = self.arrived(delivery)
        splits = range(count) if delivery.splits is None else delivery.splits
        bounds = sorted({0, count, *(split for split in splits if 0 < split < count)})
        return [range(start, end) for start, end in pairwise(bounds)]

    def deltas(self, delivery: Delivery) -> list[list[int]]:
        deltas = [self.ids[step.start : step.stop] for step in self.steps(delivery)]
        if not self.is_cut(delivery):
            if not (delivery.stop_with_last and deltas):
                deltas.append([])
            deltas[-1].append(self.format.added_tokens[self.stop_token])
        return deltas

    def token_text(self, position: int) -> str:
        return self.text[self.ends[position - 1] if position else 0 : self.ends[position]]

    def expected(self, delivery: Delivery) -> Message | None:
        """The message, less whatever a cut leaves unfinished."""
        layout, syntax = self.layout, self.syntax
        if not (self.well_formed and layout and self.is_cut(delivery)):
            return self.message
        length = self.ends[self.arrived(delivery) - 1]
        # Each call's last gap overwrites its earlier ones.
        last_gaps = {
            gap.before.call: gap for gap in layout.gaps() if gap.before and gap.before.call is not None
        }
        finished = 0
        for gap in last_gaps.values():
            markup = self.text[gap.start : gap.end]
            if gap.after and gap.after.role == "name" and not syntax.markers_in(markup):
                break  # The calls are items of one list, which is not finished before its last one is.
            # An opener that follows the name, as in a Harmony header, is this call's own.
            openers = (m for m in syntax.call_openers if m in markup and m in syntax.call_head)
            next_call = min(map(markup.index, openers), default=len(markup))
            finished += gap.start + len(markup[:next_call].rstrip()) <= length
        prose = {span.role: self.text[span.start : min(span.end, length)] for span in layout.spans}
        return Message(
            reasoning=prose.get("reasoning", ""),
            content=prose.get("content", ""),
            calls=layout.message.calls[:finished],
        )


def produce(format: Format, case: Case) -> Output:
    """Raises DiscardError when no model could emit the case in this format."""
    return _imported(format, case) if isinstance(case, RawCase) else _rendered(format, case)


def _rendered(format: Format, case: RenderedCase) -> Output:
    if case.edits and case.delivery.cut is not None:
        raise DiscardError("edited output is not cut")
    syntax = syntax_of(format)
    layout = lay_out(format, case.request, case.message)
    text = apply_edits(layout, syntax, case.edits)
    as_text = (case.delivery.markers_as_text or format.spells_quoted_markers) and not case.edits
    ids, ends = format.encode(text, [(span.start, span.end) for span in layout.spans] if as_text else ())
    if not ids:
        raise DiscardError("the output is empty")
    message = layout.message
    for edit in case.edits:
        if edit.kind == "undeclared_tool":
            calls = (
                call.but(name=edit.text) if i == edit.call else call for i, call in enumerate(message.calls)
            )
            message = message.but(calls=tuple(calls))
    return Output(format, syntax, text, ids, ends, layout.stop_token, layout, message, not case.edits)


def _imported(format: Format, case: RawCase) -> Output:
    syntax, layout = NO_SYNTAX, None
    with suppress(DiscardError, UnsupportedError):
        syntax = syntax_of(format)
        layout = lay_out(format, case.request, case.message) if case.message else None
    if case.raw.token_ids is None:
        ids, ends = format.encode(case.raw.text)
    else:
        ids = list(case.raw.token_ids)
        ends = _ends_of(format, ids)
    stop_token = case.raw.stop_token or (layout.stop_token if layout else _usual_stop(format, syntax, case))
    text, truncated = case.raw.text, case.raw.truncated
    return Output(format, syntax, text, ids, ends, stop_token, layout, case.message, False, truncated)


def _ends_of(format: Format, ids: list[int]) -> list[int]:
    """Decodes each token after a little context, because decoding every prefix takes quadratic time."""
    ends: list[int] = []
    context = settled = length = 0
    for count in range(1, len(ids) + 1):
        new = format.decode(ids[context:count])[len(format.decode(ids[context:settled])) :]
        # Tokens end inside characters only briefly, so a long run of U+FFFD is really in the text.
        if count < len(ids) and new.endswith("\ufffd") and count - settled < 32:
            ends.append(length + len(new.rstrip("\ufffd")))
        else:
            context, settled, length = settled, count, length + len(new)
            ends.append(length)
    return ends


def _usual_stop(format: Format, syntax: Syntax, case: RawCase) -> str:
    """Some formats end a call with one token and an answer with another."""
    if not syntax.shapes:
        return format.stop_tokens[0]
    opened = syntax.call_openers.intersection(syntax.markers_in(case.raw.text))
    calls = bool(opened or (case.message and case.message.calls))
    shape = next((shape for shape in syntax.shapes if bool(shape.calls) == calls), syntax.shapes[0])
    return format.render(*shape.example())[1]

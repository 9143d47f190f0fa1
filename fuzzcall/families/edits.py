"""Deviations from a template, applied to its markup."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from fuzzcall.families.layout import Gap, Layout
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.case import Edit, EditKind
from fuzzcall.values.errors import DiscardError

Splice = tuple[int, int, str]
"""The start and end of a stretch of the output, and what replaces it."""


def _gaps(layout: Layout, edit: Edit) -> Iterator[Gap]:
    return (gap for gap in layout.gaps() if edit.call is None or gap.touches(edit.call))


def _marker(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    pattern = re.compile(re.escape(edit.marker))
    matches = [
        match for gap in _gaps(layout, edit) for match in pattern.finditer(layout.text, gap.start, gap.end)
    ]
    if matches and edit.marker:
        match = matches[edit.nth % len(matches)]
        yield *match.span(), {"drop": "", "double": edit.marker * 2}.get(edit.kind, edit.marker[:-1])


def _skip(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    """Leaves out the marker and all the markup from there to the first call's opener."""
    for gap in layout.gaps():
        if gap.after and gap.after.role == "name":
            start = layout.text.find(edit.marker, gap.start, gap.end)
            openers = (layout.text.find(marker, start, gap.end) for marker in syntax.call_openers)
            end = min((opener for opener in openers if opener >= 0), default=0)
            # With only whitespace between the two, this would be a `drop`.
            if start >= 0 and layout.text[start + len(edit.marker) : end].strip():
                yield start, end, ""
            return


def _respace(layout: Layout, edit: Edit, pattern: str, replacement: str) -> Iterator[Splice]:
    for gap in _gaps(layout, edit):
        markup = layout.text[gap.start : gap.end]
        if (changed := re.sub(pattern, replacement, markup)) != markup:
            yield gap.start, gap.end, changed


def _compact(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    # Only whitespace beside a tag or JSON punctuation: elsewhere it may be all that separates two words.
    return _respace(layout, edit, r"(?<=>)\n+|\n+(?=<)|(?<=[:,]) ", "")


def _spread(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    return _respace(layout, edit, r"(?<=>)\n(?=<)|(?<=[{,]) ?(?=\")", "\n  ")


def _quotes(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    """Writes `'` for `"`, and `"` for `'` or for a quoting marker."""
    for span in layout.spans:
        if span.call != edit.call or span.role != "value" or not span.payload.isalnum():
            continue
        for quote in ('"', "'", *sorted(syntax.value_delimiters)):
            if layout.text.endswith(quote, 0, span.start) and layout.text.startswith(quote, span.end):
                other = "'" if quote == '"' else '"'
                yield span.start - len(quote), span.end + len(quote), other + span.payload + other


def _key_order(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    """Reverses the keys of the JSON object that holds the call's name."""
    for gap in layout.gaps():
        if gap.after and gap.after.role == "name" and gap.after.call == edit.call:
            start = layout.text.rfind("{", gap.start, gap.end)
            try:
                call, end = json.JSONDecoder().raw_decode(layout.text, max(start, 0))
            except ValueError:
                continue
            if start >= 0:
                yield start, end, json.dumps(dict(reversed(call.items())), ensure_ascii=False)


def _prose_before(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    for gap in layout.gaps():
        if gap.after and gap.after.role == "name" and gap.after.call == edit.call:
            markup = layout.text[gap.start : gap.end]
            openers = [markup.index(marker) for marker in syntax.call_openers if marker in markup]
            if openers or gap.start == 0 == len(syntax.markers_in(markup)):
                position = gap.start + min(openers, default=0)
                yield position, position, edit.text
            return


def _prose_after(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    if layout.message.calls:
        yield len(layout.text), len(layout.text), edit.text


def _undeclared_tool(layout: Layout, syntax: Syntax, edit: Edit) -> Iterator[Splice]:
    for span in layout.spans:
        if span.role == "name" and span.call == edit.call:
            yield span.start, span.end, edit.text


_SPLICES: dict[EditKind, Callable[[Layout, Syntax, Edit], Iterator[Splice]]] = {
    "drop": _marker,
    "double": _marker,
    "damage": _marker,
    "skip": _skip,
    "compact": _compact,
    "spread": _spread,
    "quotes": _quotes,
    "key_order": _key_order,
    "prose_before": _prose_before,
    "prose_after": _prose_after,
    "undeclared_tool": _undeclared_tool,
}


def splices(layout: Layout, syntax: Syntax, edit: Edit) -> list[Splice]:
    """What an edit changes: nothing, when the output has no place for it."""
    return list(_SPLICES[edit.kind](layout, syntax, edit))


def apply_edits(layout: Layout, syntax: Syntax, edits: Sequence[Edit]) -> str:
    changes = [splices(layout, syntax, edit) for edit in edits]
    if not all(changes):
        raise DiscardError("an edit has nothing to change")
    pieces, position = [], 0
    for start, end, replacement in sorted(splice for change in changes for splice in change):
        if start < position:
            raise DiscardError("two edits overlap")
        pieces += [layout.text[position:start], replacement]
        position = end
    return "".join(pieces) + layout.text[position:]

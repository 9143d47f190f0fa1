"""What ends a payload, and whether the payload holds that very text."""

import re
from collections.abc import Iterator

from fuzzcall.families.layout import Layout, Span
from fuzzcall.families.syntax import Syntax

_FROM_A_WORD_ON = re.compile(r"\w.*", re.DOTALL)
_AFTER_THE_SPACING = re.compile(r"\S.*", re.DOTALL)
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_BEGINS_A_VALUE = "{[(\"'-"


def _signs(markup: str, syntax: Syntax) -> str:
    """Those before the first word or marker."""
    return _FROM_A_WORD_ON.sub("", syntax.marker_pattern.split(markup, maxsplit=1)[0])


def delimiter_of(markup: str, syntax: Syntax) -> str:
    """The part of the markup after a payload that ends it: one marker or run of signs, with its spacing."""
    marker = syntax.marker_pattern.search(markup)
    if marker and not markup[: marker.start()].strip():
        rest = markup[marker.end() :]
        # A marker that also opens calls ends nothing without the signs after it.
        return markup[: marker.end()] + (
            _signs(rest, syntax) if marker[0] in syntax.call_head else _AFTER_THE_SPACING.sub("", rest)
        )
    signs = _signs(markup, syntax)
    return signs.rstrip(_BEGINS_A_VALUE) or signs[:1]


def unescaped(layout: Layout, syntax: Syntax) -> Iterator[tuple[Span, str, int]]:
    """Each payload that holds its own delimiter, with that delimiter and where it ends in the text."""
    for gap in layout.gaps():
        if (span := gap.before) is None:
            continue
        delimiter = delimiter_of(layout.text[gap.start : gap.end], syntax)
        written = layout.text[span.start : span.end]
        if written != span.payload:
            written = _ESCAPE.sub("xx", written)
        # The payload's end may complete a delimiter together with the markup that follows it.
        if delimiter and (at := (written + delimiter).index(delimiter)) < len(written):
            yield span, delimiter, span.start + at + len(delimiter)

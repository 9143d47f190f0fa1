"""The reduction passes for a case that came from a user, and so holds more than fuzzcall generates."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from fuzzcall.families.output import Output
from fuzzcall.shrink.skeleton import ESCAPE, WORDS, Guard, Symbol, skeleton_of
from fuzzcall.shrink.wording import all_words, lines, words
from fuzzcall.strategies.rewrite import with_request
from fuzzcall.triage import passes
from fuzzcall.triage.conversations import conversation
from fuzzcall.triage.passes import Pass, shorter
from fuzzcall.values.case import Case, RawCase, RenderedCase

_SHORT = 4
"""Stretches of up to this many symbols are tried at every place."""


def stop_strings(case: Case, output: Output) -> Iterator[Case]:
    yield from (with_request(case, stop=tuple(kept)) for kept in shorter(case.request.stop))
    if case.request.stop:
        yield with_request(case, stop=("zz",))


def stray_prose(case: Case, output: Output) -> Iterator[Case]:
    for index, edit in enumerate(case.edits):
        for text in passes.simpler_text(edit.text, output) if edit.kind == "prose_after" else ():
            yield case.but(edits=(*case.edits[:index], edit.but(text=text), *case.edits[index + 1 :]))


def well_formed(case: Case, output: Output) -> Iterator[Case]:
    """The deviation may have nothing to do with the failure."""
    if isinstance(case, RawCase) and case.message and output.layout and not case.raw.truncated:
        yield RenderedCase(request=case.request, message=case.message, delivery=case.delivery)


def _stretches(symbols: Sequence[Symbol], markers: Container[str]) -> list[tuple[int, int]]:
    """Longest first. What lies between two symbols of a kind is often a whole call, argument or value."""
    places: dict[str, list[int]] = {}
    for index, symbol in enumerate(symbols):
        places.setdefault(symbol.kind, []).append(index)
    size = count = len(symbols)
    pairs = {pair for each in places.values() for pair in (*pairwise(each), (each[0], each[-1]))}
    spans = {(start + inside, end) for start, end in pairs for inside in (0, 1)}
    spans |= {span for each in places.values() for span in ((0, each[0]), (each[-1] + 1, count))}
    marked = [index for index, symbol in enumerate(symbols) if symbol.kind in markers]
    spans |= {(start + key, end) for start, end in pairwise([*marked, count]) for key in range(1, _SHORT + 1)}
    while (size := size // 2) > _SHORT:
        spans |= {(start, min(start + size, count)) for start in range(0, count, size)}
    spans |= {(start, start + size) for size in range(1, _SHORT + 1) for start in range(count - size + 1)}
    return sorted((span for span in spans if span[0] < span[1]), key=lambda span: (span[0] - span[1], span))


def raw_markup(case: Case, output: Output) -> Iterator[Case]:
    """Output with no answer fails somehow whenever it is damaged, so no step may add damage."""
    if not isinstance(case, RawCase) or case.message is not None:
        return
    text, skeleton = case.raw.text, skeleton_of(output.format, output.syntax)
    tools = case.request.tools
    keys = (key for tool in tools for key in (tool.parameters or {}).get("properties", ()))
    symbols = skeleton.symbols(text, (tool.name for tool in tools), keys)
    guard = Guard(skeleton, symbols)

    def changes() -> Iterator[str]:
        for first, last in _stretches(symbols, output.syntax.markers):
            start, end = symbols[first].start, symbols[last - 1].end
            if guard.can_drop(first, last):
                # With the white space after it, or with that before it.
                yield text[:start] + text[end:].lstrip()
                yield text[:start].rstrip() + text[end:]
            if guard.can_blank(first, last) and text[start:end] not in skeleton.words:
                yield text[:start] + "x" + text[end:]
            elif guard.can_thin(first, last):
                yield text[:start] + text[end:]
        for _, start, end in (symbol for symbol in symbols if symbol.kind == WORDS):
            pieces = re.findall(rf"{ESCAPE}|\w+|\s+", text[start:end])
            plainer = re.sub(r"\\u[0-9a-fA-F]{4}", r"\\u00e9", text[start:end])
            yield from (text[:start] + new + text[end:] for new in (plainer, *map("".join, shorter(pieces))))

    yield from map(case.with_text, changes())


_SHARED = tuple(each for each in passes.PASSES if each is not passes.raw_text)
PASSES: tuple[Pass, ...] = (
    raw_markup,
    conversation,
    stop_strings,
    well_formed,
    all_words,
    *_SHARED,
    stray_prose,
    lines,
    words,
)

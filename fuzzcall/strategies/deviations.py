"""Drawing the deviations that models make and templates never render."""

from collections.abc import Iterator
from random import Random

from fuzzcall.families.edits import splices
from fuzzcall.families.layout import Layout
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.case import Edit, EditKind

_WEIGHTS: dict[EditKind, float] = {
    "drop": 10,
    "damage": 2,
    "skip": 2,
    "double": 2,
    "compact": 1,
    "spread": 1,
    "quotes": 2,
    "key_order": 1.5,
    "prose_before": 2,
    "prose_after": 2,
    "undeclared_tool": 5,
}


def _is_plausible(kind: EditKind, marker: str, syntax: Syntax) -> bool:
    """Models skip and repeat whole tags, and misspell only what they spell out."""
    if kind == "damage":
        return not marker.endswith(syntax.tokens)
    whole = marker.endswith((">", "]"))
    blocks = syntax.call_openers | syntax.call_closers | syntax.reasoning_markers
    return whole and (kind == "drop" or marker in blocks)


def _possible(rng: Random, kind: EditKind, layout: Layout, syntax: Syntax) -> Iterator[Edit]:
    calls = len(layout.message.calls)
    call = rng.randrange(calls) if calls else None
    if kind in ("drop", "damage", "double"):
        markup = "\0".join(layout.text[gap.start : gap.end] for gap in layout.gaps())
        for marker in dict.fromkeys(syntax.markers_in(markup)):
            owner = None if marker in syntax.reasoning_markers else call
            if _is_plausible(kind, marker, syntax):
                yield Edit(kind=kind, call=owner, marker=marker, nth=rng.choice((0, -1, -1)))
    elif kind == "skip":
        # Reasoning that is left open runs straight into the call.
        if thought := layout.span_of("reasoning"):
            for closer in syntax.markers_in(layout.text[thought.end :])[:1]:
                yield Edit(kind=kind, marker=closer)
    elif kind == "prose_before":
        # A format may have a call marker that its template leaves out of history.
        openers = ("",) if syntax.call_openers else ("", *syntax.unrendered[:1])
        # Where the template writes content before a call, prose there is no deviation.
        is_content = call == 0 and any(shape.content and shape.calls for shape in syntax.shapes)
        for marker in openers if syntax.bare_content else ():
            if marker or not is_content:
                yield Edit(kind=kind, call=call, text=f"Next: {marker}")
    elif kind == "prose_after":
        if syntax.bare_content:
            yield Edit(kind=kind, text="\nDone.")
    elif kind == "undeclared_tool":
        if calls:
            yield Edit(kind=kind, call=call, text="undeclared")
    else:
        yield Edit(kind=kind, call=call)


def draw_edit(rng: Random, layout: Layout, syntax: Syntax) -> Edit | None:
    """An edit that changes this output."""
    for kind in rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=4):
        if edits := [edit for edit in _possible(rng, kind, layout, syntax) if splices(layout, syntax, edit)]:
            return rng.choice(edits)
    return None


def common_edits(rng: Random, layout: Layout, syntax: Syntax) -> Iterator[Edit]:
    """Each marker dropped, and each deviation that is not about one marker."""
    for kind in _WEIGHTS:
        if kind not in ("damage", "double"):
            yield from (
                edit for edit in _possible(rng, kind, layout, syntax) if splices(layout, syntax, edit)
            )

"""A request and the text that a model wrote for it, as cases."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, takewhile

from fuzzcall.families.catalog import load_aimed
from fuzzcall.families.format import Format
from fuzzcall.families.syntax import NO_SYNTAX, Syntax, syntax_of
from fuzzcall.shrink.skeleton import skeleton_of
from fuzzcall.store.chat import Asked
from fuzzcall.triage.answer import holds_a_call
from fuzzcall.values.case import Raw, RawCase, Request
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.finding import Aim

_MOST_THOUGHT_MARKERS = 8


def syntax_if_any(format: Format) -> Syntax:
    with suppress(DiscardError, UnsupportedError):
        return syntax_of(format)
    return NO_SYNTAX


def best_formats_first(aims: Sequence[Aim], text: str) -> list[Aim]:
    """A family has several formats. The likeliest knows most of the text's markers, and in their order."""

    def misfit(aim: Aim) -> tuple[int, int]:
        syntax = syntax_if_any(format := load_aimed(aim))
        return -len(set(syntax.markers_in(text))), len(skeleton_of(format, syntax).damage(text))

    return sorted(aims, key=misfit) if len({aim.format for aim in aims}) > 1 else list(aims)


def _thought_markup(text: str, syntax: Syntax, request: Request) -> tuple[str, ...]:
    """The reasoning markers before the first call. A call's opener alone may be one that a thought quotes."""
    markers = (m for m in syntax.marker_pattern.finditer(text) if m[0] in syntax.reasoning_markers)
    outside = takewhile(lambda marker: not holds_a_call(text[: marker.start()], request, syntax), markers)
    return tuple(marker[0] for marker in islice(outside, _MOST_THOUGHT_MARKERS))


@cache
def _switches_by_markup(format: Format) -> dict[tuple[str, ...], list[bool | None]]:
    syntax, found = syntax_if_any(format), dict[tuple[str, ...], list[bool | None]]()
    for shape in sorted(syntax.shapes, key=lambda shape: shape.thinking is not None):
        request, message = shape.example()
        markup = _thought_markup(format.render(request, message)[0], syntax, request)
        found.setdefault(markup, []).append(shape.thinking)
    return found


def _switches(format: Format, asked: Asked, text: str, cut: bool) -> list[bool | None]:
    """The settings of the thinking switch under which the text may have been written, likeliest first."""
    if asked.template_kwargs is not None:
        return [asked.thinking(format.profile.dialect)]
    syntax = syntax_if_any(format)
    if cut and not syntax.call_openers.intersection(syntax.markers_in(text)):
        return [None]  # The cut may have come before the reasoning's end.
    by_markup = _switches_by_markup(format)
    every = [None, *(switch for switches in by_markup.values() for switch in switches)]
    return list(dict.fromkeys(by_markup.get(_thought_markup(text, syntax, asked.request), every)))


def raw_cases(format: Format, asked: Asked, text: str, cut: bool) -> list[RawCase]:
    """Logs may keep the stop token or the stop string that ended the output, which no parser is given."""
    stop_token = next((token for token in format.stop_tokens if text.endswith(token)), None)
    text = text.removesuffix(stop_token or "")
    for stop in asked.request.stop:
        text = text.partition(stop)[0]
    raw = Raw(text=text, stop_token=stop_token, truncated=cut and not stop_token)
    return [
        RawCase(request=asked.request.but(thinking=switch), raw=raw)
        for switch in _switches(format, asked, text, cut)
    ]

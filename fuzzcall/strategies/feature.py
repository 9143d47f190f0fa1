"""What a feature is, and the kinds of feature that are found by pattern."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from fuzzcall.families.syntax import Syntax
from fuzzcall.strategies.rewrite import map_values, message_of, rename_keys, unused, with_message
from fuzzcall.values.arguments import descendants, keys_in
from fuzzcall.values.case import Case, Edit

Tier = Literal["sharp", "delivery", "detail", "structure"]
"""How much of a failure a feature explains.

A sharp feature (a quoted marker, an edit, a stop string) derails a parser in many ways, and explains them
all. Structure is what a delivery needs in order to go wrong, so it says little beside one.
"""


class Subject:
    """A case, with the parts that features look at gathered once."""

    def __init__(self, case: Case, syntax: Syntax) -> None:
        self.case = case
        self.syntax = syntax
        self.message = message_of(case)
        self.request = case.request
        self.values = [value for call in self.message.calls for value in descendants(call.arguments)]
        self.keys = [key for call in self.message.calls for key in keys_in(call.arguments)]
        self.strings = [value for value in self.values if isinstance(value, str)]
        self.prose = [text for text in (self.message.reasoning, self.message.content) if text]

    @cached_property
    def unmarked(self) -> dict[str, list[str]]:
        """Payloads with markers and their beginnings blanked: their characters are no features."""
        return {
            where: [marker_pieces(self.syntax.markers, where).sub("x", text) for text in texts]
            for where, texts in (("values", self.strings), ("prose", self.prose))
        }


@dataclass(frozen=True)
class Feature:
    name: str
    phrase: str
    """Begins a finding's title."""
    tier: Tier
    present: Callable[[Subject], object]
    removals: Callable[[Subject], Iterable[Case]]
    """The ways to take it out of a case and change little else."""
    weight: int = 2
    """The shrinker trades a feature for a lighter one, so that one cause always ends on one trigger.

    One that weighs nothing stays for as long as it makes the output shorter.
    """

    def describe(self, subject: Subject) -> str:
        return self.phrase.format(f"`{self.present(subject)}`")


@cache
def marker_pieces(markers: tuple[str, ...], where: str) -> re.Pattern[str]:
    """Matches markers and their beginnings, longest first."""
    pieces = {marker[:end] for marker in markers for end in range(1, len(marker) + 1)}
    # In a value, a square bracket is far more often a list's than a marker's.
    alone = "<[]" if where == "prose" else "<"
    telling = sorted(
        (piece for piece in pieces if len(piece) > 1 or piece in alone), key=lambda p: (-len(p), p)
    )
    return re.compile("|".join(map(re.escape, telling)) or "(?!)")


def _change_text(subject: Subject, where: str, change: Callable[[str], str]) -> Case:
    if where == "prose":
        return with_message(
            subject.case, reasoning=change(subject.message.reasoning), content=change(subject.message.content)
        )
    return map_values(subject.case, lambda value: change(value) if isinstance(value, str) else value)


def replace_keys(subject: Subject, case: Case, chosen: Callable[[str], object]) -> Case:
    names: dict[str, str] = {}
    for key in dict.fromkeys(filter(chosen, subject.keys)):
        names[key] = unused("abcde", [*subject.keys, *names.values()])
    return rename_keys(case, names) if names else case


def text_feature(name: str, phrase: str, where: Literal["values", "prose"], pattern: str) -> Feature:
    found = re.compile(pattern)

    def removals(subject: Subject) -> Iterator[Case]:
        either = re.compile(f"({marker_pieces(subject.syntax.markers, where).pattern})|{pattern}")
        yield _change_text(
            subject, where, lambda text: text and either.sub(lambda match: match[1] or "x", text)
        )

    return Feature(
        name, phrase, "detail", lambda subject: any(map(found.search, subject.unmarked[where])), removals
    )


def marker_feature(
    name: str,
    phrase: str,
    where: Literal["values", "prose"],
    chosen: Callable[[Syntax, str], bool],
    weight: int = 2,
) -> Feature:
    def pieces(subject: Subject, text: str) -> Iterator[str]:
        found = marker_pieces(subject.syntax.markers, where).findall(text)
        return (piece for piece in found if chosen(subject.syntax, piece))

    def present(subject: Subject) -> str | None:
        texts = subject.prose if where == "prose" else subject.strings + subject.keys
        return next((piece for text in texts for piece in pieces(subject, text)), None)

    def removals(subject: Subject) -> Iterator[Case]:
        def blank(match: re.Match[str]) -> str:
            return "x" if chosen(subject.syntax, match[0]) else match[0]

        case = _change_text(
            subject, where, lambda text: marker_pieces(subject.syntax.markers, where).sub(blank, text)
        )
        yield case if where == "prose" else replace_keys(subject, case, lambda key: any(pieces(subject, key)))

    return Feature(name, phrase, "sharp", present, removals, weight)


def value_feature(
    name: str,
    phrase: str,
    chosen: Callable[[Any], object],
    plain: Callable[[Any], Any] = lambda _: "x",
    weight: int = 2,
) -> Feature:
    def removals(subject: Subject) -> Iterator[Case]:
        yield map_values(subject.case, lambda value: plain(value) if chosen(value) else value)

    return Feature(name, phrase, "detail", lambda subject: any(map(chosen, subject.values)), removals, weight)


def edit_feature(name: str, phrase: str, chosen: Callable[[Syntax, Edit], bool]) -> Feature:
    def present(subject: Subject) -> object:
        return next(
            (edit.marker or True for edit in subject.case.edits if chosen(subject.syntax, edit)), None
        )

    def removals(subject: Subject) -> Iterator[Case]:
        yield subject.case.but(
            edits=tuple(edit for edit in subject.case.edits if not chosen(subject.syntax, edit))
        )

    return Feature(name, phrase, "sharp", present, removals)

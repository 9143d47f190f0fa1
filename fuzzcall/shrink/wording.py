"""Passes that take a user's own words out of a case: out of its output, answer, tools and turns alike."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from fuzzcall.families.output import Output
from fuzzcall.shrink.skeleton import ESCAPE, skeleton_of
from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.rewrite import is_valid, unused
from fuzzcall.values.arguments import rebuild
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Call, Case, Message, RawCase
from fuzzcall.values.schemas import map_schemas

_Change = Callable[[str], str]
_Message = TypeVar("_Message", bound=Message)
_NAMING = ("properties", "$defs", "definitions")
_NOT_WORDS = ("type", "format", "pattern", "$schema")


def _in_value(value: Any, on_text: _Change, on_name: _Change) -> Any:
    return rebuild([value], lambda each: on_text(each) if isinstance(each, str) else each, on_name)[0]


def _in_message(message: _Message, on_text: _Change, on_name: _Change) -> _Message:
    calls = tuple(
        Call(name=on_name(call.name), arguments=_in_value(call.arguments, on_text, on_name))
        for call in message.calls
    )
    return message.but(reasoning=on_text(message.reasoning), content=on_text(message.content), calls=calls)


def _in_schema(schema: JsonObject | None, on_text: _Change, on_name: _Change) -> Any:
    def changed(key: str, child: Any) -> Any:
        if key in _NAMING and isinstance(child, dict):
            return {on_name(name): each for name, each in child.items()}
        if key == "required" and isinstance(child, list):
            return list(map(on_name, child))
        if key == "$ref":
            return re.sub(
                r"(?:(?<=defs/)|(?<=definitions/)|(?<=properties/))[^/]+", lambda m: on_name(m[0]), child
            )
        is_data = key in ("enum", "const", "default", "examples") or isinstance(child, str)
        return _in_value(child, on_text, on_name) if is_data and key not in _NOT_WORDS else child

    return map_schemas(schema, lambda node: {key: changed(key, child) for key, child in node.items()})


def _everywhere(case: Case, on_text: _Change, on_name: _Change) -> Case:
    request = case.request
    tools = tuple(
        tool.but(
            name=on_name(tool.name),
            description=on_text(tool.description),
            parameters=_in_schema(tool.parameters, on_text, on_name),
        )
        for tool in request.tools
    )
    turns = tuple(_in_message(turn, on_text, on_name) for turn in request.messages)
    history = tuple(_in_message(turn, on_text, on_name) for turn in request.history)
    changed = case.but(
        request=request.but(
            tools=tools, messages=turns, history=history, stop=tuple(map(on_text, request.stop))
        ),
        message=case.message and _in_message(case.message, on_text, on_name),
        edits=tuple(edit.but(text=on_text(edit.text)) for edit in case.edits),
    )
    return changed.with_text(on_text(changed.raw.text)) if isinstance(changed, RawCase) else changed


class _Words:
    def __init__(self, case: Case, output: Output) -> None:
        self._case = case
        self._pattern = re.compile(rf"{output.syntax.marker_pattern.pattern}|{ESCAPE}|(\w+)")
        texts: list[str] = []
        names: list[str] = []
        _everywhere(case, lambda text: texts.append(text) or text, lambda name: names.append(name) or name)  # type: ignore[func-returns-value]
        self._named, self._every = self._count(names), self._count([*names, *texts])
        self._fixed = skeleton_of(output.format, output.syntax).words if isinstance(case, RawCase) else set()
        if isinstance(case, RawCase) and case.message:
            # A word that the output spells in another way could not change in both.
            subject = Subject(case, output.syntax)
            called = (call.name for call in case.message.calls)
            meant = self._count([*subject.prose, *subject.strings, *subject.keys, *called])
            written = self._count([case.raw.text])
            self._fixed = self._fixed | {word for word in self._every if meant[word] != written[word]}

    def _count(self, texts: Iterable[str]) -> Counter[str]:
        return Counter(word for text in texts for word in self._pattern.findall(text) if word)

    def plain(self) -> dict[str, str]:
        """For each word, a plain one. Names stay distinct."""
        plain: dict[str, str] = {}
        taken, tools = {"x", *self._every}, {tool.name for tool in self._case.request.tools}
        for word in (word for word in self._every if word not in self._fixed):
            if word not in self._named:
                plain[word] = "1" if word.isdigit() else "x" if word.isascii() else "é"
            elif len(new := unused("fgh" if word in tools else "abcde", taken)) < len(word):
                taken.add(plain.setdefault(word, new))
        return {word: new for word, new in plain.items() if word != new}

    def replaced(self, words: Mapping[str, str]) -> Case:
        def change(text: str) -> str:
            return self._pattern.sub(lambda match: words.get(match[1], match[0]), text)

        return _everywhere(self._case, change, change)


def _as_valid_as(case: Case, changed: Iterable[Case]) -> Iterator[Case]:
    was_valid = is_valid(case)
    return (each for each in changed if not was_valid or is_valid(each))


def all_words(case: Case, output: Output) -> Iterator[Case]:
    """One early attempt, so that even a shrink that runs out of attempts is unlikely to keep any."""
    return islice(words(case, output), 1)


def words(case: Case, output: Output) -> Iterator[Case]:
    """All at once, then by halves, so that the few that matter cost few attempts."""
    known = _Words(case, output)
    plain = list(known.plain().items())
    size = len(plain)
    while size:
        stretches = (dict(plain[start : start + size]) for start in range(0, len(plain), size))
        yield from _as_valid_as(case, map(known.replaced, stretches))
        size //= 2


def lines(case: Case, output: Output) -> Iterator[Case]:
    """Where output deviates, the template cannot say what a shorter payload would make of it."""
    if not (isinstance(case, RawCase) and case.message):
        return
    subject = Subject(case, output.syntax)
    payloads = [*subject.prose, *subject.strings]
    for line in dict.fromkeys(line.strip() for text in payloads for line in text.splitlines()):
        if len(line) > 1 and case.raw.text.count(line) == sum(text.count(line) for text in payloads):
            shorter = _in_message(case.message, lambda text, line=line: text.replace(line, "x"), str)  # type: ignore[misc]
            changed = case.with_text(case.raw.text.replace(line, "x")).but(message=shorter)
            yield from _as_valid_as(case, [changed])

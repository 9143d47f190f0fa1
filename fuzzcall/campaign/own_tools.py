"""The user's own tools: telling what still holds their text, and which tool a finding came from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from fuzzcall.campaign.plan import Result, Round
from fuzzcall.campaign.search import Search
from fuzzcall.triage.failure import Failure
from fuzzcall.trials.target import Target
from fuzzcall.values.case import Case, Message, RawCase, Tool
from fuzzcall.values.finding import Finding, Sample

_NAMING = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DATA = ("default", "enum", "const", "examples", "example")
_TELLING_RUN = 6
"""This many characters in common are taken for a copy. A false match only makes a finding private."""


def _texts(node: Any, is_data: bool = False) -> Iterator[str]:
    """What someone wrote in a schema or a value, without JSON Schema's own words."""
    if isinstance(node, dict):
        for key, child in node.items():
            if is_data:
                yield key
                yield from _texts(child, True)
            elif key in _NAMING and isinstance(child, dict):
                yield from child
                yield from _texts(list(child.values()))
            elif key != "type":
                yield from _texts(child, key in _DATA or key.startswith("x-"))
    elif isinstance(node, list | tuple):
        for child in node:
            yield from _texts(child, is_data)
    elif node not in (None, 0, 1):
        yield str(node)


def _of_tools(tools: Iterable[Tool]) -> Iterator[str]:
    for tool in tools:
        yield from (tool.name, tool.description, *_texts(tool.parameters))


def _of_message(message: Message) -> Iterator[str]:
    yield from (message.reasoning, message.content)
    yield from _texts([(call.name, call.arguments) for call in message.calls], True)


def _of_case(case: Case) -> Iterator[str]:
    yield from (*_of_tools(case.request.tools), *case.request.stop, *(edit.text for edit in case.edits))
    for message in filter(None, (case.message, *case.request.history)):
        yield from _of_message(message)
    if isinstance(case, RawCase):
        yield case.raw.text


class OwnText:
    """Everything that the user wrote in their tools. Cases cut it, recase it and splice it."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        texts = {text.casefold() for text in _of_tools(tools) if len(text) > 1}
        self._all = "\0".join(texts)
        self._short = {text for text in texts if len(text) < _TELLING_RUN}

    def is_in(self, text: str) -> bool:
        text = text.casefold().strip()
        runs = {text[at : at + _TELLING_RUN] for at in range(len(text) - _TELLING_RUN + 1)}
        words = re.findall("[a-z0-9]+", text)
        return (
            (len(text) > 2 and text in self._all)
            or any(short in (words if short.isascii() and short.isalnum() else text) for short in self._short)
            or any(run in self._all for run in runs)
        )

    def removed_from(self, message: str) -> str:
        """For an engine's error, which may quote the request."""
        return re.sub(r"\w+", lambda word: "…" if self.is_in(word[0]) else word[0], message)

    def _holds(self, sample: Sample) -> bool:
        texts = [text for case in (sample.case, *sample.after) for text in _of_case(case)]
        for reply in sample.replies.values():
            # An engine may hand back what it kept from an earlier request.
            texts += [reply.reasoning, reply.content]
            texts += _texts([(call.name, call.arguments or call.text) for call in reply.calls], True)
        return any(map(self.is_in, set(texts)))

    def _marked(self, finding: Finding) -> Finding:
        fix = finding.fix
        if fix and fix.remains:
            fix = fix.but(remains=fix.remains.but(own_tools=self._holds(fix.remains)))
        samples = tuple(each.but(own_tools=self._holds(each)) for each in finding.samples)
        return finding.but(samples=samples, fix=fix)

    def screened(self, result: Result) -> Result:
        """The result with each sample marked that holds the user's text, and with none in its errors."""
        unjudged: dict[str, int] = {}
        for key, count in result.progress.unjudged.items():
            kind, colon, reason = key.partition(": ")
            key = kind + colon + self.removed_from(reason)
            unjudged[key] = unjudged.get(key, 0) + count
        return replace(
            result,
            progress=result.progress.but(unjudged=unjudged),
            discoveries=tuple(replace(d, finding=self._marked(d.finding)) for d in result.discoveries),
            fixes=tuple(replace(d, finding=self._marked(d.finding)) for d in result.fixes),
            # An error before the first case is about the engine or the format.
            error=self.removed_from(result.error) if result.progress.rounds else result.error,
        )


class OwnToolsSearch(Search):
    """Notes the tools that a failing case called, before shrinking renames them."""

    def __init__(self, target: Target, round: Round) -> None:
        super().__init__(target, round)
        self._own_names = (
            {tool.name for tool in round.tactics.toolbox.tools} if round.tactics.toolbox else set()
        )
        self._origins: dict[str, tuple[str, ...]] = {}

    def discover(self, failure: Failure, shrunk: bool) -> None:
        count, message = len(self.discoveries), failure.case.message
        super().discover(failure, shrunk)
        if called := self._own_names.intersection(call.name for call in (message.calls if message else ())):
            for discovery in self.discoveries[count:]:
                self._origins.setdefault(discovery.finding.id, tuple(sorted(called)))

    def run(self) -> Result:
        result = super().run()
        return replace(result, progress=result.progress.but(origins=self._origins))

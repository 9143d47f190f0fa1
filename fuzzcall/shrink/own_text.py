"""Whether a shrunk finding still holds text from the user's tools, which makes it private."""

import json
import re
from collections.abc import Iterable

from jsonschema import Draft202012Validator

from fuzzcall.families.output import Output
from fuzzcall.shrink.skeleton import skeleton_of
from fuzzcall.values.arguments import descendants, keys_in
from fuzzcall.values.case import Tool
from fuzzcall.values.finding import Finding, Sample

_OF_ANY_SCHEMA = {
    *(keyword.lstrip("$") for keyword in Draft202012Validator.VALIDATORS),
    *("object", "array", "string", "number", "integer", "boolean", "null", "true", "false"),
    *("defs", "definitions", "description", "title", "default", "examples"),
}


def _words(texts: Iterable[object]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w{3,}", str(text))} - _OF_ANY_SCHEMA


def _of_tools(tools: Iterable[Tool]) -> set[str]:
    parts = [[tool.name, tool.description, tool.parameters] for tool in tools]
    leaves = (each for each in descendants(parts) if not isinstance(each, dict | list | bool | None))
    return _words([*leaves, *keys_in(parts)])


def screened(finding: Finding, tools: Iterable[Tool], output: Output) -> Finding:
    """`tools` and `output` are those of the input. Shrinking renames whole words, so words are compared."""
    own, markers = _of_tools(tools), output.syntax.marker_pattern
    markup = skeleton_of(output.format, output.syntax).words

    def holds_some(sample: Sample) -> bool:
        request = sample.case.request
        calls = (call for turn in request.messages for call in turn.calls)
        turns = [*(turn.reasoning + " " + turn.content for turn in request.messages)]
        turns += [f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in calls]
        left = _words([markers.sub(" ", sample.output), *request.stop, *turns]) - markup
        return bool(own & (left | _of_tools(request.tools)))

    return finding.but(samples=tuple(each.but(own_tools=holds_some(each)) for each in finding.samples))

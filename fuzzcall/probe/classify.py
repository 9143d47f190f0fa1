"""What is wrong with a real model's reply, judged from the request alone."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Any

from jsonschema import ValidationError

from fuzzcall.probe.prompts import Prompt
from fuzzcall.probe.result import Attempt, Condition, Failure
from fuzzcall.values.arguments import conforms, same_json, schema_errors
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Tool
from fuzzcall.values.reply import Reply, ReplyCall

_MOST_RECASTS = 100
_KEY_DISTANCE = 120
_NO_DEFINITION = r"""(?!["']?\s*,\s*["']description)"""


def holds_call(text: str, tools: Sequence[Tool]) -> bool:
    """Whether text names an offered tool as a call would, in any format, and not as a sentence would."""
    for tool in tools:
        name = rf"(?<![\w-]){re.escape(tool.name)}(?![\w-])"
        patterns = [
            rf"""(?:name|tool)["']?\s*[:=]\s*["']{name}["']{_NO_DEFINITION}""",
            rf"(?:[>\]=]|call:|functions\.){name}\s*[<\[({{>:]",
            rf"\[{name}\(",
        ]
        if keys := "|".join(map(re.escape, (tool.parameters or {}).get("properties") or ())):
            key = rf"""(?:(?:{{|(?<!\s)\()\s*["']?(?:{keys})["']?\s*[:=]|[<>="](?:{keys})"?[<>])"""
            patterns.append(rf"{name}{_NO_DEFINITION}[^.]{{0,{_KEY_DISTANCE}}}?{key}")
        if re.search("|".join(patterns), text):
            return True
    return False


def _recast(value: Any) -> Iterator[Any]:
    """The same value in another type."""
    if not isinstance(value, str):
        yield json.dumps(value)
        return
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            yield json.loads(json.dumps(read(value)))


def _with_causes(errors: Iterator[ValidationError]) -> Iterator[ValidationError]:
    for error in errors:
        yield error
        yield from _with_causes(iter(error.context))


def _at(value: Any, path: Sequence[Any]) -> Any:
    return reduce(getitem, path, value)


def _drifted(schema: JsonObject | None, arguments: JsonObject) -> bool:
    """Whether the arguments fit once values such as "3" are read in the declared type."""
    errors = list(islice(_with_causes(schema_errors(schema, arguments)), _MOST_RECASTS))
    paths = dict.fromkeys(
        tuple(error.absolute_path) for error in errors if error.validator in ("type", "enum")
    )
    # Deepest first, so that no change removes a later path.
    for *parents, last in sorted(filter(None, paths), key=len, reverse=True):
        path = (*parents, last)
        for value in _recast(_at(arguments, path)):
            changed = deepcopy(arguments)
            _at(changed, parents)[last] = value
            left = _with_causes(schema_errors(schema, changed))
            if all(tuple(error.absolute_path) != path for error in left):
                arguments = changed
                break
    return conforms(schema, arguments)


def _call_failure(call: ReplyCall, tools: Sequence[Tool]) -> Failure | None:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return "unknown_name"
    if call.arguments is None:
        return "invalid_payload"
    try:
        if conforms(tool.parameters, call.arguments):
            return None
        return "type_drift" if _drifted(tool.parameters, call.arguments) else "invalid_payload"
    except RecursionError:
        return "invalid_payload"


def repeats(prompt: Prompt, reply: Reply) -> bool:
    """Whether the reply makes the call whose result the model has just been given."""
    done = prompt.answered
    return done is not None and any(
        call.name == done.name and same_json(call.arguments, done.arguments) for call in reply.calls
    )


def _faults(prompt: Prompt, reply: Reply) -> Iterator[str]:
    if reply.outcome != "answered":
        yield "server_error"
        return
    yield from reply.faults
    named = isinstance(prompt.body.get("tool_choice"), dict)
    if reply.finish != ("tool_calls" if reply.calls else "stop") and not (named and reply.finish == "stop"):
        yield "finish_reason"


def classify(prompt: Prompt, condition: Condition, reply: Reply, loops: bool = False) -> Attempt:
    attempt = Attempt(prompt=prompt.id, bucket=prompt.bucket, condition=condition, reply=reply)
    if reply.outcome not in ("answered", "raised"):
        return attempt.but(unjudged=reply.error)
    if reply.finish in ("length", "content_filter"):
        return attempt.but(unjudged=f"finish_reason {reply.finish}")
    calls = reply.calls if attempt.called else ()
    by_call = [_call_failure(call, prompt.tools) for call in calls]
    of_known_tools = [failure for failure in by_call if failure != "unknown_name"]
    failures = list(filter(None, by_call))
    # A model may draft a call while it reasons, so that counts only when nothing else came of the turn.
    if holds_call(reply.content.strip() or ("" if calls else reply.reasoning), prompt.tools):
        failures.append("prose")
    if loops:
        failures.append("loop")
    went_on = reply.outcome == "answered" and bool(calls or reply.content.strip())
    return attempt.but(
        should_call=prompt.should_call,
        names_valid="unknown_name" not in by_call if calls else None,
        schemas_valid=not any(of_known_tools) if of_known_tools else None,
        recovered=went_on and not failures if prompt.answered else None,
        failures=tuple(dict.fromkeys(failures)),
        faults=tuple(_faults(prompt, reply)),
    )

"""The check `grammar_enforces`: output that breaks what the request promises does not reach the client."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from fuzzcall.checks.compare import same_call
from fuzzcall.checks.evidence import Asker, Evidence, Observation, Seen
from fuzzcall.families.output import produce
from fuzzcall.values.arguments import conforms
from fuzzcall.values.case import Call, Delivery, Message, RenderedCase
from fuzzcall.values.errors import DiscardError

_UNDECLARED = "undeclared"
_FAR = 100_000
_MOST_BREACHES = 2


def _other_values(value: Any) -> tuple[Any, ...]:
    """Each is written differently from any value of another type, in every format."""
    if isinstance(value, str):
        return "z", "z" * (2 * len(value) + 40)
    return (value + _FAR, value - _FAR, "z") if type(value) is int else ("z",)


def _breaches(evidence: Evidence, call: Call) -> Iterator[Call]:
    changed = [
        call.arguments | {key: new} for key, old in call.arguments.items() for new in _other_values(old)
    ]
    shorter = [
        {key: value for key, value in call.arguments.items() if key != left} for left in call.arguments
    ]
    schema = evidence.schema_of(call.name)
    return (call.but(arguments=each) for each in (*changed, *shorter) if not conforms(schema, each))


def _reaches_client(evidence: Evidence, meant: Message, call: Call, ask: Asker) -> bool:
    """Whether a model can write this call in the place of the message's, and the client then gets it."""
    case = RenderedCase(request=evidence.case.request, message=meant.but(calls=(call,)), delivery=Delivery())
    with suppress(DiscardError):
        other = ask.about(Evidence(case, produce(evidence.output.format, case)))
        return any(same_call(call, read) for read in other.again(case, "whole")[0].calls)
    return False


def grammar_enforces(seen: Observation) -> Iterator[Seen]:
    evidence, request, meant = seen.evidence, seen.evidence.case.request, seen.evidence.expected
    if not (seen.ask and seen.ask.has_grammars and evidence.exact and meant) or request.special_tools:
        return
    if request.forces_call and not meant.calls and not seen.reply.calls:
        yield Seen("choice_unenforced", "the engine lets a model answer with no call")
    if request.strict and request.tool_choice != "named" and meant.calls and seen.mode == "whole":
        first = meant.calls[0]
        for call in (first.but(name=_UNDECLARED), *islice(_breaches(evidence, first), _MOST_BREACHES)):
            if _reaches_client(evidence, meant, call, seen.ask):
                written = json.dumps(call.arguments, ensure_ascii=False)[:200]
                yield Seen("schema_unenforced", f"the engine lets a model call {call.name} with {written}")
                return

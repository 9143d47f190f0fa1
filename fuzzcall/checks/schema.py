"""The check `arguments_schema`. A parser need not validate, so only what the engine changed counts."""

import json
from collections.abc import Iterator
from typing import Any

from fuzzcall.checks.compare import call_symptom, recovers, squeezed
from fuzzcall.checks.evidence import Evidence, Observation
from fuzzcall.checks.literals import literals_of
from fuzzcall.values.arguments import conforms, schema_errors
from fuzzcall.values.case import Call


def _other_types(value: Any) -> list[Any]:
    return (
        literals_of(value) if isinstance(value, str) else [json.dumps(value, ensure_ascii=False), str(value)]
    )


def _misread(evidence: Evidence, call: Call) -> Iterator[str]:
    """With no answer to go by: whether the same text spells arguments that fit the schema better."""
    schema, text = evidence.schema_of(call.name), squeezed(evidence.text)
    errors = list(schema_errors(schema, call.arguments))
    for key in dict.fromkeys(str(error.path[0]) for error in errors if error.path):
        for value in _other_types(call.arguments[key]):
            retyped = call.but(arguments=call.arguments | {key: value})
            fits = all(key not in list(error.path)[:1] for error in schema_errors(schema, retyped.arguments))
            written = evidence.render_call(retyped) if fits else None
            if written and (written == evidence.render_call(call) or squeezed(written) in text):
                yield "wrong_type"
                return
    for key in set((schema or {}).get("required", ())) - call.arguments.keys():
        # The markup around a key, learnt from a call that has one of that name.
        written = evidence.render_call(call.but(arguments={key: "x"})) or ""
        if (at := written.rfind(key, 0, written.rfind("x"))) > 0 and written[
            at - 1 : at + len(key) + 1
        ] in evidence.text:
            yield "wrong_keys"
            return


def arguments_schema(seen: Observation) -> Iterator[str]:
    evidence, reply = seen.evidence, seen.reply
    if evidence.cut:
        return
    if evidence.expected is None:
        for read, call in zip(reply.calls, reply.message.calls, strict=True):
            if read.arguments is not None:
                yield from _misread(evidence, call)
    elif evidence.exact and len(reply.calls) == len(evidence.expected.calls):
        for meant, read in zip(evidence.expected.calls, reply.calls, strict=True):
            changed = read.name == meant.name and read.arguments is not None and not recovers(meant, read)
            if changed and not conforms(evidence.schema_of(read.name), read.arguments):
                yield call_symptom(meant, read)
                return

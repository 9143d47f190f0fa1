"""The strategies, checks and statuses of CanIToolCall's spec, with its normalisation `soft-v1`."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from fuzzcall.checks.compare import calls_symptom, same_call, same_calls, same_text, text_symptom
from fuzzcall.families.output import Output
from fuzzcall.store.records import Record
from fuzzcall.values.arguments import conforms, descendants, keys_in
from fuzzcall.values.case import Message
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.reply import Reply

Grade = Literal["pass", "soft_pass", "fail"]

NONSTREAM = "nonstream"
OF_THE_SPEC = ("one", "special", "token", *(f"rand:{seed}:8" for seed in range(1, 6)))
WITH_STOP = "+stop"
"""Ends the name of a strategy that puts the stop token into the last delta. The spec has none."""
STRATEGIES = (*OF_THE_SPEC, f"one{WITH_STOP}", f"token{WITH_STOP}")
_STRATEGY = re.compile(r"(one|special|token|rand:\d{1,20}:[1-9]\d{0,8})(\+stop)?")


def strategies_named(names: Sequence[str] | None) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(name.strip().lower() for name in names or STRATEGIES))
    for name in chosen:
        if not _STRATEGY.fullmatch(name):
            raise FuzzcallError(
                f"--strategy {name}: unknown. Use one, special, token or rand:SEED:MAX, and maybe +stop."
            )
    return chosen


def splits_of(strategy: str, output: Output) -> tuple[int, ...] | None:
    if strategy == "token":
        return None
    if strategy == "one":
        return ()
    if strategy == "special":
        special = {output.format.added_tokens[token] for token in output.format.special_tokens}
        return tuple(at for at, pair in enumerate(pairwise(output.ids), 1) if special.intersection(pair))
    seed, most = map(int, strategy.split(":")[1:])
    sizes, splits = random.Random(seed), [0]
    while (at := splits[-1] + sizes.randint(1, most)) < len(output.ids):
        splits.append(at)
    return tuple(splits[1:])


def _expected_match(expected: Message, reply: Reply) -> Grade:
    if reply.outcome != "answered" or calls_symptom(expected.calls, reply.calls):
        return "fail"
    symptom = text_symptom(expected, reply)
    return "pass" if symptom is None else "soft_pass" if symptom == "edge_whitespace" else "fail"


def _expected_error(accept: Sequence[str], raw: str, reply: Reply) -> Grade:
    if reply.calls:
        return "fail"
    if reply.outcome != "answered":
        return "pass" if reply.outcome == "raised" and "exception" in accept else "fail"
    if "no_tool_calls" in accept:
        return "pass"
    if "content_passthrough" not in accept or reply.content.strip() != raw.strip():
        return "fail"
    return "pass" if reply.content == raw else "soft_pass"


def _agreement(left: Reply, right: Reply) -> Grade:
    exceptions = {(reply.outcome, reply.error.partition(":")[0]) for reply in (left, right)}
    if len(exceptions) > 1 or not same_calls(left.calls, right.calls) or not same_text(left, right):
        return "fail"
    return "pass" if (left.content, left.reasoning) == (right.content, right.reasoning) else "soft_pass"


def _call_texts(turn: Message | Reply) -> str:
    texts = [call.name for call in turn.calls]
    for call in turn.calls:
        texts += [*keys_in(call.arguments), *(v for v in descendants(call.arguments) if isinstance(v, str))]
    return "\0".join(texts)


def _leaks(expected: Message | None, markers: Sequence[str], reply: Reply) -> bool:
    # Passing malformed output through as content is graceful.
    allowed = expected or Message(content=reply.content)
    fields = [
        (allowed.content, reply.content),
        (allowed.reasoning, reply.reasoning),
        (_call_texts(allowed), _call_texts(reply)),
    ]
    return any(marker in shown and marker not in meant for meant, shown in fields for marker in markers)


def _breaks_schema(record: Record, expected: Message, reply: Reply) -> bool:
    schemas = {tool.name: tool.parameters for tool in record.offered}
    faithful = {
        at for at, pair in enumerate(zip(expected.calls, reply.calls, strict=False)) if same_call(*pair)
    }
    return any(
        call.name not in schemas or not (at in faithful or conforms(schemas[call.name], call.arguments))
        for at, call in enumerate(reply.calls)
    )


def grades(
    record: Record, markers: Sequence[str], replies: Mapping[str, Reply]
) -> Iterator[tuple[str, str, Grade]]:
    """Rows of check, strategy and grade. `replies` is by strategy, `nonstream` first."""
    expected = record.message
    meant = [call.name for call in expected.calls] if expected else []
    first_stream = next(reply for strategy, reply in replies.items() if strategy != NONSTREAM)
    for strategy, reply in replies.items():
        if expected:
            yield "expected_match", strategy, _expected_match(expected, reply)
        elif error := record.expected_error:
            yield "expected_error", strategy, _expected_error(error.accept, record.raw_output, reply)
        if strategy != NONSTREAM:
            yield "stream_equals_nonstream", strategy, _agreement(replies[NONSTREAM], reply)
            yield "split_invariance", strategy, _agreement(first_stream, reply)
        faults = {
            "no_leakage": _leaks(expected, markers, reply),
            "arguments_json": any(call.arguments is None for call in reply.calls),
            "arguments_schema": _breaks_schema(record, expected or Message(), reply),
            "parallel_order": len(meant) > 1 and [call.name for call in reply.calls] != meant,
        }
        yield from ((check, strategy, "fail" if fault else "pass") for check, fault in faults.items())

"""How a reply differs from a message, or from another reply, as a symptom."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from fuzzcall.values.arguments import children, json_type, rebuild, same_json
from fuzzcall.values.case import Call, Message
from fuzzcall.values.reply import Reply, ReplyCall


def same_call(expected: Call, observed: ReplyCall) -> bool:
    return expected.name == observed.name and same_json(expected.arguments, observed.arguments)


def _relaxed(value: Any) -> Any:
    return unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else value


def recovers(expected: Call, observed: ReplyCall) -> bool:
    """`same_call` for edited output, where nobody can tell whose the whitespace around a value is."""
    wanted, got = (
        rebuild(arguments, _relaxed, _relaxed) for arguments in (expected.arguments, observed.arguments)
    )
    return expected.name == observed.name.strip() and same_json(wanted, got)


def _value_symptom(expected: Any, observed: Any) -> str:
    kinds = {json_type(expected), json_type(observed)}
    if len(kinds) > 1 and kinds != {"integer", "number"}:
        return "wrong_type"
    if isinstance(expected, dict):
        if expected.keys() != observed.keys():
            return "wrong_keys"
        observed = {key: observed[key] for key in expected}
    for wanted, got in zip(children(expected), children(observed), strict=False):
        if not same_json(wanted, got):
            return _value_symptom(wanted, got)
    return "wrong_value"


def call_symptom(expected: Call, observed: ReplyCall) -> str:
    """What is wrong with a call that is known to differ."""
    if observed.arguments is None:
        return "invalid_arguments"
    if expected.name != observed.name:
        return "wrong_name"
    return _value_symptom(expected.arguments, observed.arguments)


def calls_symptom(expected: Sequence[Call], observed: Sequence[ReplyCall]) -> str | None:
    if len(observed) != len(expected):
        return "lost_call" if len(observed) < len(expected) else "extra_call"
    wrong = [
        (wanted, got) for wanted, got in zip(expected, observed, strict=True) if not same_call(wanted, got)
    ]
    if not wrong:
        return None
    if all(any(same_call(wanted, got) for _, got in wrong) for wanted, _ in wrong):
        return "call_order"
    return call_symptom(*wrong[0])


def text_symptom(expected: Message, reply: Reply) -> str | None:
    pairs = [(expected.reasoning, reply.reasoning), (expected.content, reply.content)]
    if all(wanted == got for wanted, got in pairs):
        return None
    wrong = [(wanted.strip(), got.strip()) for wanted, got in pairs if wanted.strip() != got.strip()]
    if not wrong:
        return "edge_whitespace"
    if len(wrong) == 2 and any(wanted and wanted in got for (wanted, _), (_, got) in (wrong, wrong[::-1])):
        return "moved_text"
    wanted, got = wrong[0]
    return "lost_text" if len(got) < len(wanted) else "wrong_text"


def is_right(expected: Message, reply: Reply) -> bool:
    wrong = calls_symptom(expected.calls, reply.calls) or text_symptom(expected, reply)
    return reply.outcome == "answered" and wrong in (None, "edge_whitespace")


def same_calls(left: Sequence[ReplyCall], right: Sequence[ReplyCall]) -> bool:
    return len(left) == len(right) and all(
        a.name == b.name
        and (a.text == b.text if a.arguments is None else same_json(a.arguments, b.arguments))
        for a, b in zip(left, right, strict=True)
    )


def same_text(left: Reply, right: Reply) -> bool:
    return (left.reasoning.strip(), left.content.strip()) == (right.reasoning.strip(), right.content.strip())


def squeezed(text: str) -> str:
    return "".join(text.split())


def shown_text(turn: Message | Reply) -> str:
    return f"{turn.reasoning} {turn.content}"


def keeps_words(meant: str, shown: str) -> bool:
    """Whether each word is there, in order, whatever else stands between them."""
    position, shown = 0, _relaxed(shown)
    for word in _relaxed(meant).split():
        if (found := shown.find(word, position)) < 0:
            return False
        position = found + len(word)
    return True


def unmatched(
    meant: Sequence[Call], read: Sequence[ReplyCall], same: Callable[[Call, ReplyCall], bool]
) -> tuple[list[Call], list[ReplyCall]]:
    """The calls that were meant and not read, and those that were read and not meant."""
    missing, surplus = list(meant), []
    for call in read:
        if (match := next((each for each in missing if same(each, call)), None)) is None:
            surplus.append(call)
        else:
            missing.remove(match)
    return missing, surplus

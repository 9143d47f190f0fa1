"""What can be said of a reply when the output behind it is not known. The model may be what is at fault."""

from collections.abc import Collection, Iterator

from fuzzcall.checks.compare import shown_text
from fuzzcall.checks.judge import ranked
from fuzzcall.checks.protocol import protocol_faults
from fuzzcall.checks.replies import finishes_for
from fuzzcall.values.arguments import schema_errors
from fuzzcall.values.case import Request
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Mode, Verdict

_OF_KEYWORD = {
    **dict.fromkeys(("type", "anyOf", "oneOf"), "wrong_type"),
    **dict.fromkeys(("required", "additionalProperties"), "wrong_keys"),
}
_MOST_TOKENS_OF_AN_EMPTY_TURN = 8
"""Such as an empty thought, and the stop token."""


def _symptoms(
    request: Request, markers: Collection[str], reply: Reply, tokens: int
) -> Iterator[tuple[str, str]]:
    cut, schemas = reply.finish == "length", {tool.name: tool.parameters for tool in request.tools}
    for call in reply.calls[:-1] if cut else reply.calls:
        if call.arguments is None:
            yield "arguments_json", "invalid_arguments"
        elif call.name in schemas:
            errors = schema_errors(schemas[call.name], call.arguments)
            yield from (
                ("arguments_schema", _OF_KEYWORD.get(str(e.validator), "wrong_value")) for e in errors
            )
        elif schemas and call.name.strip():
            yield "arguments_schema", "wrong_name"
    if cut:
        return
    # An answer may well quote what the user wrote.
    asked = [turn.content for turn in request.messages if turn.role in ("user", "tool")]
    if any(each in shown_text(reply) and not any(each in text for text in asked) for each in markers):
        yield "no_leakage", "leaked_markup"
    if (
        not (reply.calls or reply.reasoning or reply.content.strip())
        and tokens > _MOST_TOKENS_OF_AN_EMPTY_TURN
    ):
        yield "expected_error", "empty_turn"
    yield from (("stream_protocol", fault) for fault in protocol_faults(reply))
    if reply.finish not in finishes_for(request, reply):
        yield "finish_reason", "finish_reason"


def judge_logged(
    request: Request, markers: Collection[str], mode: Mode, reply: Reply, tokens: int
) -> list[Verdict]:
    """`tokens` is how many the model generated, or 0 if that is not known."""
    found = dict.fromkeys(_symptoms(request, markers, reply, tokens))
    return ranked(
        [Verdict(check=check, symptom=each, mode=mode, class_="robustness") for check, each in found]
    )

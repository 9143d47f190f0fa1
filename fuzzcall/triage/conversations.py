"""The reduction pass for a request's conversation."""

from collections.abc import Iterator, Sequence

from fuzzcall.families.output import Output
from fuzzcall.strategies.rewrite import with_request
from fuzzcall.triage import passes
from fuzzcall.triage.passes import shorter
from fuzzcall.values.case import Case, Turn


def _is_whole(turns: Sequence[Turn]) -> bool:
    """Whether every call has its result and every result its call, and it is the model's turn."""
    unanswered = 0
    for turn in turns:
        if (turn.role == "tool") != (unanswered > 0):
            return False
        unanswered = unanswered - 1 if turn.role == "tool" else len(turn.calls)
    return not unanswered and any(turn.role == "user" for turn in turns) and turns[-1].role != "assistant"


def _blank(turn: Turn) -> Turn:
    calls = tuple(call.but(arguments={}) for call in turn.calls)
    return Turn(role=turn.role, content="" if calls else "x", calls=calls)


def _simpler_turns(turn: Turn, output: Output) -> Iterator[Turn]:
    yield _blank(turn)
    yield turn.but(reasoning="")
    for part in ("reasoning", "content"):
        yield from (turn.but(**{part: new}) for new in passes.simpler_text(getattr(turn, part), output))
    for index, call in enumerate(turn.calls):
        for new in ({}, *passes.simpler_objects(call.arguments, output)):
            yield turn.but(calls=(*turn.calls[:index], call.but(arguments=new), *turn.calls[index + 1 :]))


def _simpler_conversations(turns: Sequence[Turn], output: Output) -> Iterator[Sequence[Turn]]:
    yield ()
    yield [_blank(turn) for turn in turns]
    for start in reversed(range(len(turns))):
        if turns[start].calls:
            call, rest = turns[start].but(calls=turns[start].calls[:1]), start + 1 + len(turns[start].calls)
            yield [Turn(role="user", content="x"), call, *turns[start + 1 : start + 2], *turns[rest:]]
    whole = _is_whole(turns)
    yield from (kept for kept in shorter(turns) if _is_whole(kept) or not whole)
    for index, turn in enumerate(turns):
        yield from ([*turns[:index], new, *turns[index + 1 :]] for new in _simpler_turns(turn, output))


def conversation(case: Case, output: Output) -> Iterator[Case]:
    if turns := case.request.messages:
        yield from (with_request(case, messages=tuple(new)) for new in _simpler_conversations(turns, output))

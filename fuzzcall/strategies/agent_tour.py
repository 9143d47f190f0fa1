"""The tour of what agents use: a few small cases for each API, for conversations and for grammars."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

from fuzzcall.families.format import Format
from fuzzcall.families.syntax import Shape
from fuzzcall.strategies import agents
from fuzzcall.strategies.generate import PLAIN, fit
from fuzzcall.strategies.rewrite import message_of, with_arguments, with_delivery, with_message, with_request
from fuzzcall.strategies.tour import PROSE, cuts
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.exchange import Api


def _cut(format: Format, case: Case) -> list[Case]:
    with suppress(DiscardError):
        return list(cuts(format, case))
    return []


def agent_tour(rng: Random, format: Format, shapes: Sequence[Shape], apis: Sequence[Api]) -> Iterator[Case]:
    calls = message_of(PLAIN).calls
    plain = fit(rng, PLAIN, shapes)
    busy = fit(rng, with_message(PLAIN, reasoning=PROSE, content=PROSE, calls=calls * 2), shapes)
    answer = fit(
        rng,
        with_message(with_request(PLAIN, thinking=True), reasoning=PROSE, content=PROSE, calls=()),
        shapes,
    )
    long_call = with_arguments(plain, 0, {"a": PROSE})
    going_on = agents.after_results(agents.with_system(answer), message_of(busy).but(content=""))
    for api in apis:
        cases = [going_on, with_request(busy, follow_up=True)]
        if api == "chat":
            forced = (with_request(case, tool_choice="required") for case in (plain, answer))
            cases += [*_cut(format, going_on), *forced]
            reasoned = fit(rng, with_message(PLAIN, reasoning=PROSE), shapes)
            cases += [
                with_request(case, strict=True) for case in (plain, reasoned, with_arguments(plain, 0, {}))
            ]
        else:
            cases = [plain, busy, with_delivery(busy, splits=()), *cases]
            cases += [*_cut(format, answer)[-1:], *_cut(format, long_call)[-1:]]
        if api == "responses":
            cases += [
                agents.with_custom_tool(plain),
                *(agents.in_namespace(plain, s) for s in agents.SEPARATORS),
            ]
        yield from (with_request(case, api=api) for case in cases)

"""The tour of what agents use: a few small cases for each API, for conversations and for grammars."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import Shape, syntax_of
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


def _seams(format: Format, case: Case) -> Iterator[Case]:
    """Each has a delta that ends one part of the turn and begins the next, so that items change in it."""
    with suppress(DiscardError):
        output = produce(format, case)
        for gap in output.layout.gaps() if output.layout else ():
            if gap.before and gap.after and gap.after.role in ("content", "name"):
                first = bisect_right(output.ends, gap.start)
                for last in (
                    bisect_right(output.ends, gap.end) - 1,
                    bisect_right(output.ends, gap.after.end),
                ):
                    splits = (at for at in range(1, len(output.ids)) if not first < at <= last)
                    yield with_delivery(case, splits=tuple(splits))


def _under_grammars(rng: Random, format: Format, plain: Case, reasoned: Case) -> Iterator[Case]:
    strict = [plain, reasoned, with_arguments(plain, 0, {}), with_arguments(plain, 0, {"a": True, "b": 1})]
    for value, keywords in agents.bounded_values(rng):
        strict.append(agents.with_keywords(with_arguments(plain, 0, {"a": value}), value, keywords))
    strict += (agents.with_twin_keys(plain, keys) for keys in agents.TWIN_KEYS[:2])
    yield from (with_request(case, strict=True) for case in strict)
    for marker in sorted(syntax_of(format).reasoning_markers):
        yield with_delivery(with_arguments(plain, 0, {"a": f"a{marker}b"}), guided=True)


def agent_tour(rng: Random, format: Format, shapes: Sequence[Shape], apis: Sequence[Api]) -> Iterator[Case]:
    plain = fit(rng, PLAIN, shapes)
    reasoned = fit(rng, with_message(PLAIN, reasoning=PROSE), shapes)
    worded = with_message(PLAIN, reasoning=PROSE, content=PROSE)
    busy = fit(rng, with_message(worded, calls=message_of(PLAIN).calls * 2), shapes)
    answer = fit(rng, with_message(with_request(worded, thinking=True), calls=()), shapes)
    going_on = agents.with_system(answer)
    if syntax_of(format).follows_results:
        going_on = agents.after_results(going_on, message_of(busy).but(content=""))
    for api in apis:
        cases = [going_on, with_request(busy, follow_up=True)]
        if api == "chat":
            cases += _cut(format, going_on)
            cases += (with_request(case, tool_choice="required") for case in (plain, answer))
            cases += _under_grammars(rng, format, plain, reasoned)
        else:
            cases = [plain, *cases, *_seams(format, busy)]
            cases += [*_cut(format, answer)[-1:], *_cut(format, with_arguments(plain, 0, {"a": PROSE}))[-1:]]
        if api == "responses":
            cases += [
                agents.with_custom_tool(plain),
                *(agents.in_namespace(plain, s) for s in agents.SEPARATORS),
            ]
        yield from (with_request(case, api=api) for case in cases)

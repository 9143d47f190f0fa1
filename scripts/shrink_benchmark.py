"""Buries each well-formed known bug in 20 KB with ten calls, shrinks it, and compares with Hypothesis.

Usage, from the repository's root: python -m scripts.shrink_benchmark [PART_OF_AN_ID]
"""

import string
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from statistics import median

import hypothesis
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

# No public entry point shrinks a given value.
from hypothesis.control import BuildContext
from hypothesis.internal.conjecture import engine
from hypothesis.internal.escalation import InterestingOrigin

from fuzzcall.families.output import produce
from fuzzcall.families.recognise import recognise
from fuzzcall.shrink.minimise import failing_as
from fuzzcall.strategies.rewrite import plain_schema, with_delivery, with_message, with_request
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import trigger_of
from fuzzcall.triage.identity import identify
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call, Case, Message, RawCase, Tool
from fuzzcall.values.errors import DiscardError
from tests.ground_truth import KNOWN_BUGS, aim_of, failing_case

LENGTH, CALLS, SAMPLE_EVERY = 20_000, 10, 8
WORDS = ("the", "harbour", "crane", "lifts", "forty", "crates", "before", "dawn,", "and", "rests.")


@dataclass(frozen=True)
class Outcome:
    length: int
    parses: int
    seconds: float


def prose(rng: Random, length: int) -> str:
    return " ".join(rng.choices(WORDS, k=length // 5))[:length].strip()


def burials(target: Target, case: Case) -> Iterator[Case]:
    """The case in the middle of other calls, first and last. Then with one long part, and no other call."""
    rng, message, delivery = Random(0), case.message, case.delivery
    count = CALLS - len(message.calls)
    filler = [
        Call(name=f"note{i % 3}", arguments={"title": prose(rng, 20), "body": prose(rng, LENGTH // count)})
        for i in range(count)
    ]
    tools = [Tool(name=call.name, parameters=plain_schema([call.arguments])) for call in filler[:3]]
    among = with_request(case, tools=(*case.request.tools, *tools))
    buried = [
        with_message(among, calls=(*filler[:at], *message.calls, *filler[at:]))
        for at in (count // 2, 0, count)
    ]
    if message.reasoning:
        buried.append(with_message(case, reasoning=f"{prose(rng, LENGTH)} {message.reasoning}"))
    for index, call in enumerate(message.calls[:1]):
        long = call.but(arguments={**call.arguments, "body": prose(rng, LENGTH)})
        declared = [
            tool.but(parameters=plain_schema([long.arguments])) if tool.name == call.name else tool
            for tool in case.request.tools
        ]
        calls = (long, *message.calls[index + 1 :])
        buried.append(with_message(with_request(case, tools=tuple(declared)), calls=calls))
    before = len(produce(target.format, case).ids)
    for each in buried:
        try:
            output = produce(target.format, each)
        except DiscardError:
            continue
        after = len(output.ids)
        if delivery.splits:
            each = with_delivery(each, splits=(*delivery.splits, *range(before, after, 8)))
        if delivery.cut:
            each = with_delivery(each, cut=delivery.cut + after - before)
        if len(output.text) >= LENGTH:
            yield each


def length_of(failure: Failure) -> int:
    """Of the output that arrives."""
    return len(failure.trial.sample(failure.target, failure.verdict).output)


def bug_of(failure: Failure) -> str:
    return identify(failure, trigger_of(failure)).id


def with_fuzzcall(original: Failure) -> tuple[Failure, Failure, Outcome] | None:
    """The buried failure and the shrunk one. The time includes the first parse, as it does for a user."""
    target = original.target
    for case in burials(target, original.case):
        target.forget()
        start, parses = time.monotonic(), target.parses
        if buried := failing_as(target, case, original.verdict):
            best = Shrinker(buried).shrink()
            return (
                buried,
                best,
                Outcome(length_of(best), target.parses - parses, time.monotonic() - start),
            )
    return None


_NAMES = st.text(string.ascii_letters + string.digits + "_", min_size=1)
_MESSAGES = st.tuples(
    st.text(), st.text(), st.lists(st.tuples(_NAMES, st.lists(st.tuples(_NAMES, st.text()))))
)


def choices(message: Message) -> Iterator[str | bool]:
    """What `_MESSAGES` must draw to give this message."""
    yield from (message.reasoning, message.content)
    for call in message.calls:
        yield from (True, call.name)
        for key, value in call.arguments.items():
            yield from (True, key, value)
        yield False
    yield False


def with_hypothesis(failure: Failure) -> Outcome:
    """The same start and the same test of failing. Schemas follow from the calls, at no cost to it."""
    target, lengths = failure.target, {}

    def test(data) -> None:
        with BuildContext(data, wrapped_test=test):
            reasoning, content, drawn = data.draw(_MESSAGES)
        calls = tuple(Call(name=name, arguments=dict(pairs)) for name, pairs in drawn)
        tools = tuple(
            Tool(name=name, parameters=plain_schema([call.arguments for call in calls if call.name == name]))
            for name in dict.fromkeys(call.name for call in calls)
        )
        case = with_message(
            with_request(failure.case, tools=tools), reasoning=reasoning, content=content, calls=calls
        )
        if (trial := failure.retry(case)) and failure.shown_by(trial):
            lengths[data.choices] = len(trial.output.text)
            data.mark_interesting(InterestingOrigin.from_exception(AssertionError()))

    target.forget()
    start, parses = time.monotonic(), target.parses
    options = settings(database=None, deadline=None, suppress_health_check=list(HealthCheck))
    engine.BUFFER_SIZE = 1 << 20  # The default holds 8 KB.
    runner = engine.ConjectureRunner(test, settings=options, random=Random(0))
    runner.cached_test_function(list(choices(failure.case.message)))
    with suppress(engine.RunIsComplete):
        runner.shrink_interesting_test_cases()
    (best,) = runner.interesting_test_cases.values()
    return Outcome(lengths[best.choices], target.parses - parses, time.monotonic() - start)


def is_comparable(case: Case) -> bool:
    """Whether `_MESSAGES` can draw the case."""
    values = [value for call in case.message.calls for value in call.arguments.values()]
    return not (case.delivery.splits or case.delivery.cut) and all(isinstance(value, str) for value in values)


def medians(outcomes: list[Outcome]) -> str:
    length, parses, seconds = (
        median(getattr(each, name) for each in outcomes) for name in Outcome.__annotations__
    )
    return f"median {length:.0f} characters, {parses:.0f} engine calls, {seconds:.2f} s"


def main() -> None:
    records = [
        record
        for record in KNOWN_BUGS
        if record["tier"] == "clear"
        and record["kind"] not in ("time", "deviation")
        and "".join(sys.argv[1:]) in record["id"]
    ]
    outcomes, pairs, same, short, ten, comparable = [], [], 0, 0, 0, 0
    with Targets() as targets:
        for record in records:
            target = targets.open(aim_of(record, record["fails_on"][-1]))
            trial = run_trial(target, recognise(target.format, failing_case(record, target.format)))
            if isinstance(trial.case, RawCase) or not trial.failures:
                reason = "no message renders to it" if trial.failures else "it passes"
                print(f"{record['id']}: left out: {reason}")
                continue
            original = Failure(target, trial, trial.failures[0])
            if (shrunk := with_fuzzcall(original)) is None:
                print(f"{record['id']}: left out: it stops failing when it is buried")
                continue
            buried, best, outcome = shrunk
            is_same, is_short = (
                bug_of(best) == bug_of(Shrinker(original).shrink()),
                outcome.length <= len(record["raw_output"]),
            )
            calls = len(buried.trial.output.message.calls)
            same, short, ten = same + is_same, short + is_short, ten + (calls == CALLS)
            outcomes.append(outcome)
            print(
                f"{record['id']}: {calls} calls, {length_of(buried)} to {outcome.length} "
                f"characters (original {len(record['raw_output'])}), "
                f"{outcome.parses} engine calls, {outcome.seconds:.1f} s"
                + ", ANOTHER BUG" * (not is_same)
                + ", LONGER" * (not is_short),
                flush=True,
            )
            comparable += is_comparable(buried.case)
            if is_comparable(buried.case) and comparable % SAMPLE_EVERY == 0:
                pairs.append((outcome, with_hypothesis(buried)))
                print(f"  Hypothesis: {pairs[-1][1]}", flush=True)
    print(f"\n{len(outcomes)} of {len(records)} buried, {ten} of them among ten calls.")
    print(f"Same bug: {same}. No longer than the original: {short}.")
    print(f"fuzzcall: {medians(outcomes)}; slowest {max(each.seconds for each in outcomes):.1f} s")
    if pairs:
        print(f"On {len(pairs)}, every {SAMPLE_EVERY}th of the {comparable} that both can shrink:")
        for name, side in zip(
            ("fuzzcall", f"Hypothesis {hypothesis.__version__}"), zip(*pairs, strict=True), strict=True
        ):
            print(f"  {name}: {medians(list(side))}")


if __name__ == "__main__":
    main()

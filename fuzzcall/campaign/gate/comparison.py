"""How one case fares on the head beside the base."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from fuzzcall.campaign.gate.change import Statement
from fuzzcall.checks.compare import same_calls
from fuzzcall.trials.trial import Trial
from fuzzcall.values.base import Value
from fuzzcall.values.progress import Cause
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import FAILING, Class, Mode, Verdict


class Difference(NamedTuple):
    """Behaviour that changed without getting better or worse."""

    format: str
    output: str
    mode: Mode
    base: Reply
    head: Reply


class Comparison(Value):
    """What the two sides showed on one target, besides regressions."""

    ran: frozenset[Statement] = frozenset()
    at_setup: frozenset[Statement] = frozenset()
    """Changed statements that ran while the format was set up."""
    entered: bool = False
    """Whether any changed function ran."""
    traced: int = 0
    reaching: int = 0
    """How many of the traced cases ran a changed statement."""
    old: int = 0
    """Cases that fail on both sides."""
    changed: dict[str, int] = {}
    examples: dict[str, Difference] = {}
    """For each kind of change, its shortest output."""
    fixes: tuple[Cause, ...] = ()

    def plus(self, round: "Comparison") -> "Comparison":
        examples = sorted(
            (*self.examples.items(), *round.examples.items()), key=lambda each: -len(each[1].output)
        )
        return Comparison(
            ran=self.ran | round.ran,
            at_setup=self.at_setup | round.at_setup,
            entered=self.entered or round.entered,
            traced=self.traced + round.traced,
            reaching=self.reaching + round.reaching,
            old=self.old + round.old,
            changed=Counter(self.changed) + Counter(round.changed),
            examples=dict(examples),
            fixes=(*self.fixes, *round.fixes),
        )


_LOOKS_VALID = (
    "wrong_name",
    "wrong_value",
    "wrong_type",
    "wrong_keys",
    "closed_cut_call",
    "extra_call",
    "call_order",
)
_GRAVITY = {"time": 5, "call": 3, "exception": 3, "text": 1}


def _gravity(verdict: Verdict) -> int:
    """Coarser than the rank, because which of two wrong calls is the worse one is a matter of taste."""
    if verdict.class_ not in FAILING:
        return 0
    return 4 if verdict.symptom in _LOOKS_VALID else _GRAVITY.get(verdict.area, 2)


def own_faults(trial: Trial, mode: Mode, pursued: Collection[Class]) -> list[Verdict]:
    """What is wrong with one reply, whatever the other mode does."""
    return [v for v in trial.verdicts if v.mode == mode and v.class_ in pursued and not v.compares_modes]


def is_worse(verdict: Verdict, head: Trial, base: Trial, pursued: Collection[Class]) -> bool:
    """Whether a verdict on the head is a regression from the base."""
    if base.unjudged or verdict.class_ not in pursued:
        return False
    if verdict.compares_modes or verdict.symptom == "not_served":
        # Modes also disagree once one of them is fixed, and turning a request down beats misreading it.
        return not any(
            each.class_ in pursued and _gravity(each) >= bool(_gravity(verdict)) for each in base.verdicts
        )
    if not (before := own_faults(base, verdict.mode, pursued)):
        return True
    if _gravity(verdict) > max(map(_gravity, before)):
        return True
    if verdict.symptom == "raised":
        return head.replies[verdict.mode].by_accident and not base.replies[verdict.mode].by_accident
    # All the old harm, and one of another kind on top of it.
    still = all(any(map(old.same_way, head.verdicts)) for old in before)
    return still and bool(_gravity(verdict)) and verdict.area not in {old.area for old in before}


def difference(base: Reply, head: Reply) -> str | None:
    """Which part of a reply changed. Ids are random, and an error's wording is no behaviour."""
    parts = {
        "whether it is answered": base.outcome == head.outcome,
        "the calls": same_calls(base.calls, head.calls),
        "the text": (base.reasoning.strip(), base.content.strip())
        == (head.reasoning.strip(), head.content.strip()),
        "the finish reason": base.finish == head.finish,
        "white space around the text": (base.reasoning, base.content) == (head.reasoning, head.content),
    }
    return next((part for part, same in parts.items() if not same), None)

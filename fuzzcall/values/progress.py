"""What a campaign has learnt about one target. Rounds take it and give it back, so they can run anywhere."""

from collections import Counter
from typing import Literal

from fuzzcall.values.base import Value
from fuzzcall.values.case import Case
from fuzzcall.values.finding import Setup
from fuzzcall.values.verdict import Mode, Verdict

MOST_KEPT_CASES = 64


class Cause(Value):
    """One way in which a finding shows on a target."""

    finding: str
    case: Case
    verdict: Verdict
    trigger: tuple[str, ...]
    """The features that this case needs. The finding's own are those of its first sample."""
    modes: tuple[Mode, ...]


class Progress(Value):
    version: Literal[1] = 1
    setup: Setup | None = None
    rounds: int = 0
    cases: int = 0
    parses: int = 0
    seconds: float = 0.0
    engine_cpu: float = 0.0
    causes: tuple[Cause, ...] = ()
    arcs: frozenset[int] = frozenset()
    """Checksums of the branches taken in the engine's parser modules."""
    kept: tuple[Case, ...] = ()
    """The latest cases that took a new branch."""
    excused: dict[str, int] = {}
    """Cases by `CLASS: reason`, for the classes `format` and `policy`."""
    unjudged: dict[str, int] = {}
    """Cases by the reason why they count neither as a pass nor as a failure."""
    origins: dict[str, tuple[str, ...]] = {}
    """For a finding, the user's tools that its case called before it was shrunk."""

    def split(self, own_tools: bool) -> tuple["Progress", "Progress"]:
        """The part that may be shared, and the rest. `plus` joins them again."""
        if own_tools:
            hidden = Progress(
                causes=self.causes, kept=self.kept, unjudged=self.unjudged, origins=self.origins
            )
            return self.but(causes=(), kept=(), unjudged={}, origins={}), hidden
        stalling = {cause.finding for cause in self.causes if cause.verdict.area == "time"}
        shared = self.but(causes=tuple(cause for cause in self.causes if cause.finding not in stalling))
        return shared, Progress(causes=tuple(cause for cause in self.causes if cause.finding in stalling))

    @property
    def judged(self) -> bool:
        """Whether any case passed or failed."""
        return bool(self.causes) or self.cases > sum(self.unjudged.values())

    def plus(self, round: "Progress") -> "Progress":
        causes = {
            (c.finding, c.trigger, c.verdict.symptom, c.modes): c for c in (*self.causes, *round.causes)
        }
        return Progress(
            setup=round.setup or self.setup,
            rounds=self.rounds + round.rounds,
            cases=self.cases + round.cases,
            parses=self.parses + round.parses,
            seconds=self.seconds + round.seconds,
            engine_cpu=self.engine_cpu + round.engine_cpu,
            causes=tuple(causes.values()),
            arcs=self.arcs | round.arcs,
            kept=(*self.kept, *round.kept)[-MOST_KEPT_CASES:],
            excused=Counter(self.excused) + Counter(round.excused),
            unjudged=Counter(self.unjudged) + Counter(round.unjudged),
            origins=round.origins | self.origins,
        )

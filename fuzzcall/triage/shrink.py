"""The shrinker: greedy passes that keep a case failing in the same way."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from fuzzcall.families.output import Output
from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.features import FEATURES, features_of
from fuzzcall.strategies.rewrite import with_delivery
from fuzzcall.triage.conversations import conversation
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.passes import PASSES, Pass, polish
from fuzzcall.values.case import Case, RawCase
from fuzzcall.values.exchange import FATAL

_MOST_ATTEMPTS = 3000
_MOST_FATAL_ATTEMPTS = 60
"""Those that hang or kill a worker. Each costs as much as hundreds of others."""
_PATIENCE_WITH_A_HANG = 0.1
_LONGEST_REDELIVERED = 60
_READABLE = str.maketrans("xfgabc1 \n\t", "\1\2\3\4\5\6\7\10\11\12") | dict.fromkeys(range(9), 127)

Size = tuple[int, int, int, int, int, str]


def _oddities(subject: Subject) -> int:
    """What a reader would stumble over, and take for the cause: invisible characters and empty keys."""
    text = "".join((*subject.prose, *subject.keys, *subject.strings)).replace("\n", "")
    invisible = 0 if text.isprintable() else sum(not character.isprintable() for character in text)
    return invisible + text.count('"":')


def size_of(case: Case, output: Output) -> Size:
    """Smaller is easier to act on: fewer suspects for the cause first, and only then less to read."""
    weight = sum(feature.weight for feature in features_of(case, output.syntax)) + isinstance(case, RawCase)
    request = len(repr(case.request.model_dump(exclude_defaults=True)))
    splits = len(case.delivery.splits or ()) + case.delivery.stop_with_last
    oddities = _oddities(Subject(case, output.syntax))
    return weight, oddities, len(output.text), request, splits, output.text.translate(_READABLE)


class Shrinker:
    best: Failure
    """Always a failing case, so it can be read after an interruption."""

    def __init__(
        self,
        failure: Failure,
        allowed: Callable[[Failure], bool] = lambda _: True,
        passes: Sequence[Pass] = (*PASSES, conversation),
    ) -> None:
        self._passes = passes
        self._accept(failure)
        self._allowed = allowed
        self._tried: set[int] = set()
        self._slow = failure.verdict.area == "time"
        self.attempts = self._fatal_attempts = 0

    def shrink(self) -> Failure:
        if self.best.verdict.symptom == "superlinear":
            return self.best  # Its length is the point.
        start, target = self.best, self.best.target
        patience = target.patience
        target.patience = _PATIENCE_WITH_A_HANG if self._slow else patience
        try:
            while sum(map(self._run, self._passes)) or self._redeliver() or self._run(polish):
                pass
        finally:
            target.patience = patience
        # With so little patience, a parse that is merely slow can pass for a hang.
        if (
            self._slow
            and self.best is not start
            and not self._still_fails(self.best.case, self.best.trial.output)
        ):
            self.best = start
        return self.best

    @property
    def spent(self) -> bool:
        return self.attempts >= _MOST_ATTEMPTS or self._fatal_attempts >= _MOST_FATAL_ATTEMPTS

    def _accept(self, failure: Failure) -> None:
        self.best = failure
        self._size = size_of(failure.case, failure.trial.output)
        self._features = {feature.name for feature in features_of(failure.case, failure.trial.output.syntax)}

    def _run(self, proposals: Pass) -> bool:
        """Goes on from the same place after a success: what failed just before it would fail again."""
        improved, position = False, 0
        while not self.spent:
            for case in islice(proposals(self.best.case, self.best.trial.output), position, None):
                if self._attempt(case):
                    improved = True
                    break
                position += 1
            else:
                break
        return improved

    def _attempt(self, case: Case) -> bool:
        if (key := hash(repr(case))) in self._tried or self.spent:
            return False
        self._tried.add(key)
        # A case that gains a feature may fail for a new reason.
        gained = [f for f in features_of(case, self.best.trial.output.syntax) if f.name not in self._features]
        if any(feature.weight > 1 for feature in gained):
            return False
        prepared = self.best.prepare(case)
        if prepared is None or size_of(*prepared) >= self._size:
            return False
        self.attempts += 1
        return self._still_fails(*prepared)

    def _still_fails(self, case: Case, output: Output) -> bool:
        """If so, the case becomes the best."""
        trial = self.best.run(case, output)
        self._fatal_attempts += bool(trial and any(r.outcome in FATAL for r in trial.replies.values()))
        failure = trial and self.best.shown_by(trial)
        if failure and self._allowed(failure):
            self._accept(failure)
            return True
        return False

    def _redeliver(self) -> bool:
        """A feature may seem needed only because it puts a split or a cut in the right place."""
        for case, output in self._without_a_detail():
            positions = range(1, len(output.ids))
            if case.delivery.cut is not None:
                others = [with_delivery(case, cut=cut) for cut in positions]
            else:
                others = [with_delivery(case, splits=splits) for splits in ((), *zip(positions))]
            if any(self._still_fails(other, output) for other in others):
                return True
        return False

    def _without_a_detail(self) -> Iterator[tuple[Case, Output]]:
        case, output = self.best.case, self.best.trial.output
        if self._slow or self.spent or not self._features & {"cut", "grouped_tokens"}:
            return
        for name in sorted(self._features):
            if FEATURES[name].tier in ("detail", "sharp"):
                for removal in islice(FEATURES[name].removals(Subject(case, output.syntax)), 1):
                    prepared = self.best.prepare(removal)
                    short = prepared and len(prepared[1].ids) <= _LONGEST_REDELIVERED
                    if prepared and short and size_of(*prepared)[0] < self._size[0]:
                        yield prepared

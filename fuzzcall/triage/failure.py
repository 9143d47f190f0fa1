"""A failure: a trial and the verdict on it that is being followed through changes to the case."""

from dataclasses import dataclass

from fuzzcall.families.output import Output, produce
from fuzzcall.families.syntax import Shape
from fuzzcall.strategies.rewrite import message_of, with_delivery
from fuzzcall.triage.raw_changes import carried_over
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import BOTH, Trial, run_trial
from fuzzcall.values.case import Case, RenderedCase
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.verdict import APART, Verdict


def alike(verdict: Verdict, other: Verdict) -> bool:
    """Whether two verdicts can be faces of one cause."""
    # A hang is caught wherever the loop happens to be.
    same_site = verdict.area == "time" or verdict.site == other.site
    if verdict.area in APART and verdict.symptom != other.symptom:
        return False
    return same_site and (verdict.area, verdict.class_, verdict.excuse) == (
        other.area,
        other.class_,
        other.excuse,
    )


def _lacks_forced_call(case: Case) -> bool:
    return case.request.tool_choice in ("required", "named") and bool(case.message and not case.message.calls)


def _realigned(case: Case, before: list[int], after: list[int]) -> Case:
    """Keeps the splits and the cut beside the same tokens when the output changes."""
    delivery = case.delivery
    if before == after or (not delivery.splits and delivery.cut is None):
        return case
    common = min(len(before), len(after))
    head = next((i for i in range(common) if before[i] != after[i]), common)
    tail = next((i for i in range(common - head) if before[-1 - i] != after[-1 - i]), common - head)

    def moved(position: int) -> int:
        if position <= head:
            return position
        if position >= len(before) - tail:
            return position + len(after) - len(before)
        return min(position, len(after) - tail)

    splits = delivery.splits and tuple(
        sorted({at for at in map(moved, delivery.splits) if 0 < at < len(after)})
    )
    return with_delivery(case, splits=splits, cut=delivery.cut and moved(delivery.cut))


@dataclass(frozen=True)
class Failure:
    target: Target
    trial: Trial
    verdict: Verdict

    @property
    def case(self) -> Case:
        return self.trial.case

    def prepare(self, case: Case) -> tuple[Case, Output] | None:
        """A changed case with its output, or None when no model would write it for this target."""
        target, before = self.target, self.trial.output
        if isinstance(case, RenderedCase):
            shape, old = (Shape.of(each.request, message_of(each)) for each in (case, self.case))
            if shape != old and shape not in target.shapes:
                return None
        if _lacks_forced_call(case) and not _lacks_forced_call(self.case):
            return None
        try:
            case = carried_over(target.format, self.case, case)
            same_output = case.but(delivery=self.case.delivery) == self.case and (
                case.delivery.markers_as_text == self.case.delivery.markers_as_text
            )
            output = before if same_output else produce(target.format, case)
        except DiscardError:
            return None
        return _realigned(case, before.ids, output.ids), output

    def run(self, case: Case, output: Output) -> Trial | None:
        """The case in as few runs as the verdict needs. None when there is nothing to judge."""
        modes = BOTH if self.verdict.compares_modes else (self.verdict.mode,)
        try:
            trial = run_trial(self.target, case, output, modes, times_growth=self.verdict.area == "time")
        except DiscardError:
            return None
        return None if trial.unjudged and not trial.verdicts else trial

    def shown_by(self, trial: Trial) -> "Failure | None":
        same = [verdict for verdict in trial.verdicts if alike(verdict, self.verdict)]
        if not same and self.verdict.class_ == "robustness" and trial.output.well_formed:
            # The same harm without the deviation: the deviation was never the cause.
            harm = "lost_call" if self.verdict.symptom == "empty_turn" else self.verdict.symptom
            same = [verdict for verdict in trial.failures if verdict.symptom == harm]
        if trial.case.message is None:
            # With no expected answer, any garbage fails somehow.
            same = [verdict for verdict in same if verdict.symptom == self.verdict.symptom]
        same.sort(key=lambda verdict: verdict.mode != self.verdict.mode)
        return Failure(self.target, trial, same[0]) if same else None

    def retry(self, case: Case) -> Trial | None:
        prepared = self.prepare(case)
        return self.run(*prepared) if prepared else None

    def repeated(self) -> "Failure | None":
        """The same case in both modes."""
        return self.shown_by(run_trial(self.target, self.case, self.trial.output))

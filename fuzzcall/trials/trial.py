"""A trial: one case run on one target, and judged."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.judge import judge
from fuzzcall.families.output import Output, produce
from fuzzcall.strategies.agents import is_of_its_kind
from fuzzcall.trials.prompts import offers_as_written, require_same_thinking
from fuzzcall.trials.requests import Requests
from fuzzcall.trials.target import Target
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.finding import Sample
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import FAILING, Mode, Verdict

BOTH: tuple[Mode, ...] = ("whole", "stream")


@dataclass(frozen=True)
class Trial:
    case: Case
    output: Output
    replies: dict[Mode, Reply]
    verdicts: list[Verdict]
    """Failing ones first, then by harm."""

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.class_ in FAILING]

    @property
    def unjudged(self) -> Reply | None:
        """The reply that says why there was nothing to judge: the trial neither passes nor fails."""
        turned_down = (reply for reply in self.replies.values() if reply.outcome in ("refused", "diverted"))
        return None if self.failures else next(turned_down, None)

    def sample(self, target: Target, verdict: Verdict) -> Sample:
        delivery = self.case.delivery
        deltas = tuple(tuple(map(self.output.token_text, step)) for step in self.output.steps(delivery))
        expected = self.output.expected(delivery)
        return Sample(
            setup=target.setup,
            case=self.case,
            verdict=verdict,
            deltas=deltas,
            expected=expected,
            replies=self.replies,
        )


def run_trial(
    target: Target,
    case: Case,
    output: Output | None = None,
    modes: Sequence[Mode] = BOTH,
    times_growth: bool = True,
    uses_sdk: bool = True,
) -> Trial:
    """Raises DiscardError when no model could emit the case in the target's format."""
    output = output or produce(target.format, case)
    if any(stop in output.text for stop in case.request.stop):
        raise DiscardError("a stop string matches")
    if not all(is_of_its_kind(tool, case) for tool in case.request.special_tools):
        raise DiscardError("a call does not fit its kind of tool")
    if not target.engine.groups_tokens:
        case = case.but(delivery=case.delivery.but(splits=None, stop_with_last=False))
    if case.request.api != "chat":
        require_same_thinking(target, case.request)
    evidence = Evidence(case, output)
    ask = Requests(target, evidence, times_growth, uses_sdk)
    choices = {mode: ask.again(case, mode) for mode in modes}
    trial = Trial(case, output, {mode: replies[0] for mode, replies in choices.items()}, [])
    if any(reply.outcome in ("refused", "diverted", "raised") for reply in trial.replies.values()):
        # Discards a request that the template itself cannot render.
        target.format.prompt(case.request)
    if trial.unjudged and trial.unjudged.forbidden_at is None and not target.must_serve:
        return trial
    verdicts = [v for v in judge(evidence, choices, ask) if target.must_serve or v.symptom != "not_served"]
    if not offers_as_written(target, case.request, output.text):
        verdicts = [verdict for verdict in verdicts if verdict.area == "prompt"]
        if not verdicts:
            raise DiscardError("the prompt does not offer the tool as the output calls it")
    return replace(trial, verdicts=verdicts)


def run_earlier(target: Target, cases: Sequence[Case]) -> None:
    """Runs the requests that a failure depends on, so that the next job really follows them."""
    for case in cases:
        with suppress(DiscardError):
            run_trial(target, case)
    target.forget()

"""A trial: one case run on one target, and judged."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fuzzcall.checks.accumulate import accumulate
from fuzzcall.checks.agreement import irrelevant_change
from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.judge import classify, judge, ranked
from fuzzcall.families import conversation
from fuzzcall.families.output import Output, produce
from fuzzcall.trials.intended import as_intended
from fuzzcall.trials.ladder import grows_too_fast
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
        return next(
            (reply for reply in self.replies.values() if reply.outcome in ("refused", "diverted")), None
        )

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


def _replies(target: Target, case: Case, output: Output, mode: Mode) -> list[Reply]:
    return accumulate(target.ask(target.job(case, output, mode)), case.request.n)


def _interference(target: Target, evidence: Evidence, mode: Mode, choices: list[Reply]) -> Iterator[Verdict]:
    case = evidence.case
    if case.request.stop or case.request.n > 1:
        plain = _replies(target, case.but(request=case.request.but(stop=(), n=1)), evidence.output, mode)[0]
        if any(irrelevant_change(plain, choice) for choice in choices):
            yield classify(evidence, Verdict(check="irrelevant_change", symptom="interference", mode=mode))


def _next_turn(target: Target, evidence: Evidence, mode: Mode, reply: Reply) -> Iterator[Verdict]:
    """Sends the reply back as a client would, with the engine's own ids and argument text."""
    message, request = reply.message, evidence.case.request
    try:
        # What the template itself cannot take back is not the engine's fault.
        target.format.render(request.but(history=(*request.history, message)), message)
    except DiscardError:
        return
    assistant, *results = conversation.turn(message, target.format)
    assistant["content"] = reply.content or None
    for sent, result, call in zip(assistant.get("tool_calls", ()), results, reply.calls, strict=True):
        sent["id"] = result["tool_call_id"] = call.id
        sent["function"]["arguments"] = call.text
    job = target.job(evidence.case, evidence.output, "whole")
    turn = [assistant, *(results or [{"role": "user", "content": "Go on."}])]
    response = target.ask(replace(job, body={**job.body, "messages": [*job.body["messages"], *turn]}))
    if response.outcome == "refused":
        yield classify(
            evidence,
            Verdict(check="history_round_trip", symptom="history_refused", mode=mode, site=response.site),
        )


def run_trial(
    target: Target,
    case: Case,
    output: Output | None = None,
    modes: Sequence[Mode] = BOTH,
    times_growth: bool = True,
) -> Trial:
    """Raises DiscardError when no model could emit the case in the target's format."""
    output = output or produce(target.format, case)
    if any(stop in output.text for stop in case.request.stop):
        raise DiscardError("a stop string matches")
    if not target.engine.groups_tokens:
        case = case.but(delivery=case.delivery.but(splits=None, stop_with_last=False))
    choices = {mode: _replies(target, case, output, mode) for mode in modes}
    trial = Trial(case, output, {mode: replies[0] for mode, replies in choices.items()}, [])
    if trial.unjudged:
        # Discards a request that was refused because the template itself cannot render it.
        target.format.prompt(case.request)
        return trial

    evidence = Evidence(case, output)
    verdicts = judge(evidence, trial.replies)
    if case.delivery.splits is not None and any(
        verdict.check == "stream_equals_nonstream" for verdict in verdicts
    ):
        per_token = _replies(target, case.but(delivery=case.delivery.but(splits=None)), output, "stream")[0]
        verdicts = judge(evidence, trial.replies, per_token)
    for mode, reply in trial.replies.items():
        if reply.outcome != "answered":
            continue
        verdicts += _interference(target, evidence, mode, choices[mode])
        if (
            case.request.follow_up
            and evidence.exact
            and all(v.symptom == "edge_whitespace" for v in verdicts)
        ):
            verdicts += _next_turn(target, evidence, mode, reply)
        if times_growth and grows_too_fast(target, case, output, mode):
            verdicts.append(Verdict(check="linear_time", symptom="superlinear", mode=mode))
    return replace(trial, verdicts=ranked(list(as_intended(target.setup, evidence, verdicts))))


def run_earlier(target: Target, cases: Sequence[Case]) -> None:
    """Runs the requests that a failure depends on, so that the next job really follows them."""
    for case in cases:
        with suppress(DiscardError):
            run_trial(target, case)
    target.forget()

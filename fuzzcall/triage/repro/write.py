"""A finding's regression test: written on the engine's own parser, and offered once it is seen to fail."""

from dataclasses import dataclass
from typing import Any

from fuzzcall.checks.compare import same_calls, same_text
from fuzzcall.engines.traits import traits_of
from fuzzcall.engines.worker_engine import WorkerEndpoint
from fuzzcall.families.output import produce
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import trigger_of, without
from fuzzcall.triage.repro.assertions import modes_of
from fuzzcall.triage.repro.source import MOST_LINES, source_of
from fuzzcall.trials.target import PATIENCE, Target
from fuzzcall.trials.trial import Trial
from fuzzcall.values.arguments import strict_object
from fuzzcall.values.base import Value
from fuzzcall.values.errors import HarnessError
from fuzzcall.values.exchange import Job, Response
from fuzzcall.values.finding import Finding
from fuzzcall.values.reply import Reply, ReplyCall
from fuzzcall.values.verdict import APART

REPRO, NO_REPRO = "test_repro.py", "no_repro.txt"
_ONLY_THE_HANDLER = "Only the engine's chat handler shows it"
_OTHER_RESULT = f"{_ONLY_THE_HANDLER}: the parser class on its own gives another result."
_UNTESTED = {
    "superlinear": "A test of how time grows would depend on the machine that runs it.",
    **dict.fromkeys(
        ("finish_reason", "history_refused", "interference", "call_id", "id_repeated"),
        f"{_ONLY_THE_HANDLER}: it is a check on the whole response.",
    ),
}
_PATIENCE_WITH_A_HANG = 0.2


class Repro(Value):
    code: str | None
    reason: str = ""
    """Why there is no code."""

    def files(self) -> dict[str, str | None]:
        """For `crashers.save`: the test, or else the reason."""
        return {REPRO: self.code, NO_REPRO: None if self.code else self.reason + "\n"}


def write_repro(target: Target, finding: Finding) -> Repro:
    """Never raises: a finding is worth keeping without a test."""
    endpoint, sample = target.endpoint, finding.sample
    if not (isinstance(endpoint, WorkerEndpoint) and traits_of(finding.engine).importable):
        return Repro(code=None, reason="Regression tests are written for transformers, vLLM and SGLang only.")
    if sample.case.request.api != "chat" or sample.verdict.area in APART:
        return Repro(code=None, reason="No parser class shows it: it is in a handler, a prompt or a grammar.")
    if reason := _UNTESTED.get(sample.verdict.symptom):
        return Repro(code=None, reason=reason)
    try:
        trial = Trial(sample.case, produce(target.format, sample.case), sample.replies, [sample.verdict])
        failure = Failure(target, trial, sample.verdict)
        bench = _Bench(endpoint, finding, failure, _nearest_passing(failure, finding))
        model = sample.setup.aim.model or target.format.profile.model
        repro = bench.verified(model)
        # A test that downloads no tokenizer is the better one, where it shows the same.
        portable = bench.verified(None) if model and repro.code else repro
    except Exception as error:
        return Repro(code=None, reason=f"The test could not be verified ({error}).")
    return portable if portable.code else repro


def _nearest_passing(failure: Failure, finding: Finding) -> Trial | None:
    if (output := finding.explanation.passing_output) is None:
        return None
    for name in trigger_of(failure):
        for trial in without(failure, name):
            if trial.output.text == output and not trial.failures:
                return trial
    raise HarnessError("the nearest passing case no longer passes")


@dataclass(frozen=True)
class _Bench:
    endpoint: WorkerEndpoint
    finding: Finding
    failure: Failure
    control: Trial | None

    def verified(self, model: str | None) -> Repro:
        code = self._source(self.failure.trial, model)
        if code.count("\n") > MOST_LINES:
            return Repro(code=None, reason=f"The test would take more than {MOST_LINES} lines.")
        reason = self._why_control_fails(model) or self._why_not_shown(code)
        return Repro(code=None if reason else code, reason=reason)

    def _source(self, trial: Trial, model: str | None) -> str:
        mode = modes_of(self.failure.verdict)[-1]
        told = self.endpoint.settings(self.failure.target.job(trial.case, trial.output, mode))
        if told.body is None:
            raise HarnessError(told.error or told.outcome)
        return source_of(self.failure, self.finding, trial, told.body, model)

    def _run(self, code: str, patience: float = PATIENCE) -> Response:
        return self.endpoint.test(Job({"code": code}, [], cpu_limit=patience))

    def _why_control_fails(self, model: str | None) -> str:
        if self.control is None:
            return ""
        response = self._run(self._source(self.control, model))
        if response.body is None:
            return _not_run(response)
        return (
            "" if response.body["passed"] else "On its own, the parser class misreads the passing case too."
        )

    def _why_not_shown(self, code: str) -> str:
        """Empty when the test failed because the parser did just what it does behind the handler."""
        verdict, served = self.failure.verdict, self.failure.trial.replies
        # The control has warmed the fork, so a short wait tells a hang from a first use.
        known_hang = verdict.symptom == "hang" and self.control
        response = self._run(code, _PATIENCE_WITH_A_HANG if known_hang else PATIENCE)
        if response.body is None:
            # A hang is caught wherever in its file the loop happens to be.
            here, there = (
                s.partition(":")[0] if verdict.area == "time" else s for s in (response.site, verdict.site)
            )
            if response.outcome == verdict.symptom and here and here == there:
                return ""
            return _OTHER_RESULT if self.control else _not_run(response)
        if response.body["passed"]:
            return f"{_ONLY_THE_HANDLER}: the parser class on its own passes."
        alike = (self._alike(_reply(*read), served[mode]) for mode, read in response.body["results"].items())
        return "" if all(alike) else _OTHER_RESULT

    def _alike(self, alone: Reply, served: Reply) -> bool:
        text, calls = same_text(alone, served), same_calls(alone.calls, served.calls)
        if self.control is None:  # Then nothing else shows that the parser is set up as the handler's is.
            return text and calls
        return text and (calls or self.failure.verdict.area == "text")


def _not_run(response: Response) -> str:
    return f"The parser class could not be run on its own ({response.error or response.outcome})."


def _reply(reasoning: str, content: str, calls: dict[Any, tuple[str | None, str]]) -> Reply:
    read = (
        ReplyCall(name=name or "", text=text, arguments=strict_object(text)) for name, text in calls.values()
    )
    return Reply(reasoning=reasoning, content=content, calls=tuple(read))

"""The requests that one output is put to: its own, and the further ones that checks ask for."""

from dataclasses import dataclass, replace

from fuzzcall.checks.accumulate import accumulate
from fuzzcall.checks.evidence import Evidence
from fuzzcall.families import conversation
from fuzzcall.trials.ladder import grows_too_fast
from fuzzcall.trials.target import Target
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Mode


@dataclass(frozen=True)
class Requests:
    target: Target
    evidence: Evidence
    times_growth: bool

    def again(self, case: Case, mode: Mode) -> list[Reply]:
        return accumulate(self.target.ask(self.target.job(case, self.evidence.output, mode)), case.request.n)

    def next_turn(self, reply: Reply) -> Reply | None:
        """Sends the reply back as a client would, with the engine's own ids and argument text."""
        target, message, request = self.target, reply.message, self.evidence.case.request
        try:
            target.format.render(request.but(history=(*request.history, message)), message)
        except DiscardError:
            return None
        assistant, *results = conversation.turn(message, target.format)
        assistant["content"] = reply.content or None
        for sent, result, call in zip(assistant.get("tool_calls", ()), results, reply.calls, strict=True):
            sent["id"] = result["tool_call_id"] = call.id
            sent["function"]["arguments"] = call.text
        job = target.job(self.evidence.case, self.evidence.output, "whole")
        turn = [assistant, *(results or [{"role": "user", "content": "Go on."}])]
        job = replace(job, body={**job.body, "messages": [*job.body["messages"], *turn]})
        # An exception that the first request meets too is not about the history.
        first = self.again(self.evidence.case, "whole")[0]
        return accumulate(target.ask(job))[0] if first.outcome == "answered" else None

    def grows_too_fast(self, mode: Mode) -> bool:
        return self.times_growth and grows_too_fast(
            self.target, self.evidence.case, self.evidence.output, mode
        )

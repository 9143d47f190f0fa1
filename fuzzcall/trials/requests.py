"""The requests that one output is put to: its own, and the further ones that checks ask for."""

from dataclasses import dataclass, replace

from fuzzcall.apis.dialects import DIALECTS
from fuzzcall.apis.sdk import sdk_error
from fuzzcall.checks.evidence import Evidence
from fuzzcall.engines.traits import traits_of
from fuzzcall.families import conversation
from fuzzcall.trials.ladder import grows_too_fast
from fuzzcall.trials.target import Target
from fuzzcall.values.case import Case, Request
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.exchange import Response
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Mode


@dataclass(frozen=True)
class Requests:
    target: Target
    evidence: Evidence
    times_growth: bool = False
    uses_sdk: bool = True

    @property
    def has_grammars(self) -> bool:
        """One that is derived from a template need not allow what the format's encoder writes."""
        engine, profile = self.target.engine, self.target.format.profile
        return engine.registry().grammars and not (profile.encoder and traits_of(engine.name).needs_template)

    def about(self, evidence: Evidence) -> "Requests":
        return Requests(self.target, evidence)

    def _response(self, case: Case, mode: Mode) -> Response:
        return self.target.ask(self.target.job(case, self.evidence.output, mode))

    def again(self, case: Case, mode: Mode) -> list[Reply]:
        return DIALECTS[case.request.api].read(self._response(case, mode), case.request)

    def sdk_error(self) -> str:
        case = self.evidence.case
        if case.request.api == "chat" or not self.uses_sdk:
            return ""
        return sdk_error(case.request.api, self._response(case, "stream").chunks or [])

    def prompt(self, request: Request) -> str | None:
        return self.target.prompt(request)

    def next_turn(self, mode: Mode, results: list[str]) -> tuple[Reply, str | None]:
        """Sends the reply back as a client would, with the engine's own ids and argument text."""
        target, case = self.target, self.evidence.case
        request, message = case.request, self.again(case, mode)[0].message
        target.format.render(request.but(history=(*request.history, message)), message)
        if self.again(case, "whole")[0].outcome != "answered":
            raise DiscardError("an exception that the first request meets too is not about the history")
        dialect, job = DIALECTS[request.api], target.job(case, self.evidence.output, "whole")
        body = dialect.continued(job.body, self._response(case, mode), results)
        if job.as_chat:
            turn = conversation.turn(message, target.format, request.earlier_calls)
            turn += [] if message.calls else [{"role": "user", "content": results[0]}]
            job = replace(job, as_chat={**job.as_chat, "messages": [*job.as_chat["messages"], *turn]})
        response = target.ask(replace(job, body=body, guided=False, shows_prompt=True))
        return dialect.read(response, request)[0], target.prompt_in(response)

    def grows_too_fast(self, mode: Mode) -> bool:
        return self.times_growth and grows_too_fast(
            self.target, self.evidence.case, self.evidence.output, mode
        )

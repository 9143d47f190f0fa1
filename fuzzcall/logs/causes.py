"""From a failing exchange to its cause. Only the first exchange of each cause is shrunk."""

from collections.abc import Hashable

from fuzzcall.logs.tally import Reproduced
from fuzzcall.shrink.minimise import damage_in, minimise
from fuzzcall.shrink.passes import well_formed
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import attribute
from fuzzcall.values.case import RawCase
from fuzzcall.values.finding import Aim
from fuzzcall.values.progress import Cause


def _without_a_harmless_deviation(failure: Failure) -> Failure:
    trials = filter(None, map(failure.retry, well_formed(failure.case, failure.trial.output)))
    return next(filter(None, map(failure.shown_by, trials)), failure)


class Causes:
    def __init__(self) -> None:
        self._findings: dict[str, Reproduced] = {}
        self._of_rendered: dict[Aim, list[Cause]] = {}
        self._of_raw: dict[Hashable, Reproduced] = {}

    def of(self, failure: Failure) -> Reproduced:
        failure, aim = _without_a_harmless_deviation(failure), failure.target.setup.aim
        if isinstance(failure.case, RawCase):
            # No feature can be taken out of raw output, so its damage and its harm are all there is to go by.
            key = (aim, failure.verdict, damage_in(failure))
            if key not in self._of_raw:
                self._of_raw[key] = self._shrunk(failure)
            return self._of_raw[key]
        known = attribute(failure, self._of_rendered.get(aim, ()))
        return self._findings[known.finding] if isinstance(known, Cause) else self._shrunk(known)

    def _shrunk(self, failure: Failure) -> Reproduced:
        shrunk = minimise(failure, known=self._findings, own_tools=True)
        if shrunk.interrupted:
            raise KeyboardInterrupt  # A case that is half shrunk still holds the log's text.
        discovery, causes = shrunk.discovery, self._of_rendered.setdefault(failure.target.setup.aim, [])
        # No feature stands for a conversation, so a cause that needs one would seem to explain any line.
        if discovery.cause and not discovery.cause.case.request.messages and discovery.cause not in causes:
            causes.append(discovery.cause)
        return self._findings.setdefault(discovery.finding.id, Reproduced(discovery))
